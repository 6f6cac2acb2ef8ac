#pragma once

// What the text formats share about numbers: the rarer spellings, and the notes on them.

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "interlane/base/function_ref.hpp"
#include "io/input_file.hpp"

namespace interlane::detail {

template <class Real>
struct parsed_real {
  Real value;
  bool too_large = false;  ///< The text is a finite number, and `value` is infinite.
};

/// Reads a whole word as from_chars does, and also `+1`, Fortran's `1.5D+02` and `1.5-100`,
/// Microsoft's `1.#INF` and `-1.#IND`, and numbers that round to zero or infinity.
template <class Real>
std::optional<parsed_real<Real>> parse_unusual_real(std::string_view word);

/// Whether it is a NaN other than the two that text has, `nan` and `-nan`.
template <class Number>
bool has_payload(Number value) {
  if constexpr (std::is_floating_point_v<Number>) {
    using bits = std::conditional_t<sizeof value == 4, std::uint32_t, std::uint64_t>;
    constexpr auto plain = std::bit_cast<bits>(std::numeric_limits<Number>::quiet_NaN());
    return std::isnan(value) && std::bit_cast<bits>(value) << 1 != plain << 1;
  }
  return false;
}

/// What is read, but deserves a note.
enum class oddity { too_large, rounded_integer, skew_diagonal, hermitian_diagonal };

/// The count and the first of each kind. A place is any number that rises through the file.
class oddities {
 public:
  void add(oddity kind, std::size_t place, std::string_view written);

  /// Adds those of `other`, whose places count from `origin`.
  void merge(const oddities& other, std::size_t origin);

  /// Leaves the file one note for each kind that occurred.
  void note(const input_file& file, function_ref<std::size_t(std::size_t)> line_of_place) const;

 private:
  struct tally {
    std::size_t count = 0;
    std::size_t place = SIZE_MAX;
    std::string written;

    void add(std::size_t more, std::size_t at, std::string_view text);
  };

  std::array<tally, 4> kinds_;
};

}  // namespace interlane::detail
