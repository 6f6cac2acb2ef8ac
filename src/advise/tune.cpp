#include "interlane/advise/tune.hpp"

#include <algorithm>
#include <cstring>
#include <ostream>

#include "advise/words.hpp"
#include "base/fail.hpp"
#include "device/cuda.hpp"
#include "interlane/container/device_vector.hpp"
#include "interlane/container/dynamic_vector.hpp"

namespace interlane {
namespace detail {
namespace {

/// Samples of one process agree more closely than two processes do.
constexpr double least_noise = 0.02;

dynamic_vector starting_records(const schema& record, const dynamic_view& first, std::size_t count,
                                device where, cuda_stream stream) {
  dynamic_vector records(record, "aos", count, where);
  if (first.size() == count) {
    convert(first, records.view(), {.stream = stream});
    if (first.device() == device::cuda) synchronize(stream);
    return records;
  }
  const std::byte* value = static_cast<std::byte*>(first.address(0, 0)) - record.leaf_at(0).offset;
  if (where == device::cuda) {
    const auto one = upload_record(value, record.size(), record.alignment(), stream);
    fill_on_device(records.view(), one.get(), stream);
  } else {
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(records.data() + i * record.size(), value, record.size());
    }
  }
  return records;
}

}  // namespace

tuning time_candidates(const schema& record, const dynamic_view& first, std::size_t count,
                       std::span<const tune_candidate> candidates, const void* function,
                       device where, const tune_options& options) {
  if (count == 0) fail("tune needs at least one record");
  if (options.rounds < 3) fail("tune needs at least 3 rounds to tell the noise");
  const dynamic_vector start = starting_records(record, first, count, where, options.stream);

  // The layouts take turns in one block, so that they have the same pages.
  const auto size_of = [&](const tune_candidate& each) {
    return each.layout->size_bytes(record, count);
  };
  const auto largest = std::ranges::max_element(candidates, {}, size_of);
  dynamic_vector memory(record, *largest->layout, count, where);

  std::vector<contender> contenders;
  for (const tune_candidate& each : candidates) {
    const std::span block(memory.data(), size_of(each));
    const dynamic_view records(record, *each.layout, block, count, where);
    contenders.push_back({
        .call = [=] { each.run(function, block, count, {options.threads, options.stream}); },
        // Values that are updated again and again could end as infinite or subnormal, and slow.
        .prepare =
            [&, records, planned = plan(record, "aos", *each.layout)] {
              planned.run(start, records, {options.threads, options.stream});
            },
    });
  }
  const std::vector<timing> timings = time_in_turns(
      contenders, {.clock = where == device::cuda ? gpu_stopwatch(options.stream) : wall_stopwatch,
                   .rounds = options.rounds});

  tuning ranking;
  for (std::size_t i = 0; i < timings.size(); ++i) {
    const auto slower = std::ranges::find_if(ranking.layouts, [&](const tuned_layout& each) {
      return each.measured.median_us > timings[i].median_us;
    });
    ranking.layouts.insert(slower, {*candidates[i].layout, timings[i]});
  }
  const timing best = ranking.best().measured;
  for (tuned_layout& each : ranking.layouts) {
    const double doubt = std::max(least_noise, each.measured.noise + best.noise);
    each.ties_with_best = each.measured.median_us <= best.median_us * (1 + doubt);
  }
  return ranking;
}

}  // namespace detail

std::string tuning::text() const {
  std::size_t width = std::string_view("layout").size();
  for (const tuned_layout& each : layouts) width = std::max(width, each.layout.text().size());
  std::string table =
      fmt::format("{:<{}}  {:>9}  {:>6}  {:>8}\n", "layout", width, "median", "noise", "relative");
  for (const tuned_layout& each : layouts) {
    table += fmt::format("{:<{}}  {:>9}  {:>5.1f}%  {:>7.2f}x{}\n", each.layout.text(), width,
                         detail::readable_time(each.measured.median_us), 100 * each.measured.noise,
                         each.measured.median_us / best().measured.median_us,
                         each.ties_with_best && &each != &best() ? "  a tie" : "");
  }
  return table;
}

std::ostream& operator<<(std::ostream& out, const tuning& ranking) { return out << ranking.text(); }

}  // namespace interlane
