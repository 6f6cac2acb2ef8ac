// The types of leaves: which are valid, and their text.
//
//   type = [">" | "<"] word ["(" key "=" value ... ")"]

#include "record/leaf_type.hpp"

#include <algorithm>
#include <charconv>

#include "base/fail.hpp"
#include "record/rules.hpp"

namespace interlane {
namespace detail {
namespace {

static_assert(std::endian::native == std::endian::little,
              "record text and files take this machine to be little-endian");

constexpr std::size_t max_label_bytes = 1024;

struct opaque_word {
  interlane::meaning meaning;
  std::string_view word;
  /// A count follows the word, in units of this many bits. With 0 none does.
  std::size_t count_bits;
  std::size_t usual_size;
};

// In the order of `meaning`.
constexpr opaque_word opaque_words[] = {
    {meaning::none, "bytes", 8, 12},
    {meaning::string, "string", 8, 12},
    {meaning::unicode, "unicode", 32, 48},
    {meaning::complex, "complex", 1, 8},
    {meaning::datetime, "datetime", 0, 8},
    {meaning::duration, "duration", 0, 8},
    {meaning::long_double, "longdouble", 0, 16},
};

std::string type_word(const leaf_type& type) {
  if (type.kind != scalar::bytes) return std::string(traits_of(type.kind).name);
  const opaque_word& row = opaque_words[static_cast<std::size_t>(type.meaning)];
  if (row.count_bits == 0) return std::string(row.word);
  return fmt::format("{}{}", row.word, 8 * type.size / row.count_bits);
}

bool has_possible_size(const leaf_type& type) {
  const opaque_word& row = opaque_words[static_cast<std::size_t>(type.meaning)];
  if (type.meaning == meaning::complex) return type.size == 8 || type.size == 16 || type.size == 32;
  return row.count_bits == 0 ? type.size == row.usual_size : 8 * type.size % row.count_bits == 0;
}

leaf_type read_type_word(scanner& in) {
  const std::string word = lower_case(in.word());
  if (const auto kind = scalar_named(word); kind && kind != scalar::bytes)
    return leaf_type::of(*kind);
  for (const opaque_word& row : opaque_words) {
    if (row.count_bits == 0 && word == row.word) return leaf_type::of(row.meaning, row.usual_size);
    if (row.count_bits == 0 || !word.starts_with(row.word)) continue;
    std::size_t count = 0;
    const char* end = word.data() + word.size();
    const auto read = std::from_chars(word.data() + row.word.size(), end, count);
    if (read.ec != std::errc() || read.ptr != end || count * row.count_bits % 8 != 0) {
      in.fail(fmt::format("{} needs a size, as in {}", row.word,
                          type_word(leaf_type::of(row.meaning, row.usual_size))));
    }
    return leaf_type::of(row.meaning,
                         std::min(count, 8 * max_record_bytes + 8) * row.count_bits / 8);
  }
  in.fail(
      "expected a type: i8 to i64, u8 to u64, f16, bf16, f32, f64, bool, bytesN, stringN, "
      "unicodeN, complexN, datetime, duration, longdouble or {...}");
}

void read_settings(scanner& in, leaf_type& type) {
  do {
    std::string key(in.word());
    if (!in.next_is('=') || key.empty()) in.fail("expected align=N, or a label such as unit=km");
    in.accept('=');
    if (lower_case(key) == "align") {
      type.alignment = in.number("the leaf's alignment");
    } else {
      if (!type.labels.emplace(std::move(key), in.name()).second) in.fail("this label comes twice");
    }
    in.accept(',');
  } while (!in.at_end() && !in.next_is(')'));
  in.expect(')', "after the leaf's alignment or labels");
}

void check_labels(const leaf_type& type, const std::string& name) {
  std::size_t bytes = 0;
  for (const auto& [key, value] : type.labels) {
    if (quote_if_needed(key) != key || lower_case(key) == "align" || value.empty()) {
      fail(
          "field {} has the label {}, but a label's key is one word other than align, and its "
          "value is not empty",
          quote(name), excerpt(key));
    }
    bytes += key.size() + value.size();
  }
  if (bytes > max_label_bytes)
    fail("the labels of field {} take more than {} bytes", quote(name), max_label_bytes);
}

}  // namespace

leaf_type read_leaf_type(scanner& in) {
  const bool is_big = in.accept('>');
  if (!is_big) in.accept('<');
  leaf_type type = read_type_word(in);
  if (is_big && type.number_size() > 1) type.order = std::endian::big;
  if (in.accept('(')) read_settings(in, type);
  return type;
}

void check_leaf_type(const leaf_type& type, const std::string& name) {
  if (type.kind != scalar::bytes) {
    const std::size_t size = traits_of(type.kind).size;
    if (type.size != size || type.alignment != size)
      fail("field {} has the wrong size or alignment for {}", quote(name), type_word(type));
    if (type.meaning != meaning::none)
      fail("field {} is {}, and only opaque bytes take a meaning", quote(name), type_word(type));
  } else {
    check_record_size(type.size);
    if (!has_possible_size(type)) {
      fail("field {} cannot be {} of {} bytes", quote(name),
           opaque_words[static_cast<std::size_t>(type.meaning)].word, type.size);
    }
    check_alignment(type.alignment, "field " + quote(name));
    if (type.size == 0 || type.size % type.alignment != 0) {
      fail("field {} has {} bytes; its size must be a positive multiple of its alignment, {}",
           quote(name), type.size, type.alignment);
    }
  }
  check_labels(type, name);
}

}  // namespace detail

leaf_type leaf_type::of(interlane::meaning held, std::size_t size) {
  leaf_type type{.kind = scalar::bytes, .size = size, .alignment = 1, .meaning = held};
  type.alignment = type.number_size();
  return type;
}

leaf_type leaf_type::parse(std::string_view text) {
  detail::scanner in("type text", text);
  leaf_type type = detail::read_leaf_type(in);
  if (!in.at_end()) in.fail("expected the end of the type");
  detail::check_leaf_type(type, "value");
  return type;
}

std::size_t leaf_type::number_size() const noexcept {
  if (kind != scalar::bytes) return size;
  switch (meaning) {
    case meaning::none:
    case meaning::string: return 1;
    case meaning::unicode: return 4;
    case meaning::complex: return size / 2;
    default: return size;
  }
}

std::string to_string(const leaf_type& type) {
  std::string settings;
  if (type.alignment != type.number_size()) settings = fmt::format(" align={}", type.alignment);
  for (const auto& [key, value] : type.labels)
    settings += ' ' + key + '=' + detail::quote_if_needed(value);
  std::string text =
      fmt::format("{}{}", type.order == std::endian::big ? ">" : "", detail::type_word(type));
  return settings.empty() ? text : text + '(' + settings.substr(1) + ')';
}

}  // namespace interlane
