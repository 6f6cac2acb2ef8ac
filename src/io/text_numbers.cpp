#include "io/text_numbers.hpp"

#include <algorithm>
#include <charconv>

#include "io/text.hpp"

namespace interlane::detail {
namespace {

/// Microsoft's printf wrote `1.#INF` as if it were digits: `%f` gives `1.#INF00`, and `%e` gives
/// `1.#INF00e+000`. With too few digits infinity and NaN look alike (`1.#J`), and are not read.
std::string_view standard_name(std::string_view after_mark) {
  std::string name = lower_case(after_mark);
  if (const std::size_t exponent = name.find("e+"); exponent != std::string::npos)
    name.erase(exponent, 2);
  name.erase(name.find_last_not_of('0') + 1);
  if (name == "inf") return "inf";
  return name == "ind" || name == "qnan" || name == "snan" || name == "nan" ? "nan" : "";
}

/// The word as from_chars would have it.
std::string standard_spelling(std::string_view word) {
  std::string text(without_plus(word));
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  if (text.compare(sign, 3, "1.#") == 0)
    return text.substr(0, sign).append(standard_name(std::string_view(text).substr(sign + 3)));
  const std::size_t after = text.find_first_not_of("0123456789.", sign);
  if (after == std::string::npos) return text;
  if (text[after] == 'd' || text[after] == 'D') text[after] = 'e';
  // Fortran leaves out the letter of an exponent that has three digits.
  if ((text[after] == '+' || text[after] == '-') && text.size() == after + 4 &&
      text.find('.') < after) {
    text.insert(after, 1, 'e');
  }
  return text;
}

}  // namespace

template <class Real>
std::optional<parsed_real<Real>> parse_unusual_real(std::string_view word) {
  // It ends in a zero byte, which from_chars of libstdc++ 12 seeks after a long double's `nan`.
  const std::string text = standard_spelling(word);
  const char* const end = text.data() + text.size();
  Real value = 0;
  const auto [after, status] = std::from_chars(text.data(), end, value);
  if (status == std::errc::invalid_argument || after != end) return std::nullopt;
  if (status == std::errc()) return parsed_real<Real>{value};

  long double wide = 0;
  const bool fits_wide = std::from_chars(text.data(), end, wide).ec == std::errc();
  const bool tiny = fits_wide ? std::fabs(wide) < 1 : text.find('-', 1) != std::string::npos;
  value = tiny ? static_cast<Real>(std::fabs(wide)) : std::numeric_limits<Real>::infinity();
  return parsed_real<Real>{text.starts_with('-') ? -value : value, !tiny};
}

template std::optional<parsed_real<float>> parse_unusual_real(std::string_view);
template std::optional<parsed_real<double>> parse_unusual_real(std::string_view);
template std::optional<parsed_real<long double>> parse_unusual_real(std::string_view);

void oddities::tally::add(std::size_t more, std::size_t at, std::string_view text) {
  count += more;
  if (at >= place) return;
  place = at;
  written = text;
}

void oddities::add(oddity kind, std::size_t place, std::string_view written) {
  kinds_[static_cast<std::size_t>(kind)].add(1, place, written);
}

void oddities::merge(const oddities& other, std::size_t origin) {
  for (std::size_t k = 0; k < kinds_.size(); ++k) {
    const auto& [count, place, written] = other.kinds_[k];
    if (count > 0) kinds_[k].add(count, origin + place, written);
  }
}

void oddities::note(const input_file& file,
                    function_ref<std::size_t(std::size_t)> line_of_place) const {
  constexpr std::array<std::string_view, 4> remarks = {
      "is too large for its type, and is read as infinity",
      "has more digits than f64 keeps, and is rounded to the nearest",
      "is on the diagonal, where a skew-symmetric matrix has zeros, and is read as written",
      "is an imaginary part on the diagonal, where a hermitian matrix is real, and is read as "
      "written"};
  for (std::size_t k = 0; k < kinds_.size(); ++k) {
    const auto& [count, place, written] = kinds_[k];
    if (count == 0) continue;
    file.note(fmt::format("line {}: {} {}{}", line_of_place(place), excerpt(written), remarks[k],
                          count > 1 ? fmt::format(" ({} such numbers in all)", count) : ""));
  }
}

}  // namespace interlane::detail
