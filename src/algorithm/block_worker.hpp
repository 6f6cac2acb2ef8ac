#pragma once

#include <cstddef>
#include <memory>

#include "algorithm/page_space.hpp"
#include "convert/routes.hpp"
#include "interlane/convert/convert.hpp"
#include "view/storage.hpp"

namespace interlane::detail {

/// What convert() will be given next, which a worker may fetch ahead.
struct next_step {
  records from = {};
  std::size_t count = 0;
};

/// The steps of one conversion in place, on CPU threads or on a CUDA stream.
class block_worker {
 public:
  virtual ~block_worker() = default;

  /// The largest bounce buffer and page that it works well with.
  virtual std::size_t best_bounce_bytes() const = 0;
  virtual std::size_t best_page_bytes() const = 0;

  /// Whether convert() may be given the same whole tiles on both sides.
  virtual bool needs_no_bounce_buffer() const = 0;

  virtual void convert(const records& from, const records& to, std::size_t count) const = 0;
  virtual void copy(std::byte* to, const std::byte* from, std::size_t bytes,
                    const next_step& next) const = 0;

  /// Copies the bounce buffer, which holds these tiles of each group, to their pages.
  virtual void write_pages(const page_space& space, std::size_t first_tile, std::size_t tiles,
                           const next_step& next) const = 0;
  virtual void move_pages(const page_space& space, const chain_list& chains) const = 0;
};

std::unique_ptr<const block_worker> make_cpu_worker(const routing& routes, std::size_t bytes,
                                                    const convert_options& options);
/// Throws device_error if CUDA cannot be used.
std::unique_ptr<const block_worker> make_cuda_worker(const routing& routes,
                                                     const convert_options& options);

}  // namespace interlane::detail
