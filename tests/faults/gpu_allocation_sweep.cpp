// Fails each CUDA allocation of each call in turn: memory, pools, streams and events. The call must
// throw a device_error that says why, change nothing and succeed when it is repeated, or else cope
// and give its usual result. Either way it must leak nothing, and leave no error for the next
// launch to find. An argument picks the calls whose names start with it.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>

#include "device/cuda_runtime.hpp"
#include "device/sharing.hpp"
#include "failing_gpu.hpp"
#include "interlane/interlane.hpp"

namespace interlane::test {

/// It has no padding, so equal records have equal bytes.
struct grain {
  double x;
  std::uint32_t key;
  std::uint16_t cell;
  std::uint8_t gone;
  std::uint8_t kind;
};
INTERLANE_RECORD(grain, x, key, cell, gone, kind);

namespace {

namespace fs = std::filesystem;

constexpr const char* grain_text = "x:f64 key:u32 cell:u16 gone:u8 kind:u8";
constexpr std::size_t few = 300;
constexpr std::size_t cells = 7;

// Records reach the GPU and return by plain copies, which leave the library's buffers out of it.

dynamic_vector copied_to(device where, const dynamic_vector& records) {
  dynamic_vector copy(records.schema(), records.layout(), records.size(), where);
  detail::copy_and_wait(copy.data(), records.data(), records.size_bytes(), nullptr);
  return copy;
}

/// Its keys are a permutation, and every third record is marked as gone.
dynamic_vector make_grains(const layout& rule, std::size_t count, std::uint8_t kind) {
  std::vector<grain> all(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto key = static_cast<std::uint32_t>(i * 7919 % count);
    all[i] = {i == 5 ? -0.0 : key - 100.5, key, static_cast<std::uint16_t>(key % cells), i % 3 == 0,
              kind};
  }
  dynamic_vector arranged(grain_text, rule, count);
  convert(all, arranged, {.threads = 1});
  return arranged;
}

/// All that a call may change.
struct subject {
  explicit subject(std::size_t count)
      : records(copied_to(device::cuda, make_grains("soa", count, 1))),
        other(copied_to(device::cuda, make_grains("aos", count, 2))),
        host(make_grains("aos", count, 3)),
        typed(records) {}

  dynamic_view field(const char* name) { return records.view().select({name}); }
  dynamic_view host_field(const char* name) { return host.view().select({name}); }

  dynamic_vector records;
  dynamic_vector other;
  dynamic_vector host;
  device_vector<grain, soa> typed;
  device_vector<grain, aosoa<8>> tiled;
  std::vector<table> tables;
  dynamic_packed packed;
  std::vector<std::size_t> numbers;
};

using call = std::function<void(subject&)>;

std::string bytes_at(const void* data, std::size_t size) {
  std::string bytes(size, '\0');
  detail::copy_and_wait(bytes.data(), data, size, nullptr);
  return bytes;
}

std::string contents_of(const dynamic_vector& records) {
  dynamic_vector rows(records.schema(), "aos", records.size());
  convert(copied_to(device::cpu, records), rows, {.threads = 1});
  return records.layout().text() + bytes_at(rows.data(), rows.size_bytes());
}

template <class Layout>
std::string contents_of(const device_vector<grain, Layout>& records) {
  dynamic_vector rows(grain_text, "aos", records.size(), device::cuda);
  convert(records.view(), rows);
  return std::to_string(records.capacity()) + bytes_at(rows.data(), rows.size_bytes());
}

std::string contents_of(const subject& all) {
  detail::wait_unless_ordered(std::nullopt);
  std::string text = contents_of(all.records) + contents_of(all.other) + contents_of(all.host) +
                     contents_of(all.typed) + contents_of(all.tiled) +
                     bytes_at(all.packed.bytes().data(), all.packed.bytes().size());
  for (const table& each : all.tables) {
    if (each.records) text += contents_of(*each.records);
    for (const list_field& list : each.lists)
      text += contents_of(list.offsets) + contents_of(list.values);
  }
  for (const std::size_t number : all.numbers) text += ' ' + std::to_string(number);
  return text;
}

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

struct outcome {
  bool refused;
  bool threw;
};

outcome run_in_shortage(long granted, bool lasting, const std::function<void()>& work) {
  bool threw = false;
  start_gpu_shortage(granted, lasting);
  try {
    work();
  } catch (const device_error& fault) {
    const std::string_view message = fault.what();
    if (!message.starts_with("cannot ") || !message.ends_with(": out of memory")) throw;
    threw = true;
  }
  const bool refused = end_gpu_shortage();
  require(refused || !threw, "the GPU is really out of memory");
  require(cudaGetLastError() == cudaSuccess, "it left an error behind");
  return {refused, threw};
}

/// This also makes the next call allocate all that it uses.
long resources_in_use() {
  release_memory();
  return live_gpu_resources();
}

std::string_view chosen_calls;
int failures = 0;
long attempted = 0;  // The allocation that a sweep is at.

void check(const char* name, const std::function<void()>& test) {
  if (!std::string_view(name).starts_with(chosen_calls)) return;
  // The name is out before a call that terminates.
  std::printf("%s: ", name);
  std::fflush(stdout);
  attempted = 0;
  try {
    test();
    attempted > 0 ? std::printf("%ld allocations\n", attempted) : std::printf("passed\n");
  } catch (const std::exception& fault) {
    end_gpu_shortage();
    cudaGetLastError();
    std::printf("FAILED at allocation %ld: %s\n", attempted, fault.what());
    ++failures;
  }
}

struct sweep_options {
  call prepare = [](subject&) {};
  std::size_t count = few;
};

void sweep(const char* name, const call& work, const sweep_options& options = {}) {
  const auto fresh = [&] {
    subject made(options.count);
    options.prepare(made);
    return made;
  };
  check(name, [&] {
    std::string before;
    std::string after;
    {
      subject usual = fresh();
      before = contents_of(usual);
      work(usual);
      after = contents_of(usual);
    }
    require(before != after, "it has no effect to check");
    const auto attempt = [&](bool lasting) {
      subject tried = fresh();
      const outcome result = run_in_shortage(attempted, lasting, [&] { work(tried); });
      if (result.threw) {
        require(contents_of(tried) == before, "it threw, but changed the data");
        // Once is enough, since pinning memory is slow.
        if (!lasting) return result.refused;
        work(tried);
      }
      require(contents_of(tried) == after, "it gave a wrong result");
      return result.refused;
    };
    const long resources = resources_in_use();
    for (const bool lasting : {false, true}) {
      for (attempted = 0;; ++attempted) {
        const bool refused = attempt(lasting);
        require(resources_in_use() == resources, "it leaked");
        if (!refused) break;
      }
    }
    require(attempted > 0, "it allocated nothing, so the runtime is not the test's");
  });
}

/// It must come first, while there is no pool.
void sweep_the_pool() {
  check("making the pool", [] {
    const long resources = live_gpu_resources();
    while (run_in_shortage(attempted, true, [] { detail::kept_pool(); }).threw) {
      require(live_gpu_resources() == resources, "it leaked");
      ++attempted;
    }
    require(attempted > 0, "the pool was there already");
  });
  // It stays for good, and must not pass for a leak of the first call that is chosen.
  cudaMemPool_t pool = detail::kept_pool();
  check("a shortage frees what is kept", [pool] {
    subject all(few);
    const long resources = resources_in_use();
    convert(all.host, all.records);
    constexpr std::size_t borrowed = std::size_t{128} << 20;
    detail::borrow_memory(borrowed, device::cuda, nullptr);
    const auto allocate = [] { detail::allocate_on_stream(1, 1, std::nullopt); };
    require(!run_in_shortage(0, false, allocate).threw, "it did not try again");
    require(live_gpu_resources() == resources, "the buffers of a transfer stayed");
    std::uint64_t kept = 0;
    detail::check_cuda(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &kept),
                       "describe the pool");
    require(kept < borrowed, "the pool's memory stayed");
  });
  sweep("lendable memory", [](subject& s) {
    detail::allocate_lendable(100, 16, nullptr);
    s.numbers = {1};
  });
}

void sweep_containers(cuda_stream own) {
  sweep("dynamic_vector", [](subject& s) { s.other = {grain_text, "aosoa", 9, device::cuda}; });
  sweep("dynamic_vector copy", [](subject& s) { s.other = s.records; });
  sweep("device_vector", [](subject& s) { s.typed = device_vector<grain, soa>(9); });
  sweep("device_vector from the host",
        [](subject& s) { s.typed = device_vector<grain, soa>(s.host); });
  sweep("device_vector copy", [](subject& s) {
    const device_vector<grain, soa> source(s.other);
    s.typed = source;
  });
  const call grow = [](subject& s) { s.typed.resize(2 * few, {1, 2, 3, 4, 5}); };
  sweep("device_vector resize", grow);
  sweep("device_vector reserve", [](subject& s) { s.typed.reserve(2 * few); });
  sweep("device_vector shrink_to_fit", [](subject& s) { s.typed.shrink_to_fit(); },
        {[](subject& s) { s.typed.resize(few / 2); }});
  const call use_own = [own](subject& s) { s.typed = device_vector<grain, soa>(s.records, own); };
  sweep("device_vector resize on a stream", grow, {use_own});
}

void sweep_conversions() {
  sweep("convert to the GPU", [](subject& s) { convert(s.host, s.records); });
  sweep("convert from the GPU", [](subject& s) { convert(s.records, s.host); });
  sweep("convert on two threads", [](subject& s) { convert(s.host, s.records, {.threads = 2}); },
        {.count = 66'000});
  sweep("convert_in_place", [](subject& s) { convert_in_place(s.other, "aosoa:4"); });
  sweep("convert_in_place to a new block", [](subject& s) { convert_in_place(s.other, "soa"); });
}

void sweep_algorithms() {
  sweep("gather", [](subject& s) { gather(s.records, s.field("key"), s.records); });
  sweep("scatter", [](subject& s) { scatter(s.records, s.field("key"), s.other); });
  sweep("sort_by_key", [](subject& s) { sort_by_key(s.field("key"), s.records); });
  // One of these keys is -0, whose bits the sort itself does not keep.
  sweep("sort_by_key with keys apart", [](subject& s) { sort_by_key(s.field("x"), s.other); });
  sweep("sort_by_key with keys on the host",
        [](subject& s) { sort_by_key(s.host_field("key"), s.records); });
  sweep("sort_by_key of records on the host",
        [](subject& s) { sort_by_key(s.other.view().select({"key"}), s.host); });
  sweep("bin_by_key",
        [](subject& s) { s.numbers = bin_by_key(s.field("cell"), s.records, cells); });
  sweep("bin_by_key with offsets on the host", [](subject& s) {
    bin_by_key(s.field("cell"), s.records, s.host_field("key").slice(0, cells + 1));
  });
  sweep("copy_if", [](subject& s) { copy_if(s.records, s.other, s.field("gone")); });
  sweep("copy_if to a device_vector",
        [](subject& s) { copy_if(s.typed, s.tiled, s.field("gone")); });
  sweep("erase_if", [](subject& s) { erase_if(s.records, s.field("gone")); });
  sweep("erase_if in a device_vector", [](subject& s) { erase_if(s.typed, s.field("gone")); });
  sweep("append", [](subject& s) { s.numbers = {append(s.typed, [](auto) {}).appended}; });
}

/// Stands for the kernel that tune() times.
struct idle_gpu {
  static constexpr device where = device::cuda;

  template <class T, class Layout, class Function>
  static void run(const void* /*function*/, std::span<std::byte> /*block*/, std::size_t /*count*/,
                  const for_each_options& /*options*/) {}
};

void sweep_tuning() {
  sweep("tune", [](subject& s) {
    s.numbers = {
        detail::tune_on<idle_gpu, aos, soa>(detail::tune_input<grain>(few), 0, {.rounds = 3})
            .layouts.size()};
  });
}

/// A container on one stream and the work on another need an event, before the work and after it.
void sweep_two_streams(cuda_stream own, cuda_stream given) {
  const call use_own = [own](subject& s) { s.typed = device_vector<grain, soa>(s.records, own); };
  const convert_options options{.stream = given};
  sweep("two streams: convert", [&](subject& s) { convert(s.other, s.typed, options); }, {use_own});
  sweep("two streams: erase_if", [&](subject& s) { erase_if(s.typed, s.field("gone"), options); },
        {use_own});
  sweep("two streams: convert_in_place",
        [&](subject& s) { s.tiled = convert_in_place<aosoa<8>>(std::move(s.typed), options); },
        {use_own});
}

table make_matrix(std::size_t count, device where) {
  std::vector<std::int64_t> offsets = {0};
  std::vector<std::int32_t> columns;
  for (std::size_t row = 0; row < count; ++row) {
    for (std::size_t i = 0; i < row * 7 % 11; ++i)
      columns.push_back(static_cast<std::int32_t>(row + i));
    offsets.push_back(std::ssize(columns));
  }
  table rows;
  rows.lists.push_back({"indices",
                        {"offset:i64", "aos", offsets.size(), where},
                        {"value:i32", "aos", columns.size(), where}});
  list_field& list = rows.lists[0];
  detail::copy_and_wait(list.offsets.data(), offsets.data(), offsets.size() * sizeof offsets[0],
                        nullptr);
  detail::copy_and_wait(list.values.data(), columns.data(), columns.size() * sizeof columns[0],
                        nullptr);
  return rows;
}

void sweep_packing() {
  constexpr pack_options sorted{.sort_window = 64};
  const table rows = make_matrix(few, device::cuda);
  const table fewer_rows = make_matrix(10, device::cuda);
  const dynamic_packed on_host = pack(make_matrix(few, device::cpu), sorted);
  const dynamic_packed on_gpu = on_host.to(device::cuda);

  sweep("pack", [&](subject& s) { s.packed = pack(rows, sorted); });
  const list_field& list = rows.lists[0];
  const csr_view arrays{.lists = {{list.name, list.offsets.view(), list.values.view()}}};
  sweep("assign", [&](subject& s) { s.packed.assign(arrays, sorted); },
        {[&](subject& s) { s.packed = pack(fewer_rows); }});
  sweep("assign in the same memory", [&](subject& s) { s.packed.assign(arrays, sorted); },
        {[&](subject& s) { s.packed = pack(rows, {.sort_window = 1}); }});
  sweep("to", [&](subject& s) { s.packed = on_host.to(device::cuda); });
  sweep("to_sliced_ell",
        [&](subject& s) { s.other = to_sliced_ell(on_gpu, {.values = ""}).indices; });
  check("unpack needs no GPU memory", [&] {
    require(!run_in_shortage(0, true, [&] { unpack(on_gpu); }).refused, "it allocated");
  });
  check("an earlier error fails no later call", [&] {
    subject all(few);
    leave_cuda_error();
    pack(rows, sorted);
    leave_cuda_error();
    sort_by_key(all.field("key"), all.records);
    cudaGetLastError();
  });
}

void sweep_files() {
  save("grains.npy", make_grains("aos", few, 4));
  dataset matrix;
  matrix.tables.push_back(make_matrix(few, device::cpu));
  save("matrix.safetensors", matrix);
  save("packed.safetensors", pack(matrix.tables[0]));

  sweep("load", [](subject& s) {
    s.tables = load("grains.npy", {.layout = "soa", .device = device::cuda}).tables;
  });
  sweep("load lists",
        [](subject& s) { s.tables = load("matrix.safetensors", {.device = device::cuda}).tables; });
  sweep("load_packed",
        [](subject& s) { s.packed = load_packed("packed.safetensors", {.device = device::cuda}); });
  sweep("save", [](subject& s) {
    fs::create_directory("out");
    try {
      save("out/saved.npy", s.records);
    } catch (const device_error&) {
      require(fs::is_empty("out"), "it left a file behind");
      throw;
    }
    s.tables = load("out/saved.npy").tables;
    fs::remove("out/saved.npy");
  });
}

int run(std::string_view chosen) {
  if (!cuda_available()) {
    std::printf("skipped: there is no GPU\n");
    return 77;
  }
  chosen_calls = chosen;
  std::string folder = fs::temp_directory_path() / "interlane-XXXXXX";
  require(mkdtemp(folder.data()) != nullptr, "cannot make a temporary folder");
  fs::current_path(folder);
  // The driver cuts small blocks from a page, which would otherwise be mapped for each attempt.
  const auto page_holder = detail::allocate_cuda(1, 1);
  const detail::owned_stream own = detail::make_stream();
  const detail::owned_stream given = detail::make_stream();
  sweep_the_pool();
  sweep_containers(own.get());
  sweep_conversions();
  sweep_algorithms();
  sweep_tuning();
  sweep_two_streams(own.get(), given.get());
  sweep_packing();
  sweep_files();
  fs::remove_all(folder);
  std::printf("%d failed\n", failures);
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace interlane::test

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int argc, char** argv) { return interlane::test::run(argc > 1 ? argv[1] : ""); }
