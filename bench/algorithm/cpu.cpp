// algorithm_bench [sort|in-place]   times them on 256 MB and one core; by default both

#include <algorithm>
#include <exception>
#include <string_view>

#include "algorithm/subjects.hpp"
#include "interlane/algorithm/typed.hpp"

namespace interlane::bench {
namespace {

/// The key is the bits of the first field, so that std::stable_sort moves nothing but the structs.
template <std::size_t Count>
void time_sort(const workspace& space, const char* name) {
  using record = floats<Count>;
  const std::size_t count = space.bytes / sizeof(record) | 1;
  const auto key_of = [](const record& r) { return std::bit_cast<std::uint32_t>(r.f[0]); };
  const std::span original(reinterpret_cast<const record*>(space.original), count);
  std::vector<record> structs;
  std::vector<std::uint32_t> keys(count);

  const action standard = [&] {
    std::stable_sort(structs.begin(), structs.end(),
                     [&](const record& a, const record& b) { return key_of(a) < key_of(b); });
  };
  const action restore_structs = [&] { structs.assign(original.begin(), original.end()); };
  const double baseline = *median_seconds({standard}, restoring(restore_structs, space.time))[0];
  std::printf("%-10s %9.0f ms", name, baseline * 1e3);

  for (const layout rule : timed_layouts) {
    const dynamic_view records = space.view(space.work, schema_of<record>(), rule, count);
    const action restore = [&] {
      convert(original, records, {.threads = 1});
      std::transform(original.begin(), original.end(), keys.begin(), key_of);
    };
    const action ours = [&] { sort_by_key(keys, records, {.threads = 1}); };
    const double seconds = *median_seconds({ours}, restoring(restore, space.time))[0];
    convert(records, space.view(space.other, schema_of<record>(), "aos", count));
    require_same(space.other, structs.data(), count * sizeof(record), "sort_by_key");
    std::printf(" %7.1fx", baseline / seconds);
  }
  std::printf("\n");
}

void run_on_cpu(bool sorts, bool converts) {
  constexpr std::size_t bytes = 256'000'000;
  const auto allocate = [] { return make_buffer(with_margin(bytes)); };
  dynamic_vector buffers[] = {allocate(), allocate(), allocate()};
  fill_randomly(buffers[0].data(), with_margin(bytes));
  const workspace space{
      bytes,
      device::cpu,
      buffers[0].data(),
      buffers[1].data(),
      buffers[2].data(),
      [](std::byte* to, const std::byte* from, std::size_t size) { std::memcpy(to, from, size); },
      [&](std::size_t size, const char* contender) {
        require_same(buffers[1].data(), buffers[2].data(), size, contender);
      },
      wall_stopwatch};
  std::printf("%s, one core, 256 MB\n", processor_name().c_str());
  if (sorts) {
    std::printf(
        "\nsort_by_key, as a multiple of std::stable_sort's speed\n%-10s %12s %8s %8s %8s\n",
        "record", "stable_sort", "aos", "soa", "aosoa");
    time_sort<7>(space, "particle");
    time_sort<62>(space, "splat");
  }
  if (converts) time_in_place(space);
}

}  // namespace
}  // namespace interlane::bench

int main(int argc, char** argv) try {
  const std::string_view part = argc == 2 ? argv[1] : "";
  if (argc > 1 && part != "sort" && part != "in-place") {
    std::fprintf(stderr, "usage: algorithm_bench [sort|in-place]\n");
    return 2;
  }
  interlane::bench::run_on_cpu(part != "in-place", part != "sort");
  return 0;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
