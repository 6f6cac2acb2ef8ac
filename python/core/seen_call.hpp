#pragma once

// Recognises the common arguments of a call without running Python code. Two calls with one key
// differ only in where their arrays lie, and in how many records those have.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "stored.hpp"
#include "work.hpp"

namespace interlane::python {

struct seen_array {
  std::byte* data;
  /// Its bytes lie from `data + low` up to `data + high`.
  std::ptrdiff_t low;
  std::ptrdiff_t high;
};

/// The data, the destination or the numbers of a call: an array, a dict of arrays, or Records.
struct seen_operand {
  enum class place : std::uint8_t {
    in_arrays,  ///< Its view moves with its arrays. Whole Records with a selection are one array.
    own_view,   ///< Records as they are.
    fixed,      ///< A selection from a slice or a mapped file, which the key names.
  };

  place lies = place::in_arrays;
  std::size_t count = 0;
  std::size_t first_array = 0;
  std::size_t array_count = 0;
  const stored_records* stored = nullptr;
};

class seen_call {
 public:
  /// `call` is the package's tuple (name, sources, out, numbers, layout, device, the others). If
  /// any of the others is not None, the call may select.
  explicit seen_call(const nb::tuple& call);

  /// If not, nothing else may be used.
  bool is_recognised() const { return is_recognised_; }

  /// Has `work` hold the operands, and follow their streams.
  void lend_to(ordered_work& work) const;

  std::string key;
  /// The objects whose addresses are in the key, which is theirs only while they live.
  std::vector<nb::handle> named;
  std::vector<seen_array> arrays;
  std::vector<seen_operand> sources;
  std::optional<seen_operand> out;
  /// For the name of a field, the operand that has it.
  std::optional<seen_operand> numbers;

 private:
  bool add_all(const nb::tuple& call);
  bool add_option(nb::handle value, int depth = 0);
  bool add_device(nb::handle value);
  bool add_text(nb::handle text);
  void add_identity(nb::handle object);
  void add_number(std::int64_t number);

  std::optional<seen_operand> add_operand(nb::handle data, bool is_written);
  bool add_records(nb::handle records, bool is_written, seen_operand& operand);
  bool add_array(nb::handle array, bool is_written, seen_operand& operand);
  bool add_foreign_array(nb::handle array, bool is_written, seen_operand& operand);
  bool add_axes(std::byte* data, std::ptrdiff_t item_size, std::span<const std::ptrdiff_t> shape,
                std::span<const std::ptrdiff_t> strides, seen_operand& operand);

  bool selects_ = false;
  bool joins_ = false;
  std::vector<nb::object> owners_;
  std::vector<nb::handle> blocks_;
  std::vector<nb::handle> written_tensors_;
  /// Each GPU, with a function that gives the stream of a library that has an array there.
  std::vector<std::pair<int, PyObject*>> libraries_;
  bool is_recognised_;
};

}  // namespace interlane::python
