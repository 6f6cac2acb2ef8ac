#include "record/change_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/names.hpp"
#include "record/number_bits.hpp"

namespace interlane::detail {
namespace {

std::optional<scalar> number_type_named(std::string_view name) {
  const std::optional<scalar> kind = scalar_named(name);
  return kind == scalar::bytes ? std::nullopt : kind;
}

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  return status == std::errc() && end == text.data() + text.size() ? std::optional(value)
                                                                   : std::nullopt;
}

template <class Number>
Number read_operand(scanner& in) {
  const std::optional<Number> value = parse_whole<Number>(in.unspaced(",()"));
  if (!value) in.fail(std::is_integral_v<Number> ? "expected a whole number" : "expected a number");
  return *value;
}

/// One number, or some in parentheses.
template <class Number>
std::vector<Number> read_operands(scanner& in) {
  if (!in.accept('(')) return {read_operand<Number>(in)};
  std::vector<Number> numbers;
  do {
    numbers.push_back(read_operand<Number>(in));
  } while (in.accept(',') && !in.next_is(')'));
  in.expect(')', "after the numbers");
  return numbers;
}

missing_value read_missing(scanner& in) {
  const std::string_view text = scanner(in).unspaced(",()");
  if (parse_whole<std::int64_t>(text)) return read_operand<std::int64_t>(in);
  if (parse_whole<std::uint64_t>(text)) return read_operand<std::uint64_t>(in);
  return read_operand<double>(in);
}

overflow read_overflow(scanner& in) {
  const std::string_view word = in.word();
  if (word != "clamp" && word != "error") in.fail("overflow is clamp or error");
  return word == "clamp" ? overflow::clamp : overflow::error;
}

/// Reads what a change and the defaults share. `read_other` takes any other option, or says no.
template <class Options, class ReadOther>
Options read_options(scanner& in, const char* known, const ReadOther& read_other) {
  Options made;
  in.expect(':', "before a type");
  if (!in.next_is('(')) made.type = number_type_named(in.word());
  if (!in.accept('(')) return made;
  std::set<std::string_view> seen;
  do {
    const std::string_view key = in.word();
    const scanner at_key = in;
    if (!seen.insert(key).second) in.fail("this option is given twice");
    const bool has_value = in.accept('=');
    if (key == "codes" && !has_value) {
      made.codes = true;
    } else if (key == "missing" && has_value) {
      made.missing = read_missing(in);
    } else if (key == "overflow" && has_value) {
      made.overflow = read_overflow(in);
    } else if (!read_other(made, key, has_value)) {
      at_key.fail(fmt::format("expected one of {}, missing=, overflow= and codes", known));
    }
    in.accept(',');
  } while (!in.next_is(')') && !in.at_end());
  in.expect(')', "after the options");
  return made;
}

template <class Number>
void print_operands(std::vector<std::string>& options, const char* key,
                    const std::vector<Number>& numbers) {
  if (numbers.size() == 1) options.push_back(fmt::format("{}={}", key, numbers[0]));
  if (numbers.size() > 1) options.push_back(fmt::format("{}=({})", key, fmt::join(numbers, ",")));
}

template <class Options>
std::string print_options(const Options& given, std::vector<std::string> options,
                          const char* separator) {
  if (given.missing) options.push_back("missing=" + number_text(*given.missing));
  if (given.overflow)
    options.emplace_back(given.overflow == overflow::clamp ? "overflow=clamp" : "overflow=error");
  if (given.codes) options.emplace_back("codes");
  std::string text(given.type ? traits_of(*given.type).name : "");
  if (!options.empty()) text += '(' + join(options, separator) + ')';
  return text.empty() ? text : ':' + text;
}

}  // namespace

bool is_at_change(scanner in) {
  if (!in.accept(':')) return false;
  if (!in.next_is('(') && !number_type_named(in.word())) return false;
  if (!in.accept('(')) return in.at_end() || in.next_is(',') || in.next_is('=');
  const std::string_view key = in.word();
  return key == "codes" || key == "undo" || in.next_is('=');
}

field_change read_change(scanner& in) {
  const auto read_other = [&](field_change& made, std::string_view key, bool has_value) {
    if (!has_value) return made.undo = key == "undo";
    if (key == "scale" || key == "offset") {
      (key == "scale" ? made.scale : made.offset) = read_operands<double>(in);
    } else if (key == "shape") {
      made.shape = read_operands<std::ptrdiff_t>(in);
    } else if (key == "axes") {
      made.axes = read_operands<std::size_t>(in);
    } else if (key == "bits") {
      const std::vector<unsigned> range = read_operands<unsigned>(in);
      if (range.size() != 2) in.fail("bits are the first and a count, as in bits=(6,5)");
      made.bits = {range[0], range[1]};
    } else if (key == "stored") {
      made.stored = number_type_named(in.word());
      if (!made.stored) in.fail("expected a type of number, such as i32 or f64");
    } else {
      return false;
    }
    return true;
  };
  return read_options<field_change>(in, "scale=, offset=, bits=, shape=, axes=, stored=, undo",
                                    read_other);
}

selection_defaults read_defaults(scanner& in) {
  const auto read_other = [&](selection_defaults& made, std::string_view key, bool has_value) {
    if (key != "matrix" || !has_value) return false;
    made.matrix = in.name();
    return true;
  };
  return read_options<selection_defaults>(in, "matrix=", read_other);
}

std::string print_change(const field_change& change, const char* separator) {
  std::vector<std::string> options;
  if (change.bits)
    options.push_back(fmt::format("bits=({},{})", change.bits->first, change.bits->count));
  print_operands(options, "shape", change.shape);
  print_operands(options, "axes", change.axes);
  print_operands(options, "scale", change.scale);
  print_operands(options, "offset", change.offset);
  if (change.stored) options.push_back(fmt::format("stored={}", traits_of(*change.stored).name));
  if (change.undo) options.emplace_back("undo");
  return print_options(change, std::move(options), separator);
}

std::string print_defaults(const selection_defaults& defaults) {
  std::vector<std::string> options;
  if (!defaults.matrix.empty()) options.push_back("matrix=" + quote_if_needed(defaults.matrix));
  return print_options(defaults, std::move(options), " ");
}

}  // namespace interlane::detail
