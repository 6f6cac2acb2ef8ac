#pragma once

// Ordinary host memory reaches the GPU in chunks. Each of several threads has a stream and two
// pairs of buffers, so it fills one chunk while the one before travels and is converted:
//
//   host records  --CPU-->  pinned chunk  --DMA-->  device chunk  --kernel-->  device records
//
// A download runs the other way. The chunks keep the host's layout where they can, so that the CPU,
// which is the slower party, does a plain copy and the GPU changes the layout. Otherwise they are
// those of a staging (convert/staging.hpp), and the CPU changes any values in the pinned chunk.

#include <cstddef>
#include <optional>

#include "convert/cpu/engine.hpp"
#include "convert/cuda/engine.hpp"
#include "convert/staging.hpp"
#include "interlane/convert/convert.hpp"

namespace interlane::detail::cuda {

struct channel;

enum class direction { upload, download };

class transfer {
 public:
  transfer(const routing& routes, direction way);

  void run(const records& from, const records& to, std::size_t count,
           const convert_options& options) const;

 private:
  struct call;
  void upload(call& work, channel& own) const;
  void download(call& work, channel& own) const;

  direction way_;
  bool changes_values_;
  std::optional<staging> steps_;  ///< Nothing if the chunks keep the host's layout.
  shared_geometry chunk_shape_;
  std::size_t chunk_record_bytes_ = 0;
  cpu::engine on_host_;
  engine on_device_;
};

}  // namespace interlane::detail::cuda
