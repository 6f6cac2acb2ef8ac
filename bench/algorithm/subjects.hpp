#pragma once

// What the benchmarks of the algorithms share.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#include "interlane/algorithm/in_place.hpp"
#include "interlane/base/error.hpp"
#include "interlane/record/record.hpp"
#include "measure.hpp"

namespace interlane::bench {

/// The suite's particle has 7, and its splat 62.
template <std::size_t Count>
struct floats {
  float f[Count];
};
INTERLANE_TEMPLATE_RECORD((std::size_t Count), floats<Count>, f);

inline constexpr const char* timed_layouts[] = {"aos", "soa", "aosoa"};

/// Times each call by itself, after an untimed `restore` has undone the one before.
inline stopwatch restoring(const action& restore, const stopwatch& time_once) {
  return [=](const action& work, std::size_t repeats) {
    double microseconds = 0;
    for (std::size_t i = 0; i < repeats; ++i) {
      restore();
      microseconds += time_once(work, 1);
    }
    return microseconds;
  };
}

inline void require_same(const void* a, const void* b, std::size_t bytes, const char* contender) {
  if (std::memcmp(a, b, bytes) != 0) throw error(std::string(contender) + " gave a wrong result");
}

template <class Made, class Record>
void require_equal(const Made& made, const std::vector<Record>& wanted, const char* contender) {
  std::vector<Record> read(made.size());
  convert(made, read);
  if (read.size() != wanted.size()) throw error(std::string(contender) + " gave another count");
  require_same(read.data(), wanted.data(), read.size() * sizeof(Record), contender);
}

/// Room for any layout of records of this size.
inline std::size_t with_margin(std::size_t bytes) { return bytes + (std::size_t{1} << 20); }

/// Three buffers of one device, with margins. The first has random bytes, and is never written.
struct workspace {
  std::size_t bytes;
  device where;
  std::byte* original;
  std::byte* work;
  std::byte* other;
  void (*copy)(std::byte* to, const std::byte* from, std::size_t bytes);
  /// Throws unless `work` and `other` start with the same bytes.
  std::function<void(std::size_t bytes, const char* contender)> compare;
  stopwatch time;

  dynamic_view view(std::byte* buffer, const schema& record, const layout& rule,
                    std::size_t count) const {
    return view_of(record, rule, buffer, count, where);
  }
};

inline void time_in_place(const workspace& space) {
  std::printf("\nconvert_in_place, as a share of a plain copy's speed\n%-10s %12s %12s %12s %12s\n",
              "record", "aos to aosoa", "aosoa to aos", "aos to soa", "soa to aos");
  for (const subject& each : suite_subjects()) {
    const std::size_t count = space.bytes / each.record.size() | 1;
    std::printf("%-10s", each.name.c_str());
    for (const auto& pair :
         {std::pair{"aos", "aosoa"}, {"aosoa", "aos"}, {"aos", "soa"}, {"soa", "aos"}}) {
      const layout from = pair.first;
      const layout to = pair.second;
      const std::size_t bytes = count * each.record.size();
      const action copy = [&] { space.copy(space.other, space.work, bytes); };
      const action work = [&] {
        convert_in_place(each.record, from, to, {space.work, with_margin(space.bytes)}, count,
                         space.where, {.threads = 1});
      };
      const dynamic_view structs = space.view(space.original, each.record, "aos", count);
      convert(structs, space.view(space.work, each.record, from, count));
      work();
      convert(space.view(space.work, each.record, to, count),
              space.view(space.other, each.record, "aos", count));
      space.copy(space.work, space.original, bytes);
      space.compare(bytes, "convert_in_place");
      const auto seconds =
          beside_fastest(space.where == device::cpu ? host_copies(space.other, space.work, bytes)
                                                    : std::vector{copy},
                         {work}, space.time);
      std::printf(" %12.2f", *seconds[0] / *seconds[1]);
    }
    std::printf("\n");
    std::fflush(stdout);
  }
}

}  // namespace interlane::bench
