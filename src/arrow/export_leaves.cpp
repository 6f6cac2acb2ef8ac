// A column of leaves as the Arrow type that holds the same values.

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <optional>
#include <span>

#include "arrow/nodes.hpp"
#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "record/leaf_type.hpp"

namespace interlane::detail {
namespace {

/// A float of at most 8 bits, as its name says: `float8_e4m3fn` has 4 bits of exponent and 3 of
/// mantissa. `f` says that it has no infinities, and `uz` that the bits of -0 are its only NaN.
struct small_float {
  std::string_view name;
  int bits;
  int exponent_bits;
  int mantissa_bits;
  int bias;

  float value(unsigned code) const {
    code &= (1U << bits) - 1;
    const unsigned top = (1U << (exponent_bits + mantissa_bits)) - 1;
    const unsigned magnitude = code & top;
    const unsigned one = 1U << mantissa_bits;
    const float sign = code > top ? -1 : 1;
    if (name.ends_with("uz")) {
      if (code == top + 1) return NAN;
    } else if (name.find("fn") != std::string_view::npos) {
      if (bits == 8 && magnitude == top) return NAN;
    } else if (magnitude > top - one) {
      return magnitude % one == 0 ? sign * INFINITY : NAN;
    }
    const bool is_subnormal = magnitude < one && mantissa_bits > 0;
    const int exponent = is_subnormal ? 1 : static_cast<int>(magnitude / one);
    const unsigned mantissa = magnitude % one + (is_subnormal ? 0 : one);
    return sign * std::ldexp(static_cast<float>(mantissa), exponent - bias - mantissa_bits);
  }
};

constexpr small_float small_floats[] = {
    {"float4_e2m1fn", 4, 2, 1, 1},    {"float6_e2m3fn", 6, 2, 3, 1},
    {"float6_e3m2fn", 6, 3, 2, 3},    {"float8_e3m4", 8, 3, 4, 3},
    {"float8_e4m3", 8, 4, 3, 7},      {"float8_e4m3fn", 8, 4, 3, 7},
    {"float8_e4m3fnuz", 8, 4, 3, 8},  {"float8_e4m3b11fnuz", 8, 4, 3, 11},
    {"float8_e5m2", 8, 5, 2, 15},     {"float8_e5m2fnuz", 8, 5, 2, 16},
    {"float8_e8m0fnu", 8, 8, 0, 127},
};

/// A unit of time that a label may have, as a count of the unit that Arrow gets.
struct time_unit {
  std::string_view name;
  char arrow_letter;
  std::int64_t factor;
};

constexpr std::int64_t seconds_in_day = 86400;
/// `M` stands for months, which the calendar turns into days (`D`).
constexpr time_unit time_units[] = {
    {"Y", 'M', 12}, {"M", 'M', 1}, {"W", 'D', 7},  {"D", 'D', 1},  {"h", 's', 3600},
    {"m", 's', 60}, {"s", 's', 1}, {"ms", 'm', 1}, {"us", 'u', 1}, {"ns", 'n', 1},
};

/// Nothing if it overflows. The calendar repeats after 400 years.
std::optional<std::int64_t> days_after_months(std::int64_t months) {
  constexpr std::int64_t cycle_months = 4800;
  constexpr std::int64_t cycle_days = 146097;
  const auto rest = std::chrono::months(months % cycle_months);
  const std::chrono::sys_days day{(std::chrono::year(1970) / 1 + rest) / 1};
  std::int64_t days = 0;
  if (__builtin_mul_overflow(months / cycle_months, cycle_days, &days) ||
      __builtin_add_overflow(days, day.time_since_epoch().count(), &days))
    return std::nullopt;
  return days;
}

class leaf_exporter {
 public:
  leaf_exporter(const leaf_type& type, arrow_buffer values, std::size_t count,
                const std::string& path)
      : type_(type), values_(std::move(values)), count_(count), path_(path) {}

  arrow_node node() {
    if (type_.kind == scalar::boolean) return column("b", bools_as_bits());
    if (type_.kind == scalar::bf16) {
      return column("f", mapped<std::uint16_t>([](std::uint32_t bits) { return bits << 16; }));
    }
    if (type_.kind != scalar::bytes) return column(traits_of(type_.kind).arrow, values_);
    switch (type_.meaning) {
      case meaning::none:
        if (!type_.label(label::type).empty()) return widened(type_.label(label::type));
        return column(fmt::format("w:{}", type_.size), values_);
      case meaning::string:
      case meaning::unicode: return strings();
      case meaning::datetime:
      case meaning::duration: return times();
      case meaning::complex:
        if (type_.size > 16) break;
        return fixed_list_of({type_.size == 8 ? "f" : "g", 2 * count_, {nullptr, values_}}, 2);
      case meaning::long_double: break;
    }
    refuse_type();
  }

 private:
  [[noreturn]] void refuse_type() const {
    fail<unsupported_type_error>("Arrow has no type for field {}, which is {}; leave it out",
                                 quote(path_), to_string(type_));
  }

  arrow_node column(std::string_view format, arrow_buffer values) const {
    return {std::string(format), count_, {nullptr, std::move(values)}};
  }

  template <class Value>
  std::span<const Value> values() const {
    return {reinterpret_cast<const Value*>(values_.get()), count_};
  }

  template <class Value, class Change>
  arrow_buffer mapped(const Change& change) const {
    using result = decltype(change(Value()));
    auto made = allocate_buffer(count_, sizeof(result));
    std::ranges::transform(values<Value>(), reinterpret_cast<result*>(made.get()), change);
    return made;
  }

  arrow_buffer bools_as_bits() const {
    auto made = allocate_buffer((count_ + 7) / 8, 1);
    const auto pack = [](std::uint64_t eight) {
      // The top bit of each byte that is not 0. The product gathers those bits in its top byte.
      constexpr std::uint64_t low_bits = 0x7F7F'7F7F'7F7F'7F7F;
      const std::uint64_t tops = (((eight & low_bits) + low_bits) | eight) & ~low_bits;
      return static_cast<std::byte>((tops >> 7) * 0x0102'0408'1020'4080 >> 56);
    };
    const std::byte* bools = values_.get();
    std::byte* bits = made.get();
    const std::size_t whole = count_ / 8;
    for (std::size_t i = 0; i < whole; ++i) bits[i] = pack(value_at<std::uint64_t>(bools, i));
    if (std::uint64_t rest = 0; count_ % 8 != 0) {
      std::memcpy(&rest, bools + 8 * whole, count_ % 8);
      bits[whole] = pack(rest);
    }
    return made;
  }

  /// The numbers of a byte or less that ml_dtypes and PyTorch have.
  arrow_node widened(std::string_view name) const {
    if (type_.size != 1) refuse_type();
    for (const int bits : {1, 2, 4}) {
      const bool is_signed = name == fmt::format("int{}", bits);
      if (!is_signed && name != fmt::format("uint{}", bits)) continue;
      return column("c", mapped<std::uint8_t>([=](int code) {
                      const int low = code % (1 << bits);
                      const bool is_negative = is_signed && low >= 1 << (bits - 1);
                      return static_cast<std::int8_t>(is_negative ? low - (1 << bits) : low);
                    }));
    }
    const small_float* format = std::ranges::find(small_floats, name, &small_float::name);
    if (format == std::end(small_floats)) refuse_type();
    std::array<float, 256> floats = {};
    for (unsigned code = 0; code < floats.size(); ++code) floats[code] = format->value(code);
    return column("f", mapped<std::uint8_t>([&](std::uint8_t code) { return floats[code]; }));
  }

  /// Without the zeros that pad them.
  arrow_node strings() const {
    const bool is_text = type_.meaning == meaning::unicode;
    const std::size_t length = type_.size / type_.number_size();
    const auto joined = std::make_shared<std::string>();
    std::vector<std::int64_t> offsets = {0};
    for (std::size_t i = 0; i < count_; ++i) {
      const std::byte* leaf = values_.get() + i * type_.size;
      if (is_text) {
        append_text(*joined, unpadded<char32_t>(leaf, length));
      } else {
        *joined += unpadded<char>(leaf, length);
      }
      offsets.push_back(std::ssize(*joined));
    }
    const bool is_short = !is_text && count_ * type_.size <= INT32_MAX;
    const arrow_buffer bytes(joined, reinterpret_cast<const std::byte*>(joined->data()));
    arrow_node made = column(is_short  ? "z"
                             : is_text ? "U"
                                       : "Z",
                             offsets_buffer(offsets, is_short));
    made.buffers.push_back(bytes);
    made.metadata[string_length_key] = std::to_string(length);
    return made;
  }

  template <class Character>
  static std::basic_string_view<Character> unpadded(const std::byte* leaf, std::size_t length) {
    const std::basic_string_view padded(reinterpret_cast<const Character*>(leaf), length);
    return padded.substr(0, padded.find_last_not_of(Character()) + 1);
  }

  void append_text(std::string& text, std::u32string_view codes) const {
    for (const std::uint32_t code : codes) {
      if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000))
        fail("field {} has the code U+{:04X}, which Arrow's UTF-8 cannot hold", quote(path_), code);
      append_utf8(text, code);
    }
  }

  /// Replaces each time by what `change` makes of it, which is nothing if it overflows.
  template <class Change>
  void change_times(const Change& change) {
    values_ = mapped<std::int64_t>([&](std::int64_t time) {
      if (time == no_time) return time;
      const std::int64_t changed = change(time).value_or(no_time);
      if (changed == no_time) fail("field {} has times that overflow Arrow's units", quote(path_));
      return changed;
    });
  }

  void scale_times(std::int64_t factor) {
    if (factor == 1) return;
    change_times([factor](std::int64_t time) {
      return __builtin_mul_overflow(time, factor, &time) ? std::nullopt : std::optional(time);
    });
  }

  template <class Test>
  bool all_times(const Test& holds) const {
    return std::ranges::all_of(values<std::int64_t>(),
                               [&](std::int64_t time) { return time == no_time || holds(time); });
  }

  /// Brings the values into one of Arrow's units, and returns its letter. A unit may be a multiple,
  /// such as `10ms`.
  char to_arrow_unit() {
    const std::string_view text = type_.label(label::unit);
    const char* end = text.data() + text.size();
    std::uint32_t multiple = 1;
    const std::string_view name(std::from_chars(text.data(), end, multiple).ptr, end);
    const time_unit* unit = std::ranges::find(time_units, name, &time_unit::name);
    const bool is_instant = type_.meaning == meaning::datetime;
    if (unit == std::end(time_units) || (unit->arrow_letter == 'M' && !is_instant)) refuse_type();
    scale_times(multiple * unit->factor);
    if (unit->arrow_letter == 'M') change_times(days_after_months);
    if (unit->arrow_letter != 'M' && unit->arrow_letter != 'D') return unit->arrow_letter;
    if (is_instant && all_times([](std::int64_t day) { return std::abs(day) <= INT32_MAX; }))
      return 'D';
    scale_times(seconds_in_day);
    return 's';
  }

  std::string time_format(char letter) const {
    if (letter == 'D') return "tdD";
    std::int64_t day = seconds_in_day;
    for (std::size_t i = 0; i < arrow_unit_letters.find(letter); ++i) day *= 1000;
    // Arithmetic may have left a date or a time of day that is none any more.
    const std::string_view came_as = type_.label(label::arrow);
    if (type_.meaning == meaning::duration) {
      const auto is_in_day = [day](std::int64_t time) { return time >= 0 && time < day; };
      const bool is_of_day = came_as == std::string{'t', 't', letter} && all_times(is_in_day);
      return {'t', is_of_day ? 't' : 'D', letter};
    }
    const auto is_midnight = [day](std::int64_t time) { return time % day == 0; };
    if (letter == 'm' && came_as == "tdm" && all_times(is_midnight)) return "tdm";
    return fmt::format("ts{}:{}", letter, type_.label(label::timezone));
  }

  arrow_node times() {
    const std::string format = time_format(to_arrow_unit());
    const auto narrow = [](std::int64_t time) { return static_cast<std::int32_t>(time); };
    arrow_node made =
        column(format, is_narrow_time(format) ? mapped<std::int64_t>(narrow) : values_);
    const std::span<const std::int64_t> all = values<std::int64_t>();
    // Each null clears its bit in a bitmap of ones.
    std::byte* valid = nullptr;
    for (auto next = all.begin(); (next = std::find(next, all.end(), no_time)) != all.end();
         ++next) {
      if (made.null_count++ == 0) {
        const auto bitmap = allocate_buffer((count_ + 7) / 8, 1);
        made.buffers[0] = bitmap;
        valid = bitmap.get();
        std::memset(valid, 0xFF, (count_ + 7) / 8);
      }
      const std::ptrdiff_t i = next - all.begin();
      valid[i / 8] ^= std::byte{1} << i % 8;
    }
    return made;
  }

  const leaf_type& type_;
  arrow_buffer values_;
  std::size_t count_;
  const std::string& path_;
};

}  // namespace

arrow_node export_leaves(const leaf_type& type, const arrow_buffer& values, std::size_t count,
                         const std::string& path) {
  arrow_node node = leaf_exporter(type, values, count, path).node();
  if (!is_time(type) && !type.label(label::unit).empty())
    node.metadata[label::unit] = type.label(label::unit);
  if (is_leaf_extension(type.label(label::arrow), node.format)) {
    node.metadata[extension_name_key] = type.label(label::arrow);
    node.metadata[extension_metadata_key] = "";
  }
  return node;
}

}  // namespace interlane::detail
