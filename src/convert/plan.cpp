#include "base/fail.hpp"
#include "convert/converter.hpp"
#include "convert/overlap.hpp"
#include "convert/routes.hpp"
#include "convert/unused_lanes.hpp"
#include "interlane/base/trace.hpp"
#include "interlane/convert/convert.hpp"
#include "view/storage.hpp"

namespace interlane {
namespace detail {

struct plan_state {
  plan_state(const shared_geometry& from, const shared_geometry& to, matching matched)
      : steps(find_routes(from, to, matched.pieces)), notes(std::move(matched.notes)) {}
  plan_state(const dynamic_view& from, const dynamic_view& to, matching matched)
      : steps(find_routes(from, to, std::move(matched.pieces))),
        notes(std::move(matched.notes)),
        from_shown(change_of(from)),
        to_shown(change_of(to)) {}

  /// Without the view's addresses.
  static std::optional<shown_record> change_of(const dynamic_view& view) {
    const shown_record* shown = view_access::shown(view);
    if (shown == nullptr) return std::nullopt;
    return shown_record{shown->record, shown->pieces, nullptr};
  }

  converter steps;
  std::vector<std::string> notes;
  std::optional<shown_record> from_shown;
  std::optional<shown_record> to_shown;
};

namespace {

bool is_planned(const shared_geometry& planned, const std::optional<shown_record>& shown,
                const dynamic_view& view) {
  const shared_geometry& given = view_access::stored_shape(view);
  const shown_record* changes = view_access::shown(view);
  return (changes ? shown == *changes : !shown) && (given == planned || *given == *planned);
}

void check_planned(const shared_geometry& planned, const std::optional<shown_record>& shown,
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
}  // namespace detail

using detail::view_access;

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

std::span<const std::string> plan::notes() const noexcept { return state_->notes; }

bool plan::fits(const dynamic_view& from, const dynamic_view& to) const noexcept {
  const detail::routing& routes = state_->steps.routes();
  return detail::is_planned(routes.from, state_->from_shown, from) &&
         detail::is_planned(routes.to, state_->to_shown, to);
}

std::size_t plan::size_bytes() const noexcept {
  // A rough size for a field, for a run, and for a route with its engines' tables.
  constexpr std::size_t bytes_each = 256;
  const detail::routing& routes = state_->steps.routes();
  std::size_t bytes = bytes_each * routes.routes.size();
  for (const detail::geometry* side : {routes.from.get(), routes.to.get()}) {
    bytes += bytes_each * (side->runs.size() + side->record.fields().size()) +
             2 * side->record.text().size();
  }
  return bytes;
}

void plan::run(const dynamic_view& from, const dynamic_view& to,
               const convert_options& options) const {
  const trace_range traced("convert");
  using namespace detail;
  const routing& routes = state_->steps.routes();
  check_planned(routes.from, state_->from_shown, from, "source");
  check_planned(routes.to, state_->to_shown, to, "destination");
  if (!to.writable()) fail("the destination is read-only");
  if (from.size() != to.size()) {
    fail("the source has {} records, but the destination has {}", from.size(), to.size());
  }
  if (from.empty()) return;
  const dynamic_view source = view_access::stored(from);
  const dynamic_view target = view_access::stored(to);
  check_apart(routes, view_access::records_of(source), view_access::records_of(target),
              from.size());
  state_->steps.run(source, target, options);
  clear_unused_lanes(to, options.stream);
}

void plan::check(const dynamic_view& from, const dynamic_view& to,
                 const convert_options& options) const {
  const detail::routing& routes = state_->steps.routes();
  detail::check_planned(routes.from, state_->from_shown, from, "source");
  detail::check_planned(routes.to, state_->to_shown, to, "destination");
  state_->steps.check(view_access::stored(from), to.device(), options);
}

void convert(const dynamic_view& from, const dynamic_view& to, const convert_options& options) {
  plan(from, to).run(from, to, options);
}

void convert(const dynamic_view& from, const dynamic_view& to, const field_map& map,
             const convert_options& options) {
  plan(from, to, map).run(from, to, options);
}

}  // namespace interlane
