#include "support/scenario.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <new>
#include <stdexcept>

namespace interlane::test {
namespace {

constexpr std::align_val_t allocation_alignment{256};
constexpr std::byte guard_byte{0xA5};

std::size_t below(random_engine& random, std::size_t limit) { return random() % limit; }
bool one_in(random_engine& random, std::size_t odds) { return below(random, odds) == 0; }

template <class T>
T pick(random_engine& random, std::initializer_list<T> choices) {
  return choices.begin()[below(random, choices.size())];
}

std::size_t aligned_up(std::size_t value, std::size_t to) { return (value + to - 1) / to * to; }

std::vector<std::byte> random_bytes(random_engine& random, std::size_t count) {
  std::vector<std::byte> bytes(aligned_up(count, 8));
  for (std::size_t i = 0; i < bytes.size(); i += 8) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[i], &word, 8);
  }
  bytes.resize(count);
  return bytes;
}

std::string random_fields(random_engine& random, std::size_t depth) {
  std::string text = one_in(random, 3) ? "packed" : "";
  const char* only = one_in(random, 4) ? pick(random, {"u8", "f16", "f32", "f64"}) : nullptr;
  const std::size_t fields = 1 + below(random, pick<std::size_t>(random, {2, 4, 8, 12}));
  for (std::size_t i = 0; i < fields; ++i) {
    std::string type =
        only ? only : pick(random, {"u8", "bool", "i16", "f32", "i32", "f32", "f64", "u64"});
    if (one_in(random, 16)) {
      type =
          pick(random, {"bytes3", "bytes4", "bytes12", "bytes16(align=16)", "bytes37", "bytes300"});
    } else if (depth < 2 && one_in(random, 12)) {
      type = "{" + random_fields(random, depth + 1) + "}";
    }
    if (one_in(random, 4)) {
      type += fmt::format(
          "[{}]", 1 + below(random, depth == 0 && type[0] != '{' && one_in(random, 8) ? 150 : 4));
    }
    text += fmt::format(" f{}:{}", i, type);
  }
  return text;
}

std::vector<std::string> shuffled_names(random_engine& random, const schema& record) {
  std::vector<std::string> names;
  for (const field& member : record.fields()) names.push_back(member.name);
  std::shuffle(names.begin(), names.end(), random);
  return names;
}

std::string random_layout(random_engine& random, const schema& record) {
  const auto width =
      pick<std::size_t>(random, {1, 2, 3, 4, 7, 8, 16, 20, 32, 32, 32, 33, 64, 100, 1000});
  switch (below(random, 8)) {
    case 0:
    case 1:
    case 2: return "aos";
    case 3: return "soa";
    case 4: return pick(random, {"soa", "columns"});
    case 5:
    case 6: return fmt::format("aosoa:{}", width);
    default: break;
  }
  std::vector<std::string> names = shuffled_names(random, record);
  names.resize(1 + below(random, names.size()));
  std::string text = "groups";
  for (const std::string& name : names)
    text += (text == "groups" ? ":" : pick(random, {",", "/"})) + name;
  return one_in(random, 2) ? text : fmt::format("{}@{}", text, width);
}

/// For `groups`, the number of separators before the field's name; the unlisted come last.
std::size_t listed_group(const std::string& layout_text, const std::string& name) {
  std::size_t group = 0;
  for (std::size_t at = layout_text.find(':'); at < layout_text.size() && layout_text[at] != '@';) {
    group += layout_text[at] == '/' ? 1 : 0;
    const std::size_t end = layout_text.find_first_of(",/@", at + 1);
    if (layout_text.substr(at + 1, end - at - 1) == name) return group;
    at = end;
  }
  return group + 1;
}

std::vector<side::leaf_formula> formulas(const dynamic_view& whole, const std::byte* block,
                                         const std::string& text) {
  const schema& record = whole.schema();
  std::vector<side::leaf_formula> found;
  if (text == "aos") {
    for (const leaf& value : record.leaves()) {
      found.push_back({static_cast<std::ptrdiff_t>(value.offset), 1,
                       static_cast<std::ptrdiff_t>(record.size()), value.type.size,
                       value.offset == 0});
    }
    return found;
  }
  const std::size_t mark = text.starts_with("aosoa:") ? 5 : text.find('@');
  const std::size_t width = mark == std::string::npos ? 1 : std::stoul(text.substr(mark + 1));
  std::map<std::size_t, std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < record.leaves().size(); ++i) {
    const std::size_t owner = record.leaves()[i].field;
    groups[text == "soa"                ? i
           : text == "columns"          ? owner
           : text.starts_with("groups") ? listed_group(text, record.fields()[owner].name)
                                        : 0]
        .push_back(i);
  }
  found.resize(record.leaves().size());
  for (const auto& [group, members] : groups) {
    const std::ptrdiff_t start =
        static_cast<const std::byte*>(whole.address(members[0], 0)) - block;
    std::size_t size = 0;
    std::size_t alignment = 1;
    for (const std::size_t i : members) {
      const leaf_type& type = record.leaves()[i].type;
      size = aligned_up(size, type.alignment);
      found[i] = {start + static_cast<std::ptrdiff_t>(size), width, 0, type.size, size == 0};
      size += width * type.size;
      alignment = std::max(alignment, type.alignment);
    }
    for (const std::size_t i : members)
      found[i].tile_stride = static_cast<std::ptrdiff_t>(aligned_up(size, alignment));
  }
  return found;
}

void fill_described(random_engine& random, side& made, std::size_t count, std::size_t total) {
  made.bytes = random_bytes(random, total);
  made.view = [record = made.record, count, leaves = made.leaves](std::byte* data, device where) {
    std::vector<strided> parts;
    parts.reserve(leaves.size());
    for (const side::leaf_formula& at : leaves) parts.emplace_back(data + at.base, at.tile_stride);
    return dynamic_view(record, parts, count, where);
  };
}

/// Runs of leaves interleaved at a stride of their own, with or without gaps, forwards or
/// backwards.
side described_side(random_engine& random, const schema& record, std::size_t count) {
  side made{record, "described", {}, below(random, 16)};
  const std::size_t rows = std::max<std::size_t>(count, 1);
  const auto gaps = pick<std::size_t>(random, {1, 1, 3, 9});
  std::size_t total = 0;
  for (std::size_t begin = 0; begin < record.leaves().size();) {
    const std::size_t end = std::min(
        record.leaves().size(), begin + 1 + below(random, pick<std::size_t>(random, {1, 4, 200})));
    std::size_t span = 0;
    for (std::size_t i = begin; i < end; ++i) {
      span += i == begin ? 0 : below(random, gaps);
      made.leaves.push_back(
          {static_cast<std::ptrdiff_t>(total + span), 1, 0, record.leaves()[i].type.size});
      span += made.leaves.back().size;
    }
    const auto stride =
        static_cast<std::ptrdiff_t>(span + (one_in(random, 2) ? 0 : below(random, 40)));
    const bool backwards = one_in(random, 10);
    for (std::size_t i = begin; i < end; ++i) {
      made.leaves[i].tile_stride = backwards ? -stride : stride;
      if (backwards) made.leaves[i].base += static_cast<std::ptrdiff_t>(rows - 1) * stride;
    }
    total += (rows - 1) * stride + span;
    begin = end;
  }
  fill_described(random, made, count, total);
  return made;
}

side random_side(random_engine& random, const schema& record, std::size_t count) {
  if (one_in(random, 7)) return described_side(random, record, count);
  const std::string layout_text = random_layout(random, record);
  const std::size_t misalignment =
      one_in(random, 2) ? 0 : pick<std::size_t>(random, {1, 4, 16}) * below(random, 16);
  const bool sliced = one_in(random, 4);
  const std::size_t first = sliced ? pick<std::size_t>(random, {1, 4}) * below(random, 40) : 0;
  return block_side(random, record, layout_text, count, misalignment, first,
                    sliced ? below(random, 9) : 0);
}

/// A source whose leaves each have a stride of their own, often shorter than they are, or zero.
side sliding_side(random_engine& random, const schema& record, std::size_t count) {
  side made{record, "sliding", {}, below(random, 16)};
  std::size_t total = 0;
  for (const leaf& value : record.leaves()) {
    const std::size_t stride = below(random, value.type.size + 2);
    made.leaves.push_back({static_cast<std::ptrdiff_t>(total), 1,
                           static_cast<std::ptrdiff_t>(stride), value.type.size});
    total += count * stride + value.type.size;
  }
  fill_described(random, made, count, total);
  return made;
}

/// Narrows a side to some fields, whose neighbours must then stay as they are.
void select(side& whole, const std::vector<std::string>& names) {
  std::vector<std::byte> bytes = whole.bytes;
  const schema chosen = whole.view(bytes.data(), device::cpu).select(names).schema();
  std::vector<side::leaf_formula> leaves;
  for (const leaf& value : chosen.leaves())
    leaves.push_back(whole.leaves[*whole.record.find_leaf(value.name)]);
  whole.description += " selected from " + whole.record.text();
  whole.record = chosen;
  std::swap(whole.leaves, leaves);
  whole.before_selection = std::move(leaves);
  whole.view = [all = whole.view, names](std::byte* data, device where) {
    return all(data, where).select(names);
  };
}

std::size_t offset_of(const side::leaf_formula& at, std::size_t i) {
  return at.base + static_cast<std::ptrdiff_t>(i / at.width) * at.tile_stride +
         i % at.width * at.size;
}

/// The bytes in the tiles of the converted records that are no lane of any leaf.
std::vector<bool> padding_of(const side& to, std::size_t count) {
  std::vector<bool> padding(to.bytes.size(), false);
  if (!to.owns_padding || count == 0) return padding;
  const auto mark = [&](const side::leaf_formula& at, std::size_t start, std::size_t bytes,
                        bool value) {
    for (std::size_t tile = to.first / at.width; tile * at.width < to.first + count; ++tile) {
      const auto begin =
          padding.begin() + static_cast<std::ptrdiff_t>(start + tile * at.tile_stride);
      std::fill(begin, begin + static_cast<std::ptrdiff_t>(bytes), value);
    }
  };
  const auto& all = to.before_selection.empty() ? to.leaves : to.before_selection;
  for (const side::leaf_formula& at : all) {
    if (at.starts_group) mark(at, at.base, at.tile_stride, true);
  }
  for (const side::leaf_formula& at : all) mark(at, at.base, at.width * at.size, false);
  return padding;
}

}  // namespace

side block_side(random_engine& random, const schema& record, const std::string& layout_text,
                std::size_t count, std::size_t misalignment, std::size_t first, std::size_t spare) {
  const std::size_t capacity = std::max<std::size_t>(1, first + count + spare);
  side made{record, fmt::format("{} +{} from {}", layout_text, misalignment, first),
            random_bytes(random, layout(layout_text).size_bytes(record, capacity)), misalignment,
            first};
  made.leaves = formulas(dynamic_view(record, layout_text, std::span(made.bytes), capacity),
                         made.bytes.data(), layout_text);
  made.owns_padding = true;
  made.view = [=](std::byte* data, device where) {
    return dynamic_view(record, layout_text,
                        std::span(data, layout(layout_text).size_bytes(record, capacity)), capacity,
                        where)
        .slice(first, count);
  };
  return made;
}

std::string scenario::description() const {
  return fmt::format("{} records of `{}` in {} to `{}` in {}", count, from.record.text(),
                     from.description, to.record.text(), to.description);
}

std::string scenario::fault_in(const std::vector<std::byte>& result) const {
  std::vector<std::byte> expected = to.bytes;
  for (std::size_t target = 0; target < to.leaves.size(); ++target) {
    const side::leaf_formula& source =
        from.leaves[*from.record.find_leaf(to.record.leaves()[target].name)];
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(&expected[offset_of(to.leaves[target], to.first + i)],
                  &from.bytes[offset_of(source, from.first + i)], source.size);
    }
  }
  if (result == expected) return {};

  const std::vector<bool> is_padding = padding_of(to, count);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (result[i] == expected[i] || (is_padding[i] && result[i] == std::byte{0})) continue;
    return fmt::format("byte {} of {} is {}, not {} (it was {}), converting {}", i, expected.size(),
                       static_cast<int>(result[i]), static_cast<int>(expected[i]),
                       static_cast<int>(to.bytes[i]), description());
  }
  return {};
}

scenario random_scenario(std::uint64_t seed, std::size_t most_bytes) {
  random_engine random(seed);
  const schema record = random_fields(random, 0);
  const std::size_t most = most_bytes / record.size();
  const std::size_t count =
      below(random, 1 + (one_in(random, 4) ? std::min<std::size_t>(most, 70) : most));
  side from =
      one_in(random, 12) ? sliding_side(random, record, count) : random_side(random, record, count);
  std::vector<std::string> names = shuffled_names(random, record);
  names.resize(1 + below(random, names.size()));
  switch (below(random, 8)) {
    case 0: {  // Into a smaller record.
      side narrowed = from;
      select(narrowed, names);
      return {std::move(from), random_side(random, narrowed.record, count), count};
    }
    case 1: {  // From some fields.
      select(from, names);
      side to = random_side(random, from.record, count);
      return {std::move(from), std::move(to), count};
    }
    case 2: {  // Into some fields.
      side to = random_side(random, record, count);
      select(to, names);
      return {std::move(from), std::move(to), count};
    }
    default: return {std::move(from), random_side(random, record, count), count};
  }
}

scenario simple_scenario(const schema& record, const std::string& from, const std::string& to,
                         std::size_t count) {
  random_engine random(count);
  return {block_side(random, record, from, count), block_side(random, record, to, count), count};
}

std::vector<scenario> notable_scenarios(std::size_t bytes) {
  const auto records = {
      "a:f32 b:f32 c:f32",
      "packed x:f32 y:f32 z:f32 rgb:u8[3]",
      "pos:f32[3] vel:f32[3] mass:f32",
      "t:f64 p:f32[4] id:u16 a:u8 b:u8 n:i32",
      "packed xyz:i32[3] intensity:u16 flags:u8[4] source:u16 time:f64 rgb:u16[3]",
      "f:f64[6]",
      "f:f32[16]",
      "f:f32[62]",
      "rgb:u8[3]",
      "b:u8[5]",
      "b:u8[19]",
      "h:f16[11]",
      "packed a:f32 b:u8",
      "a:u8 b:f64 c:u16",
      "f:f32[101]",
      "packed m:{x:f32 k:u8 h:u16}[113]",
      "flags:bool[1003] f:f32[92]",
      "f:f32[1353]",
      "id:u32 image:bytes5000 tag:u8"};
  const std::initializer_list<std::pair<const char*, const char*>> conversions = {
      {"aos", "soa"},      {"soa", "aos"},     {"aos", "aosoa:32"},    {"aosoa:32", "aos"},
      {"soa", "aosoa:32"}, {"aos", "columns"}, {"columns", "aosoa:8"}, {"aosoa:4", "aosoa:6"}};
  std::vector<scenario> all;
  for (const schema record : records) {
    const std::size_t count = std::max<std::size_t>(bytes / record.size(), 132) | 1;
    for (const auto& [from, to] : conversions)
      all.push_back(simple_scenario(record, from, to, count));
  }
  random_engine random(1);
  const schema cut_excerpt = "a:u8[160] w:bytes64 b:u8[160]";
  for (int round = 0; round < 8; ++round) {
    all.push_back({sliding_side(random, cut_excerpt, 301),
                   block_side(random, cut_excerpt, "soa", 301, 0, 0, 0), 301});
  }
  return all;
}

std::uint64_t random_rounds(std::uint64_t usual) {
  const char* asked = std::getenv("INTERLANE_TEST_ROUNDS");
  return asked ? std::stoull(asked) : usual;
}

host_copy::host_copy(const side& source)
    : allocation_(static_cast<std::byte*>(
          ::operator new(source.misalignment + source.bytes.size(), allocation_alignment))),
      data_(allocation_ + source.misalignment),
      size_(source.bytes.size()),
      view_(source.view(data_, device::cpu)) {
  std::fill(allocation_, data_, guard_byte);
  std::memcpy(data_, source.bytes.data(), size_);
}

std::vector<std::byte> host_copy::bytes() const {
  if (std::any_of(allocation_, data_, [](std::byte guard) { return guard != guard_byte; })) {
    throw std::logic_error("a byte before the buffer was written");
  }
  return {data_, data_ + size_};
}

host_copy::~host_copy() { ::operator delete(allocation_, allocation_alignment); }

}  // namespace interlane::test
