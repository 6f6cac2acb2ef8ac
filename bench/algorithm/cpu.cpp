// algorithm_bench [sort|in-place|everyday]   times them on one core; by default all

#include <algorithm>
#include <exception>
#include <numeric>
#include <random>
#include <string_view>

#include "algorithm/subjects.hpp"
#include "interlane/algorithm/typed.hpp"
#include "interlane/core.hpp"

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

/// What a simulation does at each step, beside the same on a std::vector.
template <class Layout>
void time_everyday_calls(std::size_t count, const char* name) {
  using record = floats<7>;
  std::mt19937 random(1);
  std::vector<record> original(count);
  for (record& each : original)
    std::ranges::generate(each.f, [&] { return static_cast<float>(random() % 100); });
  std::vector<std::uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);

  // A short call is timed on many containers in a row, since each erases only once.
  const std::size_t copies = std::max<std::size_t>(1, 20'000 / count);
  std::vector<std::vector<record>> structs(copies);
  std::vector<vector<record, Layout>> ours(copies, vector<record, Layout>(count));
  const action restore = [&] {
    for (auto& one : structs) one = original;
    for (auto& one : ours) one.resize(count), convert(original, one, {.threads = 1});
  };
  const auto time_erasing = [&](const auto& is_dead) {
    const action erase = [&] {
      for (auto& one : ours) erase_if(one, is_dead, {.threads = 1});
    };
    const action erase_structs = [&] {
      for (auto& one : structs) std::erase_if(one, is_dead);
    };
    const auto seconds = median_seconds({erase, erase_structs}, restoring(restore, wall_stopwatch));
    restore(), erase(), erase_structs();
    require_equal(ours[0], structs[0], "erase_if");
    for (const auto& all : seconds)
      std::printf(" %10.2f", *all * 1e6 / static_cast<double>(copies));
  };
  std::printf("%-6s %9zu", name, count);
  time_erasing([](const auto& each) { return each.f[0] == 0; });
  time_erasing([](const auto& each) { return each.f[0] < 50; });

  restore();
  vector<record, Layout> taken(count);
  const auto gathering = median_seconds({[&] { gather(ours[0], order, taken, {.threads = 1}); },
                                         [&] {
                                           for (std::size_t i = 0; i < count; ++i)
                                             structs[0][i] = original[order[i]];
                                         }});
  require_equal(taken, structs[0], "gather");
  std::printf(" %10.2f %10.2f\n", *gathering[0] * 1e6, *gathering[1] * 1e6);
}

void run_everyday_calls() {
  std::printf("\nerase_if and a shuffling gather, in us\n%-6s %9s %10s %10s %10s %10s %10s %10s\n",
              "layout", "records", "erase 1%", "std", "erase half", "std", "gather", "a loop");
  for (const std::size_t count : {100, 50'000, 2'000'000}) {
    time_everyday_calls<aos>(count, "aos");
    time_everyday_calls<soa>(count, "soa");
    time_everyday_calls<aosoa<16>>(count, "aosoa");
  }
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
  if (argc > 1 && part != "sort" && part != "in-place" && part != "everyday") {
    std::fprintf(stderr, "usage: algorithm_bench [sort|in-place|everyday]\n");
    return 2;
  }
  if (part != "everyday") interlane::bench::run_on_cpu(part != "in-place", part != "sort");
  if (part.empty() || part == "everyday") interlane::bench::run_everyday_calls();
  return 0;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
