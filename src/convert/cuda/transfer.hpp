#pragma once

// Ordinary host memory reaches the GPU in chunks. Each of several threads has a stream and two
// pairs of buffers, so it fills one chunk while the one before travels and is converted:
//
//   host records  --CPU-->  pinned chunk  --DMA-->  device chunk  --kernel-->  device records
//
// A download runs the other way. The chunks keep the host's layout where they can, so that the CPU,
// which is the slower party, does a plain copy and the GPU changes the layout. Otherwise they are
// those of a staging (convert/staging.hpp). Values are narrowed before they cross, and widened
// after. A short transfer is mostly latency, so its kernels reach the pinned chunks without the
// DMA, on the caller's own stream.

#include <cstddef>
#include <optional>
#include <variant>

#include "convert/cpu/changer.hpp"
#include "convert/cpu/engine.hpp"
#include "convert/cuda/changer.hpp"
#include "convert/staging.hpp"
#include "interlane/convert/convert.hpp"

namespace interlane::detail::cuda {

struct channel;

enum class direction { upload, download };

class transfer {
 public:
  transfer(const routing& routes, direction way);

  /// Returns false if a value that the CPU changes does not fit. The GPU tells that in `misfit`.
  bool run(const records& from, const records& to, std::size_t count,
           const convert_options& options, u32* misfit) const;

 private:
  struct call;
  void upload(call& work, channel& own) const;
  void download(call& work, channel& own) const;
  void move_on_host(call& work, const records& from, const records& to, std::size_t count) const;

  direction way_;
  std::optional<staging> steps_;  ///< Nothing if the chunks keep the host's layout.
  shared_geometry chunk_shape_;
  std::size_t chunk_record_bytes_ = 0;
  std::variant<cpu::engine, cpu::changer> on_host_;
  changer on_device_;
};

}  // namespace interlane::detail::cuda
