#include "base/fail.hpp"
#include "convert/overlap.hpp"
#include "convert/plan_state.hpp"
#include "convert/unused_lanes.hpp"
#include "interlane/base/trace.hpp"
#include "interlane/convert/convert.hpp"

namespace interlane {
namespace detail {
namespace {

routing with_padding(routing found) {
  const geometry& shape = *found.to;
  const auto is_padded = [&](std::size_t index) {
    const group_geometry& group = shape.groups[index];
    return group.owned && static_cast<std::ptrdiff_t>(group.leaf_bytes) < group.tile_stride;
  };
  std::erase_if(found.routes, [&](const route& path) { return is_padded(path.to.group); });
  for (std::size_t i = 0; i < shape.groups.size(); ++i) {
    if (is_padded(i))
      found.routes.push_back(
          {{i, 0}, {i, 0}, static_cast<std::size_t>(shape.groups[i].tile_stride)});
  }
  return found;
}

bool is_planned(const shared_geometry& planned, const shown_record* shown,
                const dynamic_view& view) {
  const shared_geometry& given = view_access::stored_shape(view);
  const auto are_equal = [](const auto* a, const auto* b) {
    return a == b || (a && b && *a == *b);
  };
  return are_equal(shown, view_access::shown(view).get()) && are_equal(given.get(), planned.get());
}

void check_planned(const shared_geometry& planned, const shown_record* shown,
                   const dynamic_view& view, const char* side) {
  if (is_planned(planned, shown, view)) return;
  const shared_geometry& given = view_access::stored_shape(view);
  if (shown || view.changes_values())
    fail("the plan's {} and this one differ in their selections; make a plan from these views",
         side);
  if (given->record != planned->record) {
    fail("the plan's {} has the record `{}`, but this one has `{}`", side, planned->record.text(),
         given->record.text());
  }
  const auto describe = [](const geometry& shape) {
    return shape.rule ? shape.rule->text() : "memory described field by field";
  };
  fail("the plan's {} is {}, but this one is {}{}; make a plan from these views", side,
       describe(*planned), describe(*given), planned->rule || given->rule ? "" : " differently");
}

}  // namespace

plan_state::plan_state(const shared_geometry& from, const shared_geometry& to, matching matched)
    : steps_(find_routes(from, to, matched.pieces)), notes_(std::move(matched.notes)) {}

plan_state::plan_state(const dynamic_view& from, const dynamic_view& to, matching matched)
    : steps_(find_routes(from, to, std::move(matched.pieces))),
      notes_(std::move(matched.notes)),
      from_shown_(view_access::shown(from)),
      to_shown_(view_access::shown(to)) {}

bool plan_state::fits(const dynamic_view& from, const dynamic_view& to) const noexcept {
  const routing& routes = steps_.routes();
  return is_planned(routes.from, from_shown_.get(), from) &&
         is_planned(routes.to, to_shown_.get(), to) &&
         (!routes.has_nulls || from.device() == device::cpu);
}

std::size_t plan_state::size_bytes() const noexcept {
  // A rough size for a field, for a run, and for a route with its engines' tables.
  constexpr std::size_t bytes_each = 256;
  const routing& routes = steps_.routes();
  std::size_t bytes = bytes_each * routes.routes.size();
  for (const geometry* side : {routes.from.get(), routes.to.get()}) {
    bytes += bytes_each * (side->runs.size() + side->record.fields().size()) +
             2 * side->record.text().size();
  }
  return bytes;
}

void plan_state::require_fit(const dynamic_view& from, const dynamic_view& to) const {
  check_planned(steps_.routes().from, from_shown_.get(), from, "source");
  check_planned(steps_.routes().to, to_shown_.get(), to, "destination");
}

void plan_state::run(const dynamic_view& from, const dynamic_view& to,
                     const convert_options& options) const {
  require_fit(from, to);
  run_fitting(from, to, options);
}

void plan_state::run_fitting(const dynamic_view& from, const dynamic_view& to,
                             const convert_options& options) const {
  const trace_range traced("convert");
  if (!to.writable()) fail("the destination is read-only");
  if (from.size() != to.size()) {
    fail("the source has {} records, but the destination has {}", from.size(), to.size());
  }
  if (from.empty()) return;
  const dynamic_view source = view_access::stored(from);
  const dynamic_view target = view_access::stored(to);
  check_apart(steps_.routes(), view_access::records_of(source), view_access::records_of(target),
              from.size());
  steps_.run(source, target, options);
  clear_unused_lanes(to, options.stream);
}

void plan_state::check(const dynamic_view& from, const dynamic_view& to,
                       const convert_options& options) const {
  require_fit(from, to);
  steps_.check(view_access::stored(from), to.device(), options);
}

const converter& plan_state::by_index() const {
  const routing& routes = steps_.routes();
  if (routes.to->width != 1 || from_shown_ || to_shown_) return steps_;
  return by_index_.get(
      [&] { return converter(*routes.from == *routes.to ? with_padding(routes) : routes); });
}

const staged_plan& plan_state::through_chunk(changes_at where) const {
  return (where == changes_at::in ? changing_in_ : changing_out_).get([&] {
    return staged_plan(steps_.routes(), where);
  });
}

}  // namespace detail

plan::plan(const schema& record, const layout& from, const layout& to)
    : plan(record, from, record, to) {}

plan::plan(const schema& from_record, const layout& from, const schema& to_record, const layout& to,
           const field_map& map)
    : state_(std::make_shared<detail::plan_state>(
          detail::arrange(from_record, from), detail::arrange(to_record, to),
          detail::match_records(from_record, to_record, map))) {}

plan::plan(const dynamic_view& from, const dynamic_view& to, const field_map& map)
    : state_(std::make_shared<detail::plan_state>(
          from, to, detail::match_records(from.schema(), to.schema(), map))) {}

std::span<const std::string> plan::notes() const noexcept { return state_->notes(); }

bool plan::fits(const dynamic_view& from, const dynamic_view& to) const noexcept {
  return state_->fits(from, to);
}

std::size_t plan::size_bytes() const noexcept { return state_->size_bytes(); }

void plan::run(const dynamic_view& from, const dynamic_view& to,
               const convert_options& options) const {
  state_->run(from, to, options);
}

void plan::check(const dynamic_view& from, const dynamic_view& to,
                 const convert_options& options) const {
  state_->check(from, to, options);
}

void convert(const dynamic_view& from, const dynamic_view& to, const convert_options& options) {
  detail::kept_plan(from, to)->run_fitting(from, to, options);
}

void convert(const dynamic_view& from, const dynamic_view& to, const field_map& map,
             const convert_options& options) {
  plan(from, to, map).run(from, to, options);
}

}  // namespace interlane
