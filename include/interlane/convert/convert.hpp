#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "interlane/device/cuda.hpp"
#include "interlane/layout/layout.hpp"
#include "interlane/record/schema.hpp"
#include "interlane/view/dynamic_view.hpp"

namespace interlane {

namespace detail {
class plan_state;
}

/// Options of convert(), and of the algorithms that move records.
struct convert_options {
  /// The most CPU threads to use, the caller's included. With 0 the size of the data decides.
  unsigned threads = 0;
  /// The stream that orders any work on the GPU.
  cuda_stream stream = nullptr;
  /// Whether the destination stays as it was if a value does not fit. That takes a pass over the
  /// source first, which a new destination can do without.
  bool keeps_destination = true;
  /// If the call converts one batch of many, the records in all. A CPU then treats the batch as
  /// the large output that it is a part of, and writes it past the cache.
  std::size_t whole_count = 0;
};

/// A conversion worked out once, to run on any records of the same schemas and layouts, of any
/// count and on any device. Immutable, cheap to copy, and safe to run from several threads at once.
class plan {
 public:
  plan(const schema& record, const layout& from, const layout& to);
  plan(const schema& from_record, const layout& from, const schema& to_record, const layout& to,
       const field_map& map = {});

  /// For views arranged like these two. The plan keeps neither their addresses nor their count.
  plan(const dynamic_view& from, const dynamic_view& to, const field_map& map = {});

  // There is no move, so that every plan can run.
  plan(const plan&) = default;
  plan& operator=(const plan&) = default;

  /// A sentence for each field whose unit the destination has no place for.
  std::span<const std::string> notes() const noexcept;

  /// Whether run() takes views that are arranged like these two.
  bool fits(const dynamic_view& from, const dynamic_view& to) const noexcept;

  /// An estimate of the memory that it holds, for a cache of plans.
  std::size_t size_bytes() const noexcept;

  /// As convert(). Between device or pinned buffers it only launches kernels, so a CUDA graph can
  /// capture it, and the graph may outlive the plan.
  void run(const dynamic_view& from, const dynamic_view& to,
           const convert_options& options = {}) const;

  /// Throws the value_error that run() would, and writes nothing. A caller that converts in several
  /// parts can so check them all first.
  void check(const dynamic_view& from, const dynamic_view& to,
             const convert_options& options = {}) const;

 private:
  std::shared_ptr<const detail::plan_state> state_;
};

/// Fills every field of `to` from the field of `from` with the same name, shape and type, bit for
/// bit. Only the byte order may differ, unless a view's selection changes values.
///
/// Work on the GPU is ordered on `options.stream`. On return it has finished with host memory,
/// unless that is pinned or managed and the options name a stream. A missing or differently typed
/// field, unequal counts or overlapping buffers throw argument_error before anything is written,
/// and a value that does not fit throws value_error. A call that must check values waits for its
/// stream, and so cannot be captured in a graph. The latest plans are kept until release_memory().
void convert(const dynamic_view& from, const dynamic_view& to, const convert_options& options = {});

/// The same, with the fields in `map` matched as it says and the others by name. The options have
/// no default, since GCC 12 would then find `{.threads = 1}` ambiguous.
void convert(const dynamic_view& from, const dynamic_view& to, const field_map& map,
             const convert_options& options);

/// Fills `to` from several views, one after another, each as by convert(). They may differ in their
/// layouts and devices.
void concat(std::span<const dynamic_view> parts, const dynamic_view& to,
            const convert_options& options = {});

/// Whether two views could share a byte. It compares the ranges that their fields span, so it is
/// also true of two fields of the same structs.
bool may_overlap(const dynamic_view& a, const dynamic_view& b);

}  // namespace interlane
