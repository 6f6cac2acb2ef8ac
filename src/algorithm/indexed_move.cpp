#include "algorithm/indexed_move.hpp"

#include <cstdint>
#include <cstring>

#include "base/fail.hpp"

namespace interlane::detail {

indexed_move::indexed_move(const dynamic_view& from, const number_list& from_indices,
                           const dynamic_view& to, const processor& on)
    : plan_(kept_plan(from, to)),
      direct_(plan_->by_index()),
      from_(view_access::stored(from)),
      from_indices_(from_indices),
      on_(on) {
  const bool gathers = from_indices.data != nullptr;
  const routing& routes = direct_.routes();
  if (!gathers && routes.puts_bits) fail("scatter cannot put bits into a field; convert first");
  if (routes.changes_values || to.device() != on.where)
    steps_ = &plan_->through_chunk(gathers ? changes_at::out : changes_at::in);
}

void indexed_move::gather_into(const dynamic_view& chunk, std::size_t first) const {
  on_.move(steps_->in(), view_access::records_of(from_), from_indices_.slice(first, chunk.size()),
           view_access::records_of(chunk), in_order, chunk.size());
}

void indexed_move::check(std::size_t count) const {
  if (!direct_.routes().is_checked) return;
  if (from_indices_.data == nullptr) return direct_.check(from_, on_.where, on_.options);
  try {
    steps_->for_each_chunk(count, on_.where, on_.options.stream,
                           [&](std::size_t first, const dynamic_view& chunk) {
                             gather_into(chunk, first);
                             steps_->check_chunk(chunk, first, on_.options);
                           });
  } catch (const value_error& at_position) {
    std::uint64_t index = 0;
    const std::byte* held = from_indices_.slice(at_position.record(), 1).data;
    on_.where == device::cpu ? static_cast<void>(std::memcpy(&index, held, from_indices_.size))
                             : copy_and_wait(&index, held, from_indices_.size, on_.options.stream);
    throw at_position.at(index);
  }
}

void indexed_move::run(const dynamic_view& to, const number_list& to_indices, std::size_t count,
                       bool is_checked) const {
  const dynamic_view target = view_access::stored(to);
  if (steps_ == nullptr) {
    return on_.move(direct_, view_access::records_of(from_), from_indices_,
                    view_access::records_of(target), to_indices, count);
  }
  steps_->for_each_chunk(
      count, on_.where, on_.options.stream, [&](std::size_t first, const dynamic_view& chunk) {
        const std::size_t size = chunk.size();
        const bool gathers = from_indices_.data != nullptr;
        if (gathers) gather_into(chunk, first);
        const bool all_fit =
            gathers
                ? steps_->out().try_run(chunk, target.slice(first, size), on_.options, is_checked)
                : steps_->in().try_run(from_.slice(first, size), chunk, on_.options, is_checked);
        if (!all_fit) check(count);
        if (gathers) return;
        on_.move(steps_->out(), view_access::records_of(chunk), in_order,
                 view_access::records_of(target), to_indices.slice(first, size), size);
      });
}

}  // namespace interlane::detail
