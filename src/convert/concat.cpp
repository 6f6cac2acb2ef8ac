#include <vector>

#include "base/fail.hpp"
#include "base/interruption.hpp"
#include "convert/overlap.hpp"
#include "convert/plan_state.hpp"
#include "interlane/convert/convert.hpp"

namespace interlane {

void concat(std::span<const dynamic_view> parts, const dynamic_view& to,
            const convert_options& options) {
  using namespace detail;
  if (parts.size() == 1) return convert(parts[0], to, options);
  std::vector<shared_plan> plans;
  plans.reserve(parts.size());
  std::size_t count = 0;
  for (const dynamic_view& part : parts) {
    // A plan checks only its own part, and one part may be written over the next.
    if (may_overlap(part, to))
      fail("the source and the destination overlap; convert into a separate buffer");
    plans.push_back(kept_plan(part, to));
    count += part.size();
  }
  if (count != to.size())
    fail("the source has {} records, but the destination has {}", count, to.size());
  check_distinct(view_access::stored_shape(to), view_access::stored_records(to), count);
  const auto for_each_part = [&](const auto& step) {
    for (std::size_t i = 0, done = 0; i < parts.size(); done += parts[i++].size()) {
      try {
        step(i, to.slice(done, parts[i].size()));
      } catch (const value_error& fault) {
        throw fault.at(done + fault.record());
      }
    }
  };
  // A value in the last part that does not fit must find the first still unwritten.
  if (options.keeps_destination) {
    for_each_part(
        [&](std::size_t i, const dynamic_view& room) { plans[i]->check(parts[i], room, options); });
  }
  convert_options checked = options;
  checked.keeps_destination = false;
  checked.whole_count = to.size();
  for_each_part([&](std::size_t i, const dynamic_view& room) {
    poll_while_writing();
    plans[i]->run_fitting(parts[i], room, checked);
  });
}

}  // namespace interlane
