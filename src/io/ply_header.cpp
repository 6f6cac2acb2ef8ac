#include "io/ply_header.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "io/text.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

/// The other name of a type, such as `uint8` and `float32`, or nothing. The 64-bit integers are not
/// in PLY's description, but some programs write them, and they have only such a name.
std::string sized_ply_name(const scalar_traits& type) {
  const std::size_t bits = 8 * type.size;
  if (type.family == scalar_family::signed_integer) return fmt::format("int{}", bits);
  if (type.family == scalar_family::unsigned_integer) return fmt::format("uint{}", bits);
  return type.ply.empty() ? "" : fmt::format("float{}", bits);
}

// In the order of `ply_encoding`.
constexpr std::array<std::string_view, 3> ply_encoding_names = {"ascii", "binary_little_endian",
                                                                "binary_big_endian"};

std::optional<scalar> ply_type_named(std::string_view name) {
  static const auto types = [] {
    std::map<std::string, scalar, std::less<>> by_name = {{"bool", scalar::u8}};
    for (const scalar_traits& type : scalar_table)
      by_name.insert({{std::string(type.ply), type.kind}, {sized_ply_name(type), type.kind}});
    by_name.erase("");
    return by_name;
  }();
  const auto found = types.find(name);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

class ply_header_parser {
 public:
  std::optional<ply_header> parse(std::string_view text, bool more_follows) {
    const std::size_t first_end = text.find_first_of("\r\n");
    const std::string_view ending = text.substr(std::min(first_end, text.size()), 3);
    header_.newline = ending.starts_with("\r\n") || ending == "\r\r\n" ? "\r\n"
                      : ending.starts_with('\r')                       ? "\r"
                                                                       : "\n";
    // Binary data may start with a byte that looks like a line ending, so only one kind counts.
    const char separator = header_.newline.back();
    for (bool ended = false; !ended;) {
      const std::size_t end = text.find(separator, header_.size);
      if (end == std::string_view::npos && more_follows && header_.lines > 0) return std::nullopt;
      if (header_.size == text.size()) fail("the file ends before the header's end_header line");
      line_ = text.substr(header_.size, end - header_.size);
      while (line_.ends_with('\r')) line_.remove_suffix(1);
      header_.size = std::min(end, text.size() - 1) + 1;
      ++header_.lines;
      ended = read_line();
    }
    return std::move(header_);
  }

 private:
  /// Returns whether it is the last.
  bool read_line() {
    rest_ = line_;
    const std::string keyword = lower_case(word());
    if (!started_) {
      started_ = !keyword.empty();
      if (started_ && keyword != "ply") {
        fail("this is not a PLY file: it starts with {}, not \"ply\"", excerpt(line_));
      }
    } else if (keyword == "comment" || keyword == "obj_info") {
      add_comment("");
      return false;
    } else if (keyword == "format") {
      read_format();
    } else if (keyword == "element") {
      read_element();
    } else if (keyword == "property") {
      read_property();
    } else if (keyword == "end_header") {
      if (!has_format_) reject("the header has no format line");
    } else if (!keyword.empty()) {
      read_unmarked_comment(keyword);
      return false;
    }
    if (!keyword.empty()) lost_element_.reset();
    if (const auto extra = word(); !extra.empty()) reject("unexpected " + excerpt(extra));
    return keyword == "end_header";
  }

  void add_comment(std::string_view missing_keyword) {
    if (header_.comments.size() == max_comments) reject("there are too many comments");
    header_.comments.emplace_back(missing_keyword)
        .append(line_.substr(line_.find_first_not_of(" \t")));
  }

  /// Some exporters sign a header with a bare line. But to pass over a mistyped declaration would
  /// shift the data, so whatever resembles one, or the data itself, is refused.
  void read_unmarked_comment(const std::string& first) {
    std::vector<std::string> words = {first};
    for (std::string_view next; words.size() < 6 && !(next = word()).empty();)
      words.push_back(lower_case(next));
    const auto is_type = [&](std::size_t i) {
      return i < words.size() && (words[i] == "list" || ply_type_named(words[i]));
    };
    const auto has = [&](std::string_view part) { return first.find(part) != std::string::npos; };
    const bool is_short = words.size() <= 5;
    const bool like_declaration =
        is_short && (is_type(0) || is_type(1) || has("property") || has("element") ||
                     (!header_.elements.empty() && (has("prop") || has("elem"))));
    const bool like_end = words.size() <= 2 && has("end") && words.back().ends_with("header");
    const bool like_data =
        !header_.elements.empty() &&
        (parse_real(first) || std::any_of(line_.begin(), line_.end(),
                                          [](unsigned char c) { return c < ' ' && c != '\t'; }));
    if (like_declaration || like_end || like_data) reject(unknown_keyword);
    if (words.size() <= 3 && parse_count(words.back())) lost_element_ = {header_.lines, line_};
    header_.unmarked_comments.push_back(header_.lines);
    add_comment("comment ");
  }

  void read_format() {
    if (std::exchange(has_format_, true)) reject("the header has a second format line");
    const auto encoding = ply_encoding_named(lower_case(word()));
    if (!encoding) {
      reject("the format must be ascii, binary_little_endian or binary_big_endian");
    }
    header_.encoding = *encoding;
    const std::string_view version = word();
    if (parse_real(version) != 1.0) reject("the version must be 1.0");
  }

  void read_element() {
    ply_element element{std::string(word())};
    const auto count = parse_count(word());
    if (!count) reject("expected a name without spaces, and a whole number below 2^64");
    element.count = *count;
    header_.elements.push_back(std::move(element));
    check_totals(header_.elements.size(), properties_);
    names_.clear();
  }

  void read_property() {
    if (lost_element_) {
      std::tie(header_.lines, line_) = *lost_element_;
      reject(unknown_keyword);
    }
    if (header_.elements.empty()) reject("a property must follow an element");
    std::string type = lower_case(word());
    std::optional<scalar> length_type;
    if (type == "list") {
      length_type = type_named(lower_case(word()));
      if (length_type == scalar::f32 || length_type == scalar::f64) {
        reject("the length of a list must have an integer type");
      }
      type = lower_case(word());
    }
    const scalar value_type = type_named(type);
    const std::string_view name = word();
    if (name.empty()) reject("the property has no name");
    if (!word().empty()) reject("a name in a PLY cannot have white space");
    if (!names_.insert(name).second) reject("the element already has a property of this name");
    if (names_.size() > max_fields)
      reject(fmt::format("a record has at most {} fields", max_fields));
    check_totals(header_.elements.size(), ++properties_);
    header_.elements.back().properties.push_back({std::string(name), value_type, length_type});
  }

  scalar type_named(std::string_view name) const {
    if (const auto type = ply_type_named(name)) return *type;
    reject(excerpt(name) +
           " is not a type; PLY has char, uchar, short, ushort, int, uint, float "
           "and double");
  }

  std::string_view word() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    const std::string_view found = rest_.substr(0, rest_.find_first_of(" \t\r\n"));
    rest_.remove_prefix(found.size());
    return found;
  }

  [[noreturn]] void reject(std::string_view cause) const {
    fail("line {} of the header ({}): {}", header_.lines, excerpt(line_), cause);
  }

  static constexpr std::size_t max_comments = std::size_t{1} << 20;
  static constexpr std::string_view unknown_keyword =
      "expected format, comment, obj_info, element, property or end_header; if the line is a "
      "remark, start it with the word comment";

  ply_header header_;
  std::string_view line_;
  std::string_view rest_;
  std::set<std::string_view> names_;  ///< Of the last element's properties.
  /// An unmarked line like `elment face 12`, and its number: a mistake if a property comes next.
  std::optional<std::pair<std::size_t, std::string_view>> lost_element_;
  std::size_t properties_ = 0;
  bool started_ = false;
  bool has_format_ = false;
};

}  // namespace

std::optional<ply_header> parse_ply_header(std::string_view text, bool more_follows) {
  return ply_header_parser().parse(text, more_follows);
}

std::string print_ply_header(const ply_header& header) {
  std::string text = fmt::format("ply\nformat {} 1.0\n", ply_encoding_name(header.encoding));
  for (std::string comment : header.comments) {
    std::replace(comment.begin(), comment.end(), '\n', ' ');
    text += comment + '\n';
  }
  for (const ply_element& element : header.elements) {
    text += fmt::format("element {} {}\n", element.name, element.count);
    for (const auto& [name, type, length_type] : element.properties) {
      const std::string list =
          length_type ? fmt::format("list {} ", ply_type_name(*length_type)) : "";
      text += fmt::format("property {}{} {}\n", list, ply_type_name(type), name);
    }
  }
  return text + "end_header\n";
}

std::optional<ply_header> kept_ply_header(const contents& data) {
  const auto kept = data.metadata.find(ply_header_key);
  if (kept == data.metadata.end()) return std::nullopt;
  try {
    return parse_ply_header(kept->second, false);
  } catch (const argument_error& fault) {
    fail("the metadata {} is damaged: {}", ply_header_key, fault.what());
  }
}

std::string_view ply_encoding_name(ply_encoding encoding) {
  return ply_encoding_names.at(static_cast<std::size_t>(encoding));
}

std::optional<ply_encoding> ply_encoding_named(std::string_view name) {
  const auto* found = std::find(ply_encoding_names.begin(), ply_encoding_names.end(), name);
  if (found == ply_encoding_names.end()) return std::nullopt;
  return static_cast<ply_encoding>(found - ply_encoding_names.begin());
}

std::string ply_type_name(scalar type) {
  const scalar_traits& row = traits_of(type);
  return row.ply.empty() ? sized_ply_name(row) : std::string(row.ply);
}

std::optional<schema> ply_record(const ply_element& element, ply_encoding encoding) {
  std::vector<field> fields;
  for (const ply_property& property : element.properties) {
    if (property.length_type) continue;
    leaf_type type = leaf_type::of(property.type);
    if (encoding == ply_encoding::binary_big_endian) type.order = std::endian::big;
    fields.push_back({property.name, std::move(type)});
  }
  if (fields.empty()) return std::nullopt;
  return schema::dense(std::move(fields));
}

std::vector<ply_run> ply_runs(const ply_element& element) {
  std::vector<ply_run> runs;
  std::size_t offset = 0;
  std::size_t lists = 0;
  for (const ply_property& property : element.properties) {
    const std::size_t size = traits_of(property.type).size;
    if (property.length_type) {
      runs.push_back({&property, 1, size, lists++});
      continue;
    }
    const ply_property* last = runs.empty() ? nullptr : runs.back().first;
    if (last && !last->length_type && last->type == property.type) {
      ++runs.back().count;
    } else {
      runs.push_back({&property, 1, size, offset});
    }
    offset += size;
  }
  return runs;
}

}  // namespace interlane::detail
