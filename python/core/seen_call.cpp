#include "seen_call.hpp"

#include <algorithm>
#include <bit>

#include "foreign_arrays.hpp"
#include "ndarrays.hpp"
#include "package.hpp"

namespace interlane::python {
namespace {

/// The places in a call's tuple.
namespace at {
constexpr std::size_t name = 0;
constexpr std::size_t sources = 1;
constexpr std::size_t out = 2;
constexpr std::size_t numbers = 3;
constexpr std::size_t layout = 4;
constexpr std::size_t device = 5;
constexpr std::size_t others = 6;
}  // namespace at

/// What comes next in a key. Whatever follows a tag has a size that the key tells.
enum class tag : char {
  none,
  text,
  integer,
  real,
  identity,
  pairs,
  ndarray,
  tensor,
  cupy,
  records
};

void operator+=(std::string& key, tag next) { key += static_cast<char>(next); }

constexpr int most_depth = 3;  // As in fields={"xy": ("x", "y")}.

/// As `float` and `np.float16` are. A class of the program's may change what it stands for.
bool is_static_type(PyObject* object) {
  return PyType_Check(object) &&
         (PyType_GetFlags(reinterpret_cast<PyTypeObject*>(object)) & Py_TPFLAGS_HEAPTYPE) == 0;
}

}  // namespace

seen_call::seen_call(const nb::tuple& call) {
  key.reserve(256);
  named.reserve(16);
  owners_.reserve(8);
  arrays.reserve(8);
  is_recognised_ = add_all(call);
}

void seen_call::lend_to(ordered_work& work) const {
  for (const nb::handle used : blocks_) work.use(used);
  for (const auto& [gpu, stream_of] : libraries_) {
    work.use_gpu(gpu);
    work.follow(nb::cast<std::uintptr_t>(nb::handle(stream_of)(gpu)));
  }
  for (const nb::handle tensor : written_tensors_) work.written_tensors.append(tensor);
}

bool seen_call::add_all(const nb::tuple& call) {
  add_identity(call[at::name]);
  if (!add_option(call[at::layout]) || !add_device(call[at::device])) return false;
  for (std::size_t i = at::others; i < call.size(); ++i) {
    const nb::handle option = call[i];
    selects_ |= !option.is_none();
    if (!add_option(option)) return false;
  }
  const nb::handle written = call[at::out];
  const nb::handle read = call[at::numbers];
  const bool names_field = PyUnicode_CheckExact(read.ptr());
  selects_ |= names_field;

  const auto given = nb::borrow<nb::tuple>(call[at::sources]);
  joins_ = given.size() > 1;
  add_number(static_cast<std::int64_t>(given.size()));
  for (const nb::handle data : given) {
    const std::optional<seen_operand> source = add_operand(data, false);
    if (!source) return false;
    sources.push_back(*source);
  }
  if (written.is_none()) {
    key += tag::none;
  } else {
    out = add_operand(written, true);
    if (!out) return false;
  }
  if (read.is_none()) return true;
  if (names_field) {
    numbers = sources.empty() ? out : sources[0];
    return numbers && add_text(read);
  }
  numbers = seen_operand{.first_array = arrays.size()};
  return add_array(read, false, *numbers);
}

void seen_call::add_number(std::int64_t number) {
  key.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void seen_call::add_identity(nb::handle object) {
  key += tag::identity;
  add_number(reinterpret_cast<std::intptr_t>(object.ptr()));
  if (named.empty() || !named.back().is(object)) named.push_back(object);
}

bool seen_call::add_text(nb::handle text) {
  Py_ssize_t size = 0;
  const char* bytes =
      PyUnicode_CheckExact(text.ptr()) ? PyUnicode_AsUTF8AndSize(text.ptr(), &size) : nullptr;
  if (bytes == nullptr) {
    PyErr_Clear();
    return false;
  }
  key += tag::text;
  add_number(size);
  key.append(bytes, size);
  return true;
}

bool seen_call::add_option(nb::handle value, int depth) {
  PyObject* const given = value.ptr();
  if (value.is_none()) {
    key += tag::none;
    return true;
  }
  if (PyUnicode_CheckExact(given)) return add_text(value);
  if (PyLong_CheckExact(given)) {
    int overflows = 0;
    key += tag::integer;
    add_number(PyLong_AsLongLongAndOverflow(given, &overflows));
    return overflows == 0;
  }
  if (PyFloat_CheckExact(given)) {
    key += tag::real;
    add_number(std::bit_cast<std::int64_t>(PyFloat_AsDouble(given)));
    return true;
  }
  if (PyBool_Check(given) || is_static_type(given) || is_dtype(value) ||
      has_type_of(package.constant_types, value)) {
    owners_.push_back(nb::borrow(value));
    add_identity(value);
    return true;
  }
  const bool is_dict = PyDict_CheckExact(given);
  if (depth == most_depth || !(is_dict || PyList_CheckExact(given) || PyTuple_CheckExact(given)))
    return false;
  add_identity(value.type());
  add_number(static_cast<std::int64_t>(nb::len(value)));
  bool is_known = true;
  if (is_dict) {
    for (const auto [first, second] : nb::borrow<nb::dict>(value))
      is_known = is_known && add_option(first, depth + 1) && add_option(second, depth + 1);
  } else {
    for (const nb::handle item : value) is_known = is_known && add_option(item, depth + 1);
  }
  return is_known;
}

bool seen_call::add_device(nb::handle value) {
  if (value.is_none()) return add_option(value);
  // PyTorch makes a new device object for each `tensor.device`.
  const bool is_constant = has_type_of(package.constant_types, value);
  const nb::object text = is_constant ? nb::str(value) : nb::borrow(value);
  if (!add_text(text)) return false;
  if (PyUnicode_CompareWithASCIIString(text.ptr(), "cuda") != 0) return true;
  const gil_released released;  // It may start CUDA.
  if (!cuda_available()) return false;
  add_number(current_gpu());
  return true;
}

std::optional<seen_operand> seen_call::add_operand(nb::handle data, bool is_written) {
  seen_operand made{.first_array = arrays.size()};
  bool is_known = true;
  if (data.type().is(package.records_type)) {
    is_known = add_records(data, is_written, made);
  } else if (PyDict_CheckExact(data.ptr())) {
    const auto columns = nb::borrow<nb::dict>(data);
    key += tag::pairs;
    add_number(static_cast<std::int64_t>(columns.size()));
    for (const auto [label, column] : columns) {
      if (!add_text(label) || !add_array(column, is_written, made)) return std::nullopt;
    }
    is_known = made.array_count == columns.size() && made.array_count > 0;
  } else {
    is_known = add_array(data, is_written, made);
  }
  return is_known ? std::optional(made) : std::nullopt;
}

bool seen_call::add_records(nb::handle records, bool is_written, seen_operand& operand) {
  static const nb::handle metadata = interned("metadata");
  static const nb::handle vocabularies = interned("vocabularies");
  const nb::object held = stored_without_lists(records);
  if (!held.is_valid()) return false;
  const stored_records& stored = *nb::inst_ptr<stored_records>(held);
  block& memory = stored.held();
  if (is_written && (memory.frozen || !stored.view.writable())) return false;
  // The package rewrites the note of a selection, and compares what parts say beside their values.
  if (selects_ &&
      PyMapping_HasKey(nb::getattr(records, metadata).ptr(), package.selection_key.ptr()) != 0)
    return false;
  if (joins_ &&
      nb::len(nb::getattr(records, vocabularies)) + nb::len(nb::getattr(records, metadata)) != 0)
    return false;

  owners_.push_back(held);
  blocks_.push_back(stored.memory);
  operand.stored = &stored;
  operand.count = stored.view.size();
  key += tag::records;
  add_identity(stored.record);
  add_identity(stored.arranged);
  add_number(memory.gpu);
  if (!selects_) {
    operand.lies = seen_operand::place::own_view;
  } else if (stored.is_whole) {
    add_number(static_cast<std::int64_t>(operand.count));  // It sets where the columns start.
    arrays.push_back({memory.data(), 0, static_cast<std::ptrdiff_t>(memory.size())});
    operand.array_count = 1;
  } else {
    add_number(-static_cast<std::int64_t>(stored.serial));
    operand.lies = seen_operand::place::fixed;
  }
  return true;
}

bool seen_call::add_array(nb::handle array, bool is_written, seen_operand& operand) {
  const std::optional<ndarray_parts> parts = bare_ndarray(array);
  if (!parts) return add_foreign_array(array, is_written, operand);
  if (is_written && !parts->is_writable) return false;
  owners_.push_back(nb::borrow(array));
  key += tag::ndarray;
  add_identity(parts->dtype);
  return add_axes(parts->data, static_cast<std::ptrdiff_t>(parts->item_size), parts->shape,
                  parts->strides, operand);
}

bool seen_call::add_foreign_array(nb::handle array, bool is_written, seen_operand& operand) {
  const std::optional<foreign_array> found = foreign_array_of(array, is_written);
  if (!found) return false;
  owners_.push_back(nb::borrow(array));
  owners_.push_back(found->dtype);
  if (is_written && found->is_tensor) written_tensors_.push_back(array);
  const std::pair library(found->gpu, found->stream_of.ptr());
  if (found->gpu != no_gpu && std::ranges::count(libraries_, library) == 0)
    libraries_.push_back(library);
  key += found->is_tensor ? tag::tensor : tag::cupy;
  add_identity(found->dtype);
  add_number(found->gpu);
  return add_axes(found->data, found->item_size, std::span(found->shape).first(found->axes),
                  std::span(found->strides).first(found->axes), operand);
}

bool seen_call::add_axes(std::byte* data, std::ptrdiff_t item_size,
                         std::span<const std::ptrdiff_t> shape,
                         std::span<const std::ptrdiff_t> strides, seen_operand& operand) {
  if (data == nullptr || shape.empty() || shape[0] == 0) return false;
  const auto count = static_cast<std::size_t>(shape[0]);
  if (operand.array_count++ > 0 && count != operand.count) return false;
  operand.count = count;
  seen_array made{data, 0, item_size};
  std::ptrdiff_t record_bytes = item_size;
  add_number(static_cast<std::int64_t>(shape.size()));
  key += static_cast<char>(count == 1);  // The stride of one record is ignored.
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis > 0) add_number(shape[axis]);
    if (axis > 0) record_bytes *= shape[axis];
    add_number(strides[axis]);
    (strides[axis] < 0 ? made.low : made.high) += (shape[axis] - 1) * strides[axis];
  }
  arrays.push_back(made);
  // Otherwise a view might join arrays that do not overlap, and a later call's lie apart.
  return count > 1 ? strides[0] != 0 : made.high - made.low == record_bytes;
}

}  // namespace interlane::python
