// Arrow's capsules. Each releases its struct unless a consumer has taken it.

#include "interlane/arrow/arrow.hpp"

#include <memory>
#include <string_view>
#include <utility>

#include "interlane/device/gpu_scope.hpp"
#include "memory.hpp"

namespace interlane::python {
namespace {

constexpr const char* capsule_name(const ArrowSchema* /*kind*/) { return "arrow_schema"; }
constexpr const char* capsule_name(const ArrowArray* /*kind*/) { return "arrow_array"; }
constexpr const char* capsule_name(const ArrowArrayStream* /*kind*/) {
  return "arrow_array_stream";
}

template <class Struct>
Struct* struct_in(nb::handle capsule) {
  Struct* held = nullptr;
  held = static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), capsule_name(held)));
  if (held == nullptr) throw nb::python_error();
  return held;
}

template <class Struct>
nb::capsule empty_capsule() {
  auto* held = new Struct{};
  return {held, capsule_name(held), [](void* kept) noexcept {
            const std::unique_ptr<Struct> owned(static_cast<Struct*>(kept));
            if (owned->release != nullptr) owned->release(owned.get());
          }};
}

/// The names of the columns, or None for an array that has none, and all of the metadata.
nb::tuple describe_arrow(const nb::tuple& capsules) {
  arrow_handle<ArrowSchema> fetched;
  const ArrowSchema* type =
      capsules.size() == 1 ? fetched.get() : struct_in<ArrowSchema>(capsules[0]);
  if (capsules.size() == 1) {
    auto* stream = struct_in<ArrowArrayStream>(capsules[0]);
    const gil_released released;
    if (stream->release != nullptr) stream->get_schema(stream, fetched.get());
  }
  // from_arrow() says what is wrong with a type that cannot be read.
  const bool is_table = type->release != nullptr && type->format != nullptr &&
                        std::string_view(type->format) == "+s" && type->children != nullptr;
  if (!is_table) return nb::make_tuple(nb::none(), nb::dict());
  std::vector<std::string> names;
  for (const ArrowSchema* child : std::span(type->children, type->n_children))
    names.emplace_back(child != nullptr && child->name != nullptr ? child->name : "");
  return nb::make_tuple(names, arrow_metadata(type));
}

/// Throws what reading the stream and selecting from it would, as far as its type tells.
void check_selection(ArrowArrayStream* stream, arrow_options options) {
  arrow_handle<ArrowSchema> type;
  if (stream->release == nullptr || stream->get_schema(stream, type.get()) != 0) return;
  ArrowArray no_rows = {};
  no_rows.release = [](ArrowArray* self) { self->release = nullptr; };
  options.applies_fields = true;
  from_arrow(type.get(), &no_rows, options);
}

/// From a stream, or from a type and an array. The producer's threads may need the GIL.
/// The caller applies `fields`, since it keeps what they resolve to from call to call. A stream
/// that can be read only `once` is left unread if they are refused.
table_view read_arrow(const nb::tuple& capsules, const selection* fields, std::string column,
                      bool once) {
  const arrow_options options{.fields = fields == nullptr ? selection() : *fields,
                              .column = std::move(column),
                              .applies_fields = fields == nullptr};
  if (capsules.size() == 1) {
    auto* stream = struct_in<ArrowArrayStream>(capsules[0]);
    const gil_released released;
    if (once && fields != nullptr) check_selection(stream, options);
    return from_arrow(stream, options);
  }
  const auto* type = struct_in<ArrowSchema>(capsules[0]);
  auto* array = struct_in<ArrowArray>(capsules[1]);
  const gil_released released;
  return from_arrow(type, array, options);
}

/// For each list of all batches: its name, whether its offsets had 4 bytes, its item, its offsets
/// and its values.
nb::list join_lists(table_view rows) {
  nb::list lists;
  if (rows.batches[0].lists.empty()) return lists;
  for (csr_view& batch : rows.batches) batch.records.reset();
  table joined = [&] {
    const discardable released;
    return to_table(rows, "aos");
  }();
  for (list_field& list : joined.lists) {
    const bool was_short = rows.batches[0].lists[lists.size()].offsets.schema().size() == 4;
    const schema item = list.values.schema();
    lists.append(nb::make_tuple(list.name, was_short, item, adopt(std::move(list.offsets), no_gpu),
                                adopt(std::move(list.values), no_gpu)));
  }
  return lists;
}

nb::tuple null_masks(const table_view& rows) {
  nb::list pairs;
  for (const auto& [part, mask] : rows.null_masks) pairs.append(nb::make_tuple(part, mask));
  return nb::tuple(pairs);
}

/// Each is a list of strings or of bytes, or else a schema and a block of values.
nb::dict vocabularies(const table_view& rows) {
  nb::dict made;
  for (const auto& [name, words] : rows.vocabularies) {
    nb::list strings;
    for (const std::string& word : words.strings)
      strings.append(words.is_binary ? nb::bytes(word.data(), word.size()) : nb::cast(word));
    made[nb::cast(name)] =
        words.values
            ? nb::object(nb::make_tuple(words.values->schema(), adopt(*words.values, no_gpu)))
            : nb::object(strings);
  }
  return made;
}

/// A consumer may let go on any thread, and after the interpreter has ended.
std::shared_ptr<PyObject> hold(nb::handle owner) {
  return {owner.inc_ref().ptr(), [](PyObject* held) {
            if (!nb::is_alive() || !Py_IsInitialized()) return;
            const gil_held acquired;
            Py_DECREF(held);
          }};
}

/// A capsule for each struct. With an `owner`, Arrow shares the memory.
template <class... Structs>
nb::tuple write_arrow(table_view rows, nb::handle owner, const work& call) {
  if (!owner.is_none()) rows.owner = hold(owner);
  const auto fill = [&](const auto&... capsules) {
    const std::tuple structs(struct_in<Structs>(capsules)...);
    {
      const discardable released;
      const gpu_scope scope(call.gpu);
      to_arrow(rows, std::get<Structs*>(structs)..., call.options());
    }
    return nb::make_tuple(capsules...);
  };
  return fill(empty_capsule<Structs>()...);
}

}  // namespace

void bind_arrow(nb::module_& module) {
  module.def("describe_arrow", describe_arrow);
  module.def("read_arrow", read_arrow, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("is_unread", [](nb::handle stream) {
    return struct_in<ArrowArrayStream>(stream)->release != nullptr;
  });
  module.def("null_masks", null_masks);
  module.def("vocabularies", vocabularies);
  module.def("join_lists", join_lists);
  module.def("write_arrow_array", write_arrow<ArrowSchema, ArrowArray>, nb::arg(), nb::arg().none(),
             nb::arg());
  module.def("write_arrow_stream", write_arrow<ArrowArrayStream>, nb::arg(), nb::arg().none(),
             nb::arg());
}

}  // namespace interlane::python
