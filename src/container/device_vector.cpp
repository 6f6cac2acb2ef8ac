#include "interlane/container/device_vector.hpp"

#include "device/cuda.hpp"

namespace interlane::detail {

void fill_on_device(const dynamic_view& records, const void* value, cuda_stream stream) {
  const schema& record = records.schema();
  // A copy of its own is in ordinary memory, which CUDA has read when the call returns.
  const auto* bytes = static_cast<const std::byte*>(value);
  const std::vector<std::byte> kept(bytes, bytes + record.size());
  const std::shared_ptr<std::byte> one =
      allocate_on_stream(kept.size(), record.alignment(), stream);
  upload_bytes(one.get(), kept.data(), kept.size(), stream);

  std::vector<strided> repeated;
  repeated.reserve(record.fields().size());
  for (const field& member : record.fields()) repeated.emplace_back(one.get() + *member.offset, 0);
  convert(dynamic_view(record, repeated, records.size(), device::cuda), records,
          {.stream = stream});
}

}  // namespace interlane::detail
