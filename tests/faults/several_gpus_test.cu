// Machines that have several GPUs, or unusual ones, as pretend_gpus.cpp shows them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <thread>

#include "device/cuda_runtime.hpp"
#include "device/sharing.hpp"
#include "interlane/cuda.hpp"
#include "pretend_gpus.hpp"
#include "support/scratch_folder.hpp"

namespace interlane::test {

struct bead {
  int key;
  int twice;
};
INTERLANE_RECORD(bead, key, twice);

struct string_of_beads {
  std::span<const int> keys;
};
INTERLANE_RECORD(string_of_beads, keys);

namespace {

using testing::HasSubstr;
using beads = device_vector<bead, soa>;

/// Enough for a transfer to take several threads.
constexpr int count = 300'000;

std::vector<bead> falling_beads() {
  std::vector<bead> all(count);
  for (int i = 0; i < count; ++i) all[i] = {count - 1 - i, 2 * (count - 1 - i)};
  return all;
}

/// Whether they are `size` whole beads, whose keys start at `first` and go on by `step`.
template <class Records>
bool has_keys(const Records& records, int first, int step, int size = count) {
  std::vector<bead> all(records.size());
  convert(records, all);
  for (const bead& each : all) {
    if (each.key != first || each.twice != 2 * first) return false;
    first += step;
  }
  return std::ssize(all) == size;
}

struct mirror {
  template <class Bead>
  __device__ void operator()(Bead&& each) const {
    each.key = count - 1 - each.key;
    each.twice = 2 * each.key;
  }
};

struct is_odd {
  template <class Bead>
  __device__ bool operator()(const Bead& each) const {
    return each.key % 2 != 0;
  }
};

struct key_at {
  template <class String>
  __device__ int operator()(const String& each, std::size_t j) const {
    return each.keys[j];
  }
};

/// A new thread's current GPU is 0, and it has no context.
std::string gpus_touched_by_a_new_thread(const std::function<void()>& work) {
  take_touched_gpus();
  std::thread([&] {
    EXPECT_NO_THROW(work());
    EXPECT_EQ(current_gpu(), 0);
  }).join();
  return take_touched_gpus();
}

class several_gpus : public testing::Test {
 protected:
  void SetUp() override {
    if (!cuda_available()) GTEST_SKIP() << cuda_unavailable_reason();
    pretend_in_the_driver();
    cudaSetDevice(1);
    stream = detail::make_stream();
  }
  void TearDown() override {
    stream.reset();
    if (!IsSkipped()) cudaSetDevice(0);
  }

  /// Runs `work` on a vector of GPU 1, with a stream and without, and then drops the vector.
  void check(const char* name, const std::function<void(beads&)>& work) const {
    for (const detail::optional_stream own : {detail::optional_stream(), {stream.get()}}) {
      SCOPED_TRACE(std::string(name) + (own ? ", on a stream" : ""));
      beads made(falling_beads(), own);
      EXPECT_EQ(gpus_touched_by_a_new_thread([&] {
                  beads taken = std::move(made);
                  work(taken);
                }),
                "1");
    }
  }

  detail::owned_stream stream;
};

TEST_F(several_gpus, a_vector_stays_on_its_own) {
  check("download", [](beads& v) { EXPECT_TRUE(has_keys(v, count - 1, -1)); });
  check("upload", [](beads& v) {
    convert(std::vector<bead>(count, {3, 6}), v);
    EXPECT_TRUE(has_keys(v, 3, 0));
  });
  check("copy", [](beads& v) { EXPECT_TRUE(has_keys(beads(v), count - 1, -1)); });
  check("assignment", [](beads& v) {
    beads other;
    other = v;
    EXPECT_TRUE(has_keys(other, count - 1, -1));
  });
  check("resize", [](beads& v) {
    v.clear();
    v.resize(count + 5, {4, 8});
    EXPECT_TRUE(has_keys(v, 4, 0, count + 5));
  });
  check("for_each", [](beads& v) {
    for_each(v, mirror());
    EXPECT_TRUE(has_keys(v, 0, 1));
  });
  check("for_each on a view", [](beads& v) {
    for_each(v.view(), mirror(), {.stream = v.stream().value_or(nullptr)});
    EXPECT_TRUE(has_keys(v, 0, 1));
  });
  check("append", [](beads& v) { EXPECT_EQ(append(v, [](auto) {}).appended, 0); });
}

TEST_F(several_gpus, a_stream_says_where_a_new_vector_goes) {
  EXPECT_EQ(gpus_touched_by_a_new_thread([&] {
              EXPECT_TRUE(has_keys(beads(falling_beads(), stream.get()), count - 1, -1));
            }),
            "1");
}

TEST_F(several_gpus, algorithms_work_where_the_records_are) {
  check("sort_by_key", [](beads& v) {
    sort_by_key(as_dynamic(v).select({"key"}), v);
    EXPECT_TRUE(has_keys(v, 0, 1));
  });
  check("gather with indices on the host", [](beads& v) {
    std::vector<int> indices(count);
    std::iota(indices.rbegin(), indices.rend(), 0);
    gather(v, indices, v);
    EXPECT_TRUE(has_keys(v, 0, 1));
  });
  check("erase_if", [](beads& v) {
    erase_if(v, is_odd());
    EXPECT_TRUE(has_keys(v, count - 2, -2, count / 2));
  });
  check("copy_if into a new vector", [](beads& v) {
    device_vector<bead, aos> odd;
    copy_if(v, odd, is_odd());
    EXPECT_TRUE(has_keys(odd, count - 1, -2, count / 2));
  });
  check("convert_in_place", [](beads& v) {
    EXPECT_TRUE(has_keys(convert_in_place<aosoa<8>>(std::move(v)), count - 1, -1));
  });
  check("records on the host, with keys on the GPU", [](beads& v) {
    std::vector<bead> on_host = falling_beads();
    sort_by_key(as_dynamic(v).select({"key"}), on_host, {.stream = v.stream().value_or(nullptr)});
    EXPECT_TRUE(has_keys(on_host, 0, 1));
  });
}

TEST_F(several_gpus, run_time_records_stay_on_their_own) {
  release_memory();  // It would otherwise find memory that another test has left on GPU 0.
  dynamic_vector made(schema_of<bead>(), "aos", count, device::cuda);
  convert(falling_beads(), made);
  const scratch_folder folder;
  EXPECT_EQ(gpus_touched_by_a_new_thread([&] {
              dynamic_vector copy = made;
              convert_in_place(copy, "soa");
              sort_by_key(copy.view().select({"key"}), copy);
              EXPECT_EQ(erase_if(copy, std::vector<char>(count)), 0);
              save(folder / "beads.npy", copy);
              EXPECT_TRUE(has_keys(*load(folder / "beads.npy").tables[0].records, 0, 1));
              release_memory();
            }),
            "1");
}

TEST_F(several_gpus, packed_records_stay_on_their_own) {
  const auto on_gpu = [](const std::vector<int>& numbers) {
    dynamic_vector array("value:i32", "aos", numbers.size(), device::cuda);
    detail::copy_and_wait(array.data(), numbers.data(), array.size_bytes(), nullptr);
    return array;
  };
  const dynamic_vector offsets = on_gpu({0, 2, 3});
  const dynamic_vector keys = on_gpu({5, 6, 7});
  dynamic_vector sums = on_gpu({0, 0});
  EXPECT_EQ(gpus_touched_by_a_new_thread([&] {
              const dynamic_packed packed = pack(csr_view{.lists = {{"keys", offsets, keys}}});
              reduce_each_on_gpu<&string_of_beads::keys>(
                  packed.view<string_of_beads>(), reinterpret_cast<int*>(sums.data()), 0, key_at());
              EXPECT_EQ(unpack(packed).lists[0].values.size(), 3);
              EXPECT_EQ(to_sliced_ell(packed, {.indices = "keys", .values = ""}).rows, 2);
            }),
            "1");
  std::vector<int> found(2);
  detail::copy_and_wait(found.data(), sums.data(), sums.size_bytes(), nullptr);
  EXPECT_THAT(found, testing::ElementsAre(11, 7));
}

TEST_F(several_gpus, a_block_that_is_lent_is_awaited_and_freed_on_its_own) {
  std::shared_ptr<std::byte> block = detail::allocate_lendable(100, 16, stream.get());
  stream_point ready(stream.get());
  EXPECT_EQ(gpus_touched_by_a_new_thread([&] {
              EXPECT_EQ(gpu_of(block.get()), 1);
              std::exchange(ready, {}).wait();
              block.reset();
            }),
            "1");
}

TEST_F(several_gpus, records_convert_from_one_to_another) {
  beads source(falling_beads(), stream.get());
  for_each(source, mirror());
  cudaSetDevice(0);
  const device_vector<bead, aosoa<32>> target(source);
  EXPECT_EQ(gpus_touched_by_a_new_thread([&] { EXPECT_TRUE(has_keys(target, 0, 1)); }), "0");
}

TEST_F(several_gpus, records_convert_on_the_stream_of_either) {
  const beads source(falling_beads(), stream.get());
  cudaSetDevice(0);
  const detail::owned_stream other = detail::make_stream();
  for (const cuda_stream named : {stream.get(), other.get()}) {
    beads target(count, other.get());
    convert(source, target, {.stream = named});
    EXPECT_TRUE(has_keys(target, count - 1, -1));
  }
}

TEST_F(several_gpus, pinned_records_leave_the_choice_to_the_stream_or_the_destination) {
  const std::shared_ptr<std::byte> memory = detail::allocate_pinned(count * sizeof(bead));
  const std::span pinned(reinterpret_cast<bead*>(memory.get()), count);
  std::ranges::copy(falling_beads(), pinned.begin());
  const device_view<bead, aos> shared({pinned.data(), pinned.size(), device::cuda});
  std::vector<int> indices(count);
  std::iota(indices.rbegin(), indices.rend(), 0);
  beads target(count);
  EXPECT_EQ(gpus_touched_by_a_new_thread([&] {
              gather(as_dynamic(shared), detail::describe_numbers(indices, device::cpu),
                     as_dynamic(target));
              for_each(shared, mirror(), {.stream = stream.get()});
              EXPECT_EQ(remove_if(shared, is_odd(), {.stream = stream.get()}), count / 2);
            }),
            "1");
  synchronize(stream.get());
  EXPECT_TRUE(has_keys(target, 0, 1));
  EXPECT_TRUE(has_keys(pinned.first(count / 2), 0, 2, count / 2));
}

TEST_F(several_gpus, tune_works_where_the_records_are) {
  check("tune", [](beads& v) {
    EXPECT_EQ((tune_on_gpu<bead, soa>(v, mirror(), {.rounds = 3}).layouts.size()), 1);
  });
}

TEST_F(several_gpus, an_algorithm_refuses_operands_on_two) {
  beads source(falling_beads());
  cudaSetDevice(0);
  beads target(count, {1, 2});
  EXPECT_THAT([&] { sort_by_key(as_dynamic(source).select({"key"}), target); },
              testing::ThrowsMessage<argument_error>(
                  HasSubstr("the keys is on GPU 1, but the call works on GPU 0")));
  beads empty;
  empty.reserve(count);
  EXPECT_THROW(copy_if(source, empty, std::vector<char>(count, 1)), argument_error);
  EXPECT_TRUE(has_keys(target, 1, 0));
  EXPECT_TRUE(empty.empty());
}

TEST_F(several_gpus, one_without_memory_pools_works) {
  cudaSetDevice(gpu_without_pools);
  const detail::owned_stream own = detail::make_stream();
  EXPECT_TRUE(has_keys(beads(10), 0, 0, 10));
  beads v(falling_beads(), own.get());
  sort_by_key(as_dynamic(v).select({"key"}), v);
  EXPECT_TRUE(has_keys(v, 0, 1));
  EXPECT_NE(detail::allocate_lendable(100, 16, own.get()), nullptr);
}

TEST_F(several_gpus, one_that_cannot_run_the_kernels_is_not_available) {
  EXPECT_EQ(cuda_unavailable_reason(), "");
  cudaSetDevice(gpu_too_old);
  EXPECT_FALSE(cuda_available());
  EXPECT_THAT(cuda_unavailable_reason(), HasSubstr("GPU 3 has compute capability 7.0"));
  EXPECT_THAT([] { beads(10); }, testing::ThrowsMessage<device_error>(HasSubstr("CUDAARCHS=70")));
  cudaSetDevice(gpu_newer_than_its_driver);
  EXPECT_THAT(cuda_unavailable_reason(), HasSubstr("update the driver"));
}

}  // namespace
}  // namespace interlane::test
