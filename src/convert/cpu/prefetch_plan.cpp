#include "convert/cpu/prefetch_plan.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cpu {
namespace {

// Of more streams than are followed, so many alternate at a time. That leaves places in the
// prefetcher for the streams that the kernels are reading.
constexpr std::size_t streams_together = 8;

/// Calls `add` with each line. The first stream is the longest, and all end together.
template <class Add>
void alternate(std::span<const moving_line> streams, const Add& add) {
  const std::size_t longest = divide_up(streams[0].step, line_bytes);
  std::array<std::size_t, most_followed_streams> taken{};
  for (std::size_t line = 1; line <= longest; ++line) {
    for (std::size_t i = 0; i < streams.size(); ++i) {
      if (taken[i] * longest >= line * streams[i].step) continue;
      add({streams[i].address + taken[i], streams[i].step});
      taken[i] += line_bytes;
    }
  }
}

}  // namespace

std::vector<moving_line> streams_of(const records& side, std::span<const std::size_t> groups,
                                    std::size_t count) {
  std::vector<moving_line> streams;
  streams.reserve(groups.size());
  for (const std::size_t group : groups)
    streams.push_back({address_of(side.tile(group, 0)), side.shape->group_bytes(group, count)});
  return streams;
}

prefetch_plan::prefetch_plan(std::vector<moving_line> streams, std::size_t turns) {
  if (streams.empty()) return;
  if (streams.size() == 1) {
    lone_stream_ = streams[0];
    lone_stride_ = std::min(line_bytes, lone_stream_.step / (turns + 1) + 1);
    return;
  }
  std::ranges::stable_sort(streams, std::greater(), &moving_line::step);
  const std::size_t together =
      streams.size() > most_followed_streams ? streams_together : streams.size();
  std::size_t lines = 0;
  for (const moving_line& stream : streams) lines += divide_up(stream.step, line_bytes);
  turns = std::max(turns, lines);
  lines_.reserve(turns + most_turns);
  std::size_t owed = 0;
  const auto add = [&](const moving_line& line) {
    for (owed += turns; owed >= lines; owed -= lines) lines_.push_back(line);
  };
  for (std::size_t first = 0; first < streams.size(); first += together)
    alternate(std::span(streams).subspan(first, std::min(together, streams.size() - first)), add);
  lines_.resize(turns + most_turns, streams[0]);
}

void prefetch_plan::start_round(prefetch_queue& queue) {
  queue.round = ++round_;
  if (lines_.empty()) {
    queue.from = lone_stream_.in_round(round_);
    queue.end = queue.from + lone_stream_.step;
    queue.stride = lone_stride_;
  } else {
    queue.next = lines_.data();
    queue.list_end = queue.next + (lines_.size() - most_turns);
  }
}

}  // namespace interlane::detail::cpu
