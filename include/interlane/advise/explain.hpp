#pragma once

// What one warp of 32 lanes does to an NVIDIA GPU's memory. It needs no GPU.

#include <cstddef>
#include <memory>
#include <string>

#include "interlane/layout/layout.hpp"
#include "interlane/record/schema.hpp"
#include "interlane/record/selection.hpp"

namespace interlane {

namespace detail {
struct picture_state;
}

/// Sums over the load instructions of one warp, as Nsight Compute counts them.
struct warp_cost {
  std::size_t requests = 0;          ///< The instructions.
  std::size_t global_sectors = 0;    ///< Of 32 bytes, asked of global memory.
  std::size_t distinct_sectors = 0;  ///< The same without repeats, which a cache can serve.
  std::size_t used_bytes = 0;        ///< Those of `global_sectors` that some lane wants.
  std::size_t shared_passes = 0;     ///< If the same addresses are in shared memory.
  std::size_t shared_conflicts = 0;  ///< The passes that are due to bank conflicts.

  /// `used_bytes` as a share of the bytes of `global_sectors`.
  double used_share() const noexcept;

  friend bool operator==(const warp_cost&, const warp_cost&) = default;
};

/// Lane `l` loads `size` bytes at `offset + l * stride`, from memory that is aligned to 128 bytes.
struct strided_load {
  std::size_t size = 4;
  std::size_t stride = 4;
  std::size_t offset = 0;
};

/// A load that is wider than 16 bytes or misaligned becomes several narrower requests.
warp_cost explain(const strided_load& load);

/// Lane `l` loads these fields of record `l`, leaf by leaf, or all of them if none is named. Throws
/// argument_error for an unknown field, or a record of more than max_leaves leaves.
warp_cost explain(const schema& record, const layout& rule, const selection& fields = {});

/// What explain() counts, drawn: the bytes of each sector that the lanes load, and the words that
/// they ask of each bank. Immutable, and cheap to copy.
class warp_picture {
 public:
  explicit warp_picture(const strided_load& load);
  warp_picture(const schema& record, const layout& rule, const selection& fields = {});

  // There is no move, so that no picture is ever empty.
  warp_picture(const warp_picture&) = default;
  warp_picture& operator=(const warp_picture&) = default;

  const warp_cost& cost() const noexcept;

  /// What `interlane explain` prints, on request with a terminal's colours.
  std::string text(bool coloured = false) const;

  /// One page, which runs no script and fetches nothing.
  std::string html() const;

 private:
  std::shared_ptr<const detail::picture_state> state_;
};

}  // namespace interlane
