#include "arrow/nodes.hpp"

#include <algorithm>
#include <cerrno>

#include "base/fail.hpp"
#include "device/host_memory.hpp"
#include "interlane/arrow/arrow.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {
namespace {

/// What one struct points into. A consumer may move a child out and release it after its parent, so
/// no child depends on its parent's.
template <class Struct>
struct struct_contents {
  std::vector<arrow_handle<Struct>> children;
  std::vector<Struct*> child_pointers;
  std::string format;
  std::string name;
  std::string metadata;
  std::vector<arrow_buffer> buffers;
  std::vector<const void*> buffer_pointers;

  static arrow_handle<Struct> finish(std::unique_ptr<struct_contents> contents, Struct made) {
    for (arrow_handle<Struct>& child : contents->children)
      contents->child_pointers.push_back(child.get());
    made.n_children = std::ssize(contents->children);
    made.children = contents->child_pointers.data();
    made.private_data = contents.release();
    made.release = [](Struct* self) {
      delete static_cast<struct_contents*>(self->private_data);
      self->release = nullptr;
    };
    return arrow_handle<Struct>(&made);
  }
};

arrow_handle<ArrowSchema> schema_struct(const arrow_node& node) {
  auto contents = std::make_unique<struct_contents<ArrowSchema>>();
  for (const arrow_node& child : node.children) contents->children.push_back(schema_struct(child));
  contents->format = node.format;
  contents->name = node.name;
  contents->metadata = encode_metadata(node.metadata);
  ArrowSchema made = {};
  made.format = contents->format.c_str();
  made.name = contents->name.c_str();
  made.metadata = node.metadata.empty() ? nullptr : contents->metadata.data();
  made.flags = ARROW_FLAG_NULLABLE;  // As Arrow's own columns are, so that the types compare equal.
  return struct_contents<ArrowSchema>::finish(std::move(contents), made);
}

/// Takes the node's buffers, and leaves its type.
arrow_handle<ArrowArray> array_struct(arrow_node& node) {
  auto contents = std::make_unique<struct_contents<ArrowArray>>();
  for (arrow_node& child : node.children) contents->children.push_back(array_struct(child));
  contents->buffers = std::move(node.buffers);
  for (const arrow_buffer& held : contents->buffers)
    contents->buffer_pointers.push_back(held.get());
  ArrowArray made = {};
  made.length = static_cast<std::int64_t>(node.length);
  made.null_count = static_cast<std::int64_t>(node.null_count);
  made.n_buffers = std::ssize(contents->buffers);
  made.buffers = contents->buffer_pointers.data();
  return struct_contents<ArrowArray>::finish(std::move(contents), made);
}

template <class Struct>
void move_struct(arrow_handle<Struct> from, Struct* to) {
  *to = std::exchange(*from.get(), {});
}

struct stream_contents {
  arrow_node type;
  std::vector<arrow_handle<ArrowArray>> batches = {};
  std::size_t next = 0;

  static stream_contents& of(ArrowArrayStream* stream) {
    return *static_cast<stream_contents*>(stream->private_data);
  }
};

}  // namespace

std::shared_ptr<std::byte> allocate_buffer(std::size_t count, std::size_t size) {
  return allocate_host(std::max<std::size_t>(checked_multiply(count, size), 1), 64);
}

arrow_node fixed_list_of(arrow_node items, std::size_t size) {
  arrow_node list{fmt::format("+w:{}", size), items.length / size};
  list.children.push_back(std::move(items));
  return list;
}

arrow_buffer offsets_buffer(const std::vector<std::int64_t>& offsets, bool is_short) {
  const auto from_zero = [&]<class Offset>(Offset /*type*/) {
    auto buffer = allocate_buffer(offsets.size(), sizeof(Offset));
    std::ranges::transform(
        offsets, reinterpret_cast<Offset*>(buffer.get()),
        [first = offsets[0]](auto at) { return static_cast<Offset>(at - first); });
    return buffer;
  };
  return is_short ? from_zero(std::int32_t{}) : from_zero(std::int64_t{});
}

bool have_same_type(const arrow_node& a, const arrow_node& b) {
  return a.format == b.format && a.name == b.name && a.metadata == b.metadata &&
         std::ranges::equal(a.children, b.children, have_same_type);
}

void write_batch(arrow_node batch, ArrowSchema* type, ArrowArray* array) {
  arrow_handle<ArrowSchema> described = schema_struct(batch);
  move_struct(array_struct(batch), array);
  move_struct(std::move(described), type);
}

void write_stream(std::vector<arrow_node> batches, ArrowArrayStream* stream) {
  std::vector<arrow_handle<ArrowArray>> arrays;
  arrays.reserve(batches.size());
  for (arrow_node& batch : batches) arrays.push_back(array_struct(batch));
  stream->private_data = new stream_contents{std::move(batches[0]), std::move(arrays)};
  stream->get_schema = [](ArrowArrayStream* self, ArrowSchema* out) {
    try {
      move_struct(schema_struct(stream_contents::of(self).type), out);
      return 0;
    } catch (const std::exception&) {
      return ENOMEM;
    }
  };
  stream->get_next = [](ArrowArrayStream* self, ArrowArray* out) {
    stream_contents& contents = stream_contents::of(self);
    *out = {};
    if (contents.next < contents.batches.size())
      move_struct(std::move(contents.batches[contents.next++]), out);
    return 0;
  };
  stream->get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; };
  stream->release = [](ArrowArrayStream* self) {
    delete &stream_contents::of(self);
    self->release = nullptr;
  };
}

}  // namespace interlane::detail
