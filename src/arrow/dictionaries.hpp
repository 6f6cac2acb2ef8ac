#pragma once

// Each batch of a dictionary column may have another dictionary. Their values are numbered once, in
// the order in which they first appear, and each batch's indices are translated to these codes.

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "arrow/columns.hpp"
#include "arrow/slice.hpp"
#include "interlane/ragged/table.hpp"

namespace interlane::detail {

/// The code of a null, whether of an index or of the value that it points to.
inline constexpr std::int32_t no_code = -1;

class joined_dictionary {
 public:
  /// Whether this is the memory of the last batch's dictionary, which then need not be added again.
  bool is_current(const arrow_column& column, const ArrowArray& dictionary) const;

  /// Makes `values` the current dictionary. `leaves` is a C array of them, unless they are strings
  /// of varying length. Both must outlive this object.
  void add(const arrow_column& column, const ArrowArray& values, const std::byte* leaves);

  /// Writes the codes of indices into the current dictionary. Returns whether any is `no_code`.
  bool translate(const arrow_column& column, const arrow_slice& indices, std::int32_t* codes) const;

  vocabulary of(const arrow_column& column) const;

 private:
  std::vector<std::string_view> words_;  ///< The bytes of each code's value.
  std::unordered_map<std::string_view, std::int32_t> codes_;
  const ArrowArray* current_ = nullptr;
  std::vector<std::int32_t> code_of_index_;
};

}  // namespace interlane::detail
