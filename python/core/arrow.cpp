// Arrow's capsules, to and from trees of tuples. The package knows what the formats mean.
//
//   type:   (format, name, whether it has a dictionary, [type of each child], metadata)
//   values: (length, offset, null count, [address of each buffer], [values of each child])

#include "arrow.hpp"

#include <cstring>
#include <memory>
#include <utility>

#include "base/fail.hpp"
#include "binding.hpp"
#include "record/rules.hpp"

namespace interlane::python {
namespace {

template <class Struct>
struct arrow_releaser {
  void operator()(Struct* held) const noexcept {
    if (held->release) held->release(held);
    delete held;
  }
};

template <class Struct>
using arrow_owner = std::unique_ptr<Struct, arrow_releaser<Struct>>;

template <class Struct>
nb::capsule capsule_of(arrow_owner<Struct> held, const char* name) {
  return {held.release(), name,
          [](void* kept) noexcept { arrow_releaser<Struct>()(static_cast<Struct*>(kept)); }};
}

/// Moves the struct out of a producer's capsule.
template <class Struct>
arrow_owner<Struct> take_from(nb::handle capsule, const char* name) {
  auto* given = static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (given == nullptr) throw nb::python_error();
  if (given->release == nullptr) detail::fail("this {} capsule has been used already", name);
  arrow_owner<Struct> taken(new Struct(*given));
  given->release = nullptr;
  return taken;
}

void check_arrow_depth(std::size_t depth) {
  if (depth > 2 * detail::max_nesting)
    detail::fail("records nest at most {} deep", detail::max_nesting);
}

/// A count, then each key and each value after its length.
std::map<std::string, std::string> arrow_metadata(const char* at) {
  const auto number = [&] {
    std::int32_t value = 0;
    std::memcpy(&value, std::exchange(at, at + sizeof value), sizeof value);
    return value;
  };
  const auto text = [&] {
    const std::int32_t length = number();
    return std::string(std::exchange(at, at + length), length);
  };
  std::map<std::string, std::string> entries;
  for (std::int32_t left = at ? number() : 0; left > 0; --left) {
    const std::string key = text();
    entries[key] = text();
  }
  return entries;
}

std::string encode_arrow_metadata(const std::map<std::string, std::string>& entries) {
  std::string encoded;
  const auto number = [&](std::size_t size) {
    const auto value = static_cast<std::int32_t>(size);
    encoded.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  number(entries.size());
  for (const auto& [key, value] : entries) {
    number(key.size());
    encoded += key;
    number(value.size());
    encoded += value;
  }
  return encoded;
}

nb::tuple type_tree(const arrow_schema& type, std::size_t depth = 0) {
  check_arrow_depth(depth);
  nb::list children;
  for (std::int64_t i = 0; i < type.child_count; ++i)
    children.append(type_tree(*type.children[i], depth + 1));
  return nb::make_tuple(std::string(type.format), std::string(type.name ? type.name : ""),
                        type.dictionary != nullptr, children, arrow_metadata(type.metadata));
}

nb::tuple values_tree(const arrow_array& values, std::size_t depth = 0) {
  check_arrow_depth(depth);
  nb::list buffers;
  nb::list children;
  for (std::int64_t i = 0; i < values.buffer_count; ++i)
    buffers.append(reinterpret_cast<std::uintptr_t>(values.buffers[i]));
  for (std::int64_t i = 0; i < values.child_count; ++i)
    children.append(values_tree(*values.children[i], depth + 1));
  return nb::make_tuple(values.length, values.offset, values.null_count, buffers, children);
}

/// The values, and an object that keeps their buffers alive.
nb::tuple owned_batch(arrow_owner<arrow_array> values) {
  const nb::tuple tree = values_tree(*values);
  return nb::make_tuple(tree, capsule_of(std::move(values), "arrow_array"));
}

nb::tuple read_arrow_array(nb::handle type, nb::handle values) {
  nb::list batches;
  batches.append(owned_batch(take_from<arrow_array>(values, "arrow_array")));
  return nb::make_tuple(type_tree(*take_from<arrow_schema>(type, "arrow_schema")), batches);
}

nb::tuple read_arrow_stream(nb::handle capsule) {
  const auto stream = take_from<arrow_stream>(capsule, "arrow_array_stream");
  const auto fetch = [&]<class Struct>(int (*get)(arrow_stream*, Struct*)) {
    arrow_owner<Struct> fetched(new Struct{});
    // The producer's threads may need the GIL.
    const gil_released released;
    if (get(stream.get(), fetched.get()) != 0) {
      const char* cause = stream->get_last_error(stream.get());
      detail::fail("the Arrow stream failed: {}", cause ? cause : "it gives no reason");
    }
    return fetched;
  };
  const nb::tuple type = type_tree(*fetch(stream->get_schema));
  nb::list batches;
  for (auto next = fetch(stream->get_next); next->release; next = fetch(stream->get_next))
    batches.append(owned_batch(std::move(next)));
  return nb::make_tuple(type, batches);
}

/// What a struct of ours points into. A consumer may move any child out and release it later.
template <class Struct>
struct arrow_parts {
  std::vector<arrow_owner<Struct>> children;
  std::vector<Struct*> pointers;
  std::string format;
  std::string name;
  std::string metadata;
  std::vector<const void*> buffers;
  std::shared_ptr<PyObject> owner;

  void add(arrow_owner<Struct> child) {
    pointers.push_back(child.get());
    children.push_back(std::move(child));
  }

  static arrow_owner<Struct> finish(std::unique_ptr<arrow_parts> parts, Struct made) {
    made.child_count = std::ssize(parts->pointers);
    made.children = parts->pointers.data();
    made.release = [](Struct* self) {
      delete static_cast<arrow_parts*>(self->producer_data);
      self->release = nullptr;
    };
    arrow_owner<Struct> finished(new Struct(made));
    finished->producer_data = parts.release();
    return finished;
  }
};

arrow_owner<arrow_schema> build_type(nb::handle tree) {
  constexpr std::int64_t nullable =
      2;  // As Arrow's own columns are, so that the types compare equal.
  auto parts = std::make_unique<arrow_parts<arrow_schema>>();
  parts->format = nb::cast<std::string>(tree[0]);
  parts->name = nb::cast<std::string>(tree[1]);
  for (const nb::handle child : tree[3]) parts->add(build_type(child));
  arrow_schema made{};
  made.format = parts->format.c_str();
  made.name = parts->name.c_str();
  if (const auto entries = nb::cast<std::map<std::string, std::string>>(tree[4]);
      !entries.empty()) {
    parts->metadata = encode_arrow_metadata(entries);
    made.metadata = parts->metadata.data();
  }
  made.flags = nullable;
  return arrow_parts<arrow_schema>::finish(std::move(parts), made);
}

arrow_owner<arrow_array> build_values(nb::handle tree, const std::shared_ptr<PyObject>& owner) {
  auto parts = std::make_unique<arrow_parts<arrow_array>>();
  parts->owner = owner;
  for (const nb::handle address : tree[3])
    parts->buffers.push_back(reinterpret_cast<const void*>(nb::cast<std::uintptr_t>(address)));
  for (const nb::handle child : tree[4]) parts->add(build_values(child, owner));
  arrow_array made{};
  made.length = nb::cast<std::int64_t>(tree[0]);
  made.offset = nb::cast<std::int64_t>(tree[1]);
  made.null_count = nb::cast<std::int64_t>(tree[2]);
  made.buffer_count = std::ssize(parts->buffers);
  made.buffers = parts->buffers.data();
  return arrow_parts<arrow_array>::finish(std::move(parts), made);
}

/// A consumer may let go on any thread, and after the interpreter has ended.
std::shared_ptr<PyObject> hold(nb::handle owner) {
  return {owner.inc_ref().ptr(), [](PyObject* held) {
            if (!nb::is_alive() || !Py_IsInitialized()) return;
            const gil_held acquired;
            Py_DECREF(held);
          }};
}

nb::tuple write_arrow_array(nb::handle type, nb::handle values, nb::handle owner) {
  return nb::make_tuple(capsule_of(build_type(type), "arrow_schema"),
                        capsule_of(build_values(values, hold(owner)), "arrow_array"));
}

arrow_owner<arrow_schema> copy_of(const arrow_schema& type) {
  auto parts = std::make_unique<arrow_parts<arrow_schema>>();
  parts->format = type.format;
  parts->name = type.name;
  for (std::int64_t i = 0; i < type.child_count; ++i) parts->add(copy_of(*type.children[i]));
  arrow_schema made = type;
  made.format = parts->format.c_str();
  made.name = parts->name.c_str();
  if (type.metadata != nullptr) {
    parts->metadata = encode_arrow_metadata(arrow_metadata(type.metadata));
    made.metadata = parts->metadata.data();
  }
  return arrow_parts<arrow_schema>::finish(std::move(parts), made);
}

/// A stream of one batch.
nb::capsule write_arrow_stream(nb::handle type, nb::handle values, nb::handle owner) {
  struct batch {
    arrow_owner<arrow_schema> type;
    arrow_owner<arrow_array> values;

    static batch& of(arrow_stream* stream) { return *static_cast<batch*>(stream->producer_data); }
  };
  auto held = std::make_unique<batch>(batch{build_type(type), build_values(values, hold(owner))});
  arrow_owner<arrow_stream> stream(
      new arrow_stream{.get_schema =
                           [](arrow_stream* self, arrow_schema* out) noexcept {
                             *out = std::exchange(*copy_of(*batch::of(self).type), {});
                             return 0;
                           },
                       .get_next =
                           [](arrow_stream* self, arrow_array* out) {
                             *out = std::exchange(*batch::of(self).values, {});
                             return 0;
                           },
                       .get_last_error = [](arrow_stream*) -> const char* { return nullptr; },
                       .release =
                           [](arrow_stream* self) {
                             delete &batch::of(self);
                             self->release = nullptr;
                           },
                       .producer_data = held.release()});
  return capsule_of(std::move(stream), "arrow_array_stream");
}

}  // namespace

void bind_arrow(nb::module_& module) {
  module.def("read_arrow_array", read_arrow_array);
  module.def("read_arrow_stream", read_arrow_stream);
  module.def("write_arrow_array", write_arrow_array);
  module.def("write_arrow_stream", write_arrow_stream);
}

}  // namespace interlane::python
