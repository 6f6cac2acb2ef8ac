// NumPy's type strings, to and from leaf types.

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>
#include <utility>

#include "base/fail.hpp"
#include "interlane/io/numpy_form.hpp"
#include "record/leaf_type.hpp"
#include "record/rules.hpp"

namespace interlane {
namespace detail {
namespace {

/// NumPy's letter for each meaning, in their order. A size in bytes follows it, or for `U` a count.
constexpr std::string_view npy_letters = "VSUcMmf";

bool is_npy_time_unit(std::string_view unit) {
  constexpr std::string_view units[] = {"Y",  "M",  "W",  "D",  "h",  "m", "s",
                                        "ms", "us", "ns", "ps", "fs", "as"};
  // A multiple may come first, as in `10ms`.
  const std::size_t digits = unit.find_first_not_of("0123456789");
  return digits < 10 && std::ranges::count(units, unit.substr(digits)) > 0;
}

/// Like `S12` and `M8[ns]`.
std::optional<leaf_type> parse_opaque_npy_type(std::string_view text) {
  // The long double of 32-bit x86 is none of ours, so it keeps only NumPy's name for it.
  if (text == "f12" || text == "c24") {
    leaf_type type = leaf_type::bytes(text == "f12" ? 12 : 24);
    type.labels[label::type] = text == "f12" ? "float96" : "complex192";
    return type;
  }
  const std::size_t letter = text.empty() ? text.npos : npy_letters.find(text[0]);
  if (letter == text.npos) return std::nullopt;
  std::size_t size = 0;
  const char* end = text.data() + text.size();
  const auto [after, status] = std::from_chars(text.data() + 1, end, size);
  if (status != std::errc()) return std::nullopt;
  const auto held = static_cast<meaning>(letter);
  if (held == meaning::unicode) size = std::min(size, max_record_bytes) * 4;
  if (size > max_record_bytes) fail("a record takes at most 16 MiB, and {} is more", excerpt(text));

  leaf_type type = leaf_type::of(held, size);
  const std::string_view rest(after, end);
  if (rest.empty()) return type;
  const std::string_view unit = rest.substr(1, rest.size() - 2);
  if (!is_time(type) || rest.front() != '[' || rest.back() != ']' || !is_npy_time_unit(unit))
    return std::nullopt;
  type.labels[label::unit] = unit;
  return type;
}

}  // namespace
}  // namespace detail

leaf_type parse_numpy_type(std::string_view text) {
  using namespace detail;
  const std::string_view name = text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0);
  if (name.starts_with('O')) {
    fail(
        "the array holds Python objects, which are pickled and have no fixed size; give them a "
        "type such as 'f8' or 'U16' with astype() and save it again");
  }
  const auto kind = scalar_named(name, &scalar_traits::numpy);
  std::optional<leaf_type> type = kind ? leaf_type::of(*kind) : parse_opaque_npy_type(name);
  if (!type) fail("the type {} is unknown", excerpt(text));
  if (text.starts_with('>')) type->order = std::endian::big;
  return *std::move(type);
}

std::string numpy_type(const leaf_type& type, std::string_view name) {
  using namespace detail;
  std::string word(traits_of(type.kind).numpy);
  if (type.kind == scalar::bytes) {
    word = fmt::format("{}{}", npy_letters[static_cast<std::size_t>(type.meaning)],
                       type.meaning == meaning::unicode ? type.size / 4 : type.size);
  }
  const std::string_view unit = is_time(type) ? type.label(label::unit) : "";
  if (word.empty() || (!unit.empty() && !is_npy_time_unit(unit))) {
    fail("NumPy has no type for field {}, which is {}", excerpt(name), to_string(type));
  }
  const char order = type.number_size() == 1 ? '|' : type.order == std::endian::big ? '>' : '<';
  return unit.empty() ? order + word : fmt::format("{}{}[{}]", order, word, unit);
}

}  // namespace interlane
