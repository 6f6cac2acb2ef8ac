// The same scenarios on a real GPU, and what only a real one has: streams, graphs and the bus.

#include <array>
#include <chrono>
#include <cstring>
#include <future>
#include <thread>

#include "convert/change_cases.hpp"
#include "convert/converter.hpp"
#include "device/cuda_runtime.hpp"
#include "support/errors.hpp"
#include "support/scenario.hpp"

namespace interlane::test {
namespace {

using detail::check_cuda;

enum class memory { ordinary, pinned, gpu };

/// A side's bytes in an allocation that ends where they do, for compute-sanitizer to watch.
class placed_copy {
 public:
  placed_copy(const side& source, memory kind)
      : size_(source.bytes.size()),
        allocation_(allocate(source.misalignment + size_, kind)),
        data_(allocation_.get() + source.misalignment),
        view_(source.view(data_, kind == memory::gpu ? device::cuda : device::cpu)) {
    check_cuda(cudaMemcpy(data_, source.bytes.data(), size_, cudaMemcpyDefault), "fill a buffer");
    check_cuda(cudaDeviceSynchronize(), "fill a buffer");
  }

  const dynamic_view& view() const { return view_; }
  std::byte* data() const { return data_; }

  /// After the work on `stream`, and on no other.
  std::vector<std::byte> bytes(cudaStream_t stream) const {
    std::vector<std::byte> copy(size_);
    check_cuda(cudaMemcpyAsync(copy.data(), data_, size_, cudaMemcpyDefault, stream),
               "read a buffer");
    synchronize(stream);
    return copy;
  }

 private:
  static std::shared_ptr<std::byte> allocate(std::size_t bytes, memory kind) {
    if (kind == memory::gpu) return detail::allocate_cuda(bytes, 1);
    if (kind == memory::pinned) return detail::allocate_pinned(bytes);
    return {new std::byte[bytes], std::default_delete<std::byte[]>()};
  }

  std::size_t size_;
  std::shared_ptr<std::byte> allocation_;
  std::byte* data_;
  dynamic_view view_;
};

class gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!cuda_available()) GTEST_SKIP() << "there is no GPU";
    stream_ = detail::make_stream();
  }

  cudaStream_t stream() const { return stream_.get(); }

  static std::string fault_between(const scenario& task, memory source, memory target,
                                   unsigned threads = 0) {
    const detail::owned_stream own = detail::make_stream();
    const placed_copy from(task.from, source);
    const placed_copy to(task.to, target);
    convert(from.view(), to.view(), {.threads = threads, .stream = own.get()});
    if (target == memory::pinned) synchronize(own.get());
    return task.fault_in(to.bytes(own.get()));
  }

  void keep_stream_busy() const {
    const auto sleep = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(100)); };
    check_cuda(cudaLaunchHostFunc(stream(), sleep, nullptr), "keep a stream busy");
  }

 private:
  detail::owned_stream stream_;
};

TEST_F(gpu, converts_random_records) {
  for (std::uint64_t seed = 0; seed < random_rounds(1500); ++seed) {
    const scenario task = random_scenario(seed, seed % 50 == 0 ? 4'000'000 : 100'000);
    ASSERT_EQ(fault_between(task, memory::gpu, memory::gpu), "") << "seed " << seed;
  }
}

TEST_F(gpu, converts_notable_records) {
  for (const scenario& task : notable_scenarios(100'000)) {
    ASSERT_EQ(fault_between(task, memory::gpu, memory::gpu), "");
  }
}

TEST_F(gpu, uploads_and_downloads_random_records) {
  for (std::uint64_t seed = 0; seed < random_rounds(200); ++seed) {
    const scenario task = random_scenario(seed, seed % 8 == 0 ? 6'000'000 : 50'000);
    const memory host = seed % 3 == 2 ? memory::pinned : memory::ordinary;
    const auto threads = static_cast<unsigned>(seed % 5);
    ASSERT_EQ(fault_between(task, host, memory::gpu, threads), "") << "seed " << seed;
    ASSERT_EQ(fault_between(task, memory::gpu, host, threads), "") << "seed " << seed;
  }
}

/// Also that a value which does not fit leaves the destination as it was, if that was asked for.
std::string fault_of_change_between(const change_case& task, memory source, memory target,
                                    const convert_options& options) {
  const placed_copy from(task.stored, source);
  const placed_copy to(task.expected.to, target);
  bool all_fit = true;
  try {
    convert(changing_view(task, from.view()), to.view(), options);
  } catch (const value_error&) {
    all_fit = false;
  }
  if (target == memory::pinned) synchronize(options.stream);
  const std::vector<std::byte> result = to.bytes(options.stream);
  if (!all_fit && options.keeps_destination && result != task.expected.to.bytes)
    return "the destination changed";
  return task.fault_in(result, all_fit);
}

TEST_F(gpu, changes_random_records) {
  for (std::uint64_t seed = 0; seed < random_rounds(1000); ++seed) {
    const change_case task = random_change(seed, seed % 30 == 0 ? 2'000'000 : 30'000, false);
    const convert_options options{.stream = stream(), .keeps_destination = seed % 4 != 0};
    ASSERT_EQ(fault_of_change_between(task, memory::gpu, memory::gpu, options), "")
        << "seed " << seed;
  }
}

TEST_F(gpu, changes_random_records_across_the_bus) {
  for (std::uint64_t seed = 0; seed < random_rounds(300); ++seed) {
    const bool uploads = seed % 2 == 0;
    const change_case task = random_change(seed, seed % 15 == 0 ? 3'000'000 : 30'000, uploads);
    const memory host = seed % 7 < 2 ? memory::pinned : memory::ordinary;
    const convert_options options{static_cast<unsigned>(seed % 5), stream(), seed % 3 != 0};
    ASSERT_EQ(fault_of_change_between(task, uploads ? host : memory::gpu,
                                      uploads ? memory::gpu : host, options),
              "")
        << "seed " << seed;
  }
}

/// By way of plain copies of the stored records on the GPU.
bool change_on_gpu(const dynamic_view& from, const dynamic_view& to) {
  const detail::routing routes = detail::find_routes(from, to);
  const auto copy_of = [](const dynamic_view& view) {
    const detail::records all = detail::view_access::stored_records(view);
    std::vector<std::byte*> bases;
    std::vector<std::shared_ptr<std::byte>> blocks;
    for (std::size_t i = 0; i < all.shape->groups.size(); ++i) {
      const detail::group_geometry& group = all.shape->groups[i];
      // The padding of a group that is owned may be written, that of its last tile too.
      const std::size_t last = group.owned ? group.tile_stride : group.end;
      const std::size_t size = all.tile(i, view.size() - 1) + last - all.bases[i];
      bases.push_back(blocks.emplace_back(detail::allocate_cuda(size, 1)).get());
      detail::copy_and_wait(bases[i], all.bases[i], size, nullptr);
    }
    return std::pair(detail::view_access::make(detail::view_access::stored_shape(view), bases,
                                               all.first + view.size(), device::cuda)
                         .slice(all.first, view.size()),
                     blocks);
  };
  const auto [source, source_blocks] = copy_of(from);
  const auto [target, target_blocks] = copy_of(to);
  const bool all_fit = detail::converter(routes).try_run(source, target, {});
  convert(target, detail::view_access::stored(to));
  return all_fit;
}

TEST_F(gpu, changes_every_type_to_every_other) { expect_every_change_of_type(change_on_gpu); }

TEST_F(gpu, changes_images) { expect_images_changed(change_on_gpu, random_rounds(100)); }

TEST_F(gpu, undoes_changes) { expect_changes_undone(change_on_gpu); }

TEST_F(gpu, captures_a_change_unless_it_is_checked) {
  dynamic_vector from("x:f32", "aos", 10, device::cuda);
  dynamic_vector to("x:u8", "aos", 10, device::cuda);
  const auto narrow = [&](const char* fields) {
    convert(from.view().select(fields), to, {.stream = stream()});
  };
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal), cudaSuccess);
  EXPECT_THAT(message_of([&] { narrow("x:u8"); }), testing::HasSubstr("set overflow to clamp"));
  narrow("x:u8(offset=300 overflow=clamp)");
  ASSERT_EQ(cudaStreamEndCapture(stream(), &graph), cudaSuccess);
  cudaGraphExec_t runnable = nullptr;
  ASSERT_EQ(cudaGraphInstantiate(&runnable, graph), cudaSuccess);
  ASSERT_EQ(cudaGraphLaunch(runnable, stream()), cudaSuccess);
  std::uint8_t last = 0;
  detail::copy_and_wait(&last, to.data() + 9, 1, stream());
  EXPECT_EQ(last, 255);
  cudaGraphExecDestroy(runnable);
  cudaGraphDestroy(graph);
}

TEST_F(gpu, transfers_records_larger_than_a_chunk) {
  const scenario task = simple_scenario("id:u16 image:bytes9000001", "aos", "soa", 3);
  EXPECT_EQ(fault_between(task, memory::ordinary, memory::gpu), "");
  EXPECT_EQ(fault_between(task, memory::gpu, memory::ordinary), "");
}

TEST_F(gpu, transfers_from_several_threads_at_once) {
  const scenario task = simple_scenario("packed t:f64 b:u8[3]", "aos", "soa", 1'000'003);
  std::array<std::future<std::string>, 4> faults;
  for (auto& fault : faults) {
    fault = std::async(std::launch::async, [&] {
      return fault_between(task, memory::ordinary, memory::gpu) +
             fault_between(task, memory::gpu, memory::ordinary);
    });
  }
  for (auto& fault : faults) EXPECT_EQ(fault.get(), "");
}

TEST_F(gpu, captures_a_graph_that_outlives_its_plan) {
  for (const memory source : {memory::gpu, memory::pinned}) {
    const scenario task =
        simple_scenario("flags:bool[1003] f:f32[92] blob:bytes999", "aos", "soa", 501);
    const placed_copy from(task.from, source);
    const placed_copy to(task.to, memory::gpu);
    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal), cudaSuccess);
    plan(from.view(), to.view()).run(from.view(), to.view(), {.stream = stream()});
    ASSERT_EQ(cudaStreamEndCapture(stream(), &graph), cudaSuccess);
    EXPECT_TRUE(to.bytes(stream()) == task.to.bytes);

    cudaGraphExec_t runnable = nullptr;
    ASSERT_EQ(cudaGraphInstantiate(&runnable, graph), cudaSuccess);
    ASSERT_EQ(cudaGraphLaunch(runnable, stream()), cudaSuccess);
    EXPECT_EQ(task.fault_in(to.bytes(stream())), "");
    cudaGraphExecDestroy(runnable);
    cudaGraphDestroy(graph);
  }
}

TEST_F(gpu, refuses_to_capture_ordinary_memory) {
  const dynamic_vector on_host("x:f32", "aos", 10);
  dynamic_vector on_gpu("x:f32", "aos", 10, device::cuda);
  ASSERT_EQ(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal), cudaSuccess);
  EXPECT_THAT(message_of([&] { convert(on_host, on_gpu, {.stream = stream()}); }),
              testing::HasSubstr("pin the memory"));
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(stream(), &graph), cudaSuccess);
  cudaGraphDestroy(graph);
}

TEST_F(gpu, orders_a_chain_of_conversions_on_a_busy_stream) {
  const scenario task = simple_scenario("pos:f32[3] id:u32", "aos", "aos", 400'001);
  const placed_copy from(task.from, memory::ordinary);
  const placed_copy to(task.to, memory::ordinary);
  dynamic_vector first(task.from.record, "soa", task.count, device::cuda);
  dynamic_vector second(task.from.record, "aosoa", task.count, device::cuda);
  dynamic_vector third(task.from.record, "columns", task.count, device::cuda);

  // The upload must come after this clearing, and be done with its source when it returns.
  keep_stream_busy();
  ASSERT_EQ(cudaMemsetAsync(first.data(), 0xFF, first.size_bytes(), stream()), cudaSuccess);
  convert(from.view(), first, {.stream = stream()});
  std::memset(from.data(), 0, task.from.bytes.size());
  keep_stream_busy();
  convert(first, second, {.stream = stream()});
  convert(second, third, {.stream = stream()});

  const detail::owned_event converted = detail::make_event();
  const detail::owned_stream consumer = detail::make_stream();
  ASSERT_EQ(cudaEventRecord(converted.get(), stream()), cudaSuccess);
  ASSERT_EQ(cudaStreamWaitEvent(consumer.get(), converted.get()), cudaSuccess);
  convert(third, to.view(), {.stream = consumer.get()});
  EXPECT_EQ(task.fault_in({to.data(), to.data() + task.to.bytes.size()}), "");
}

TEST_F(gpu, sees_the_results_of_the_conversion_just_before) {
  const scenario task = simple_scenario("f:f32[5]", "aos", "aos", 20'001);
  const placed_copy from(task.from, memory::gpu);
  const placed_copy to(task.to, memory::gpu);
  const dynamic_vector zeros(task.from.record, "aos", task.count, device::cuda);
  dynamic_vector between(task.from.record, "soa", task.count, device::cuda);
  const plan there(task.from.record, "aos", "soa");
  const plan back(task.from.record, "soa", "aos");
  keep_stream_busy();
  there.run(from.view(), between, {.stream = stream()});
  for (int round = 0; round < 50; ++round) {
    back.run(between, to.view(), {.stream = stream()});
    there.run(zeros, between, {.stream = stream()});
    there.run(to.view(), between, {.stream = stream()});
  }
  EXPECT_EQ(task.fault_in(to.bytes(stream())), "");
}

TEST_F(gpu, names_a_view_on_the_wrong_device) {
  dynamic_vector on_host("x:f32", "aos", 10);
  dynamic_vector on_gpu("x:f32", "aos", 10, device::cuda);
  dynamic_vector other("x:f32", "aos", 10, device::cuda);
  EXPECT_THAT(
      message_of([&] { convert({"x:f32", "aos", on_host.data(), 10, device::cuda}, on_gpu); }),
      testing::HasSubstr("ordinary host memory"));
  EXPECT_THAT(message_of([&] { convert({"x:f32", "aos", other.data(), 10}, on_gpu); }),
              testing::HasSubstr("device::cuda"));
  dynamic_vector pairs("x:f32 y:f32", "aos", 10, device::cuda);
  const dynamic_view mixed(pairs.schema(), {{other.data(), 4}, {on_host.data(), 4}}, 10,
                           device::cuda);
  EXPECT_THAT(message_of([&] { convert(mixed, pairs); }),
              testing::HasSubstr("ordinary host memory"));
}

TEST_F(gpu, recovers_from_a_failed_allocation) {
  EXPECT_THAT(message_of<device_error>(
                  [] { return dynamic_vector("b:u8", "aos", 1ULL << 50, device::cuda); }),
              testing::HasSubstr("cannot allocate"));
  EXPECT_EQ(fault_between(simple_scenario("f:f32[3]", "aos", "soa", 99), memory::gpu, memory::gpu),
            "");
}

bool gpu_has_room_for(std::size_t bytes) {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check_cuda(cudaMemGetInfo(&free_bytes, &total_bytes), "describe the GPU");
  return free_bytes >= bytes + bytes / 20;
}

/// Converts records in `aos` to `other` and back, and checks some of them on both sides.
void probe_round_trip(dynamic_vector& records, const dynamic_view& other) {
  const schema& record = records.schema();
  // Each probe straddles a place where a launch ends, or 32 bits would.
  std::vector<std::pair<std::size_t, scenario>> probes;
  for (const std::size_t middle : {std::size_t{400}, (std::size_t{1} << 32) / record.size(),
                                   std::size_t{1} << 30, records.size() - 400}) {
    if (middle < records.size())
      probes.emplace_back(middle - 400, simple_scenario(record, "aos", "aos", 797 + probes.size()));
  }
  for (const auto& [first, task] : probes)
    convert(host_copy(task.from).view(), records.view().slice(first, task.count));
  convert(records, other);
  ASSERT_EQ(cudaMemsetAsync(records.data(), 0, records.size_bytes()), cudaSuccess);
  convert(other, records);
  for (const auto& [first, task] : probes) {
    for (const dynamic_view& result : {other, records.view()}) {
      const host_copy back(task.to);
      convert(result.slice(first, task.count), back.view());
      EXPECT_EQ(task.fault_in(back.bytes()), "") << "at record " << first;
    }
  }
}

TEST_F(gpu, converts_huge_counts) {
  const std::pair<const char*, std::size_t> cases[] = {{"f:f32[62]", 35'000'001},
                                                       {"b:u8[2]", (1ULL << 32) + 1001}};
  for (const auto& [text, count] : cases) {
    const schema record = text;
    if (!gpu_has_room_for(2 * count * record.size()))
      GTEST_SKIP() << "the GPU has too little memory";
    dynamic_vector records(record, "aos", count, device::cuda);
    dynamic_vector columns(record, "soa", count, device::cuda);
    probe_round_trip(records, columns);
  }
}

// Every layout of one byte is the same array, which needs no kernel. A stride does.
TEST_F(gpu, converts_single_bytes_in_huge_counts) {
  constexpr std::size_t count = (1ULL << 32) + 2001;
  if (!gpu_has_room_for(3 * count)) GTEST_SKIP() << "the GPU has too little memory";
  dynamic_vector records("b:u8", "aos", count, device::cuda);
  dynamic_vector pairs("gap:u8 b:u8", "aos", count, device::cuda);
  probe_round_trip(records, pairs.view().select({"b"}));
}

}  // namespace
}  // namespace interlane::test
