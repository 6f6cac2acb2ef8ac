#pragma once

// The GPU as the rest of the library needs it, free of CUDA's headers. A build without CUDA has
// these functions too, and they throw device_error.

#include <cstddef>
#include <memory>

#include "base/byte_box.hpp"
#include "interlane/device/cuda_memory.hpp"
#include "interlane/device/gpu_scope.hpp"
#include "interlane/device/streams.hpp"

namespace interlane::detail {

enum class memory_kind { ordinary, pinned, managed, gpu };

struct memory_place {
  memory_kind kind;
  int gpu;  ///< The one that was current when it was allocated.

  /// Whether the host could touch it while a kernel does.
  bool is_shared() const { return kind == memory_kind::pinned || kind == memory_kind::managed; }
};

/// Unlike the runtime's cudaPointerGetAttributes(), it makes no context on the current GPU.
memory_place locate_memory(const void* address);

/// A number that no other block from cudaMalloc() or cudaMallocHost() ever has. After
/// cudaDeviceReset() has freed the block, the address has another one, or 0.
unsigned long long allocation_id(const void* address) noexcept;

struct view_place {
  int gpu = any_gpu;       ///< Unless some of it is a GPU's own memory.
  bool is_shared = false;  ///< Whether some of it is pinned or managed.
};

/// Throws argument_error, with the view's `name`, unless it lies where it says, and on one GPU.
/// While a graph captures `stream`, CUDA does not know the graph's own memory, so that passes too.
view_place locate_records(const dynamic_view& view, const char* name, cuda_stream stream = nullptr);

/// Device memory, already zero when this returns.
std::shared_ptr<std::byte> allocate_cuda(std::size_t bytes, std::size_t alignment);

std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes);

void clear_on_gpu(const byte_box& box, cuda_stream stream);

/// From ordinary memory, which is free again on return. A graph can capture it, if the bytes are
/// few.
void upload_bytes(std::byte* to, const void* from, std::size_t bytes, cuda_stream stream);

/// Between host and device memory in any pairing, after the work on `stream`. Waits for the copy.
void copy_and_wait(void* to, const void* from, std::size_t bytes, cuda_stream stream);

std::size_t cuda_warp_size();

bool is_being_captured(cuda_stream stream);

/// Whether the caller gave this stream, and the running call did not take it from a container.
bool is_named(cuda_stream stream);

/// Ends a call that has queued work on pinned or managed memory. A caller who named no stream may
/// use that memory at once, as after cudaMemcpy, so this waits, unless a graph is being captured.
void finish_with_shared_memory(cuda_stream stream);

}  // namespace interlane::detail
