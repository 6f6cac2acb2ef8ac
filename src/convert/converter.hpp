#pragma once

#include <memory>

#include "base/lazy.hpp"
#include "convert/cpu/changer.hpp"
#include "convert/cpu/engine.hpp"
#include "convert/cuda/backend.hpp"
#include "convert/routes.hpp"

namespace interlane::detail {

/// Follows routes between two views, on whichever processors can reach them. The views are the
/// stored ones, and are not checked against the routes. Each engine is built on its first use.
class converter {
 public:
  explicit converter(routing routes) : routes_(std::move(routes)) {}

  const routing& routes() const { return routes_; }

  /// Throws value_error if a value does not fit. `options.keeps_destination` applies.
  void run(const dynamic_view& from, const dynamic_view& to, const convert_options& options) const;
  /// Throws the same error, and writes nothing.
  void check(const dynamic_view& from, device target, const convert_options& options) const;

  /// These two return whether all values fit. try_run() may write `to` though they do not. With
  /// `is_known_to_fit`, it does not wait for the GPU to say so.
  bool try_run(const dynamic_view& from, const dynamic_view& to, const convert_options& options,
               bool is_known_to_fit = false) const;
  bool fits(const dynamic_view& from, const convert_options& options) const;

  /// For routes that change no value.
  const cpu::engine& host_engine() const;

 private:
  /// For just the routes that are checked, into plain columns that need not exist.
  const converter& checker() const;
  const cpu::changer& changer() const;
  const cuda::backend& backend() const;
  [[noreturn]] void refuse_misfit(const dynamic_view& from, const convert_options& options) const;

  routing routes_;
  lazy<cpu::engine> on_host_;
  lazy<cpu::changer> changing_on_host_;
  lazy<std::unique_ptr<const cuda::backend>> with_gpu_;
  lazy<converter> checker_;
};

}  // namespace interlane::detail
