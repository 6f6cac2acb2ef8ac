#pragma once

// What the library sees of a plan, and the plans that it keeps from call to call.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/lazy.hpp"
#include "convert/converter.hpp"
#include "convert/staged_plan.hpp"
#include "view/storage.hpp"

namespace interlane::detail {

class plan_state {
 public:
  plan_state(const shared_geometry& from, const shared_geometry& to, matching matched);
  plan_state(const dynamic_view& from, const dynamic_view& to, matching matched);

  /// As in `plan`.
  bool fits(const dynamic_view& from, const dynamic_view& to) const noexcept;
  std::size_t size_bytes() const noexcept;
  void run(const dynamic_view& from, const dynamic_view& to, const convert_options& options) const;
  void check(const dynamic_view& from, const dynamic_view& to,
             const convert_options& options) const;

  /// The same for views that are known to fit.
  void run_fitting(const dynamic_view& from, const dynamic_view& to,
                   const convert_options& options) const;

  std::span<const std::string> notes() const { return notes_; }

  const converter& in_order() const { return steps_; }
  /// For a move by index. Between equal geometries its routes include the padding, since whole
  /// records move faster than their parts.
  const converter& by_index() const;
  /// The same by way of a chunk, with the changes of values on the way in or out.
  const staged_plan& through_chunk(changes_at where) const;

  /// The geometry in which algorithms keep a copy of the source. `make` is called once.
  const shared_geometry& rows(function_ref<shared_geometry()> make) const {
    return rows_.get(make);
  }

 private:
  void require_fit(const dynamic_view& from, const dynamic_view& to) const;

  converter steps_;
  std::vector<std::string> notes_;
  std::shared_ptr<const shown_record> from_shown_;
  std::shared_ptr<const shown_record> to_shown_;
  lazy<converter> by_index_;
  lazy<shared_geometry> rows_;
  lazy<staged_plan> changing_in_;
  lazy<staged_plan> changing_out_;
};

using shared_plan = std::shared_ptr<const plan_state>;

/// Matches the fields by name. Planning takes longer than converting a thousand records, so the
/// latest plans are kept, within a bound, until release_memory().
shared_plan kept_plan(const dynamic_view& from, const dynamic_view& to);

}  // namespace interlane::detail
