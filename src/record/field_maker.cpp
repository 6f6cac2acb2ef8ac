#include "record/field_maker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/scanner.hpp"
#include "record/leaf_type.hpp"
#include "record/number_bits.hpp"
#include "record/reshaping.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

/// Leaves of one type that follow each other in a record.
struct leaf_row {
  const leaf_type* type;
  std::optional<std::size_t> offset;  ///< Nothing for an absent source.
  std::size_t count;
  std::size_t first = 0;  ///< The number of leaves in the rows before it.
};

void append_row(std::vector<leaf_row>& rows, leaf_row next) {
  if (!rows.empty()) {
    leaf_row& last = rows.back();
    if (last.offset && next.offset == *last.offset + last.count * last.type->size &&
        *last.type == *next.type) {
      last.count += next.count;
      return;
    }
    next.first = last.first + last.count;
  }
  check_piece_count(rows.size());
  rows.push_back(next);
}

/// Appends the leaves of a part in row-major order. The rows point into `whole`'s type.
void append_rows(std::vector<leaf_row>& rows, const field& whole, const part& place) {
  std::vector<leaf_row> each;
  if (const auto* nested = std::get_if<schema>(&whole.element)) {
    for (const field& member : nested->fields()) append_rows(each, member, part_of(member));
  } else {
    each.push_back({&std::get<leaf_type>(whole.element), 0, 1});
  }
  const std::size_t count = whole.element_count();
  if (!place.offset) return append_row(rows, {each[0].type, std::nullopt, count});
  const bool is_solid = each[0].count * each[0].type->size == whole.element_size();
  const std::size_t together = is_solid ? elements_together(place) : 1;
  for (std::size_t i = 0; i < count; i += together) {
    for (const leaf_row& row : each)
      append_row(rows, {row.type, element_offset(place, i) + *row.offset, row.count * together});
  }
}

const leaf_row& row_with(const std::vector<leaf_row>& rows, std::size_t leaf) {
  return *std::prev(std::ranges::upper_bound(rows, leaf, {}, &leaf_row::first));
}

/// The array that holds all these parts: `[3]` twice gives `[2][3]`, but `[3]` and `[2]` give
/// `[5]`.
std::vector<std::size_t> stacked_extents(std::span<const part> parts) {
  std::vector<std::size_t> extents = parts[0].extents;
  bool same_shape = true;
  std::size_t elements = 0;
  for (const part& next : parts) {
    same_shape &= next.extents == extents;
    elements += next.element_count();
  }
  extents.insert(extents.begin(), parts.size());
  return same_shape ? extents : std::vector{elements};
}

/// A time counts as an i64.
scalar number_in(const leaf_type& type) { return is_time(type) ? scalar::i64 : type.kind; }

bool is_half(scalar kind) { return kind == scalar::f16 || kind == scalar::bf16; }

}  // namespace

class field_maker::job {
 public:
  job(const field_maker& maker, std::vector<part> parts, const field_change& change)
      : maker_(maker),
        defaults_(maker.defaults_),
        change_(change),
        parts_(std::move(parts)),
        scales_(!change.scale.empty() || !change.offset.empty()),
        wanted_(!defaults_.matrix.empty() ? defaults_.type
                : change.undo             ? change.stored
                                          : change.type) {}

  made_field make(bool stacks) && {
    made_field made{{{}, common_element()}, {}};
    size_absent_part();
    const reshaping order(stacks ? stacked_extents(parts_) : parts_[0].extents, change_,
                          parts_[0].name);
    made.member.extents = order.extents();
    check_record_size(made.member.size());
    const auto stays = [&](const part& source) {
      return source.offset && source.element == made.member.element && !has_nulls(source);
    };
    if (!order.moves_elements() && !scales_ && !change_.bits &&
        std::ranges::all_of(parts_, stays)) {
      std::size_t offset = 0;
      for (const part& source : parts_)
        append_elements(made.pieces, source, std::exchange(offset, offset + source.size()));
      return made;
    }
    if (order.moves_elements() && std::holds_alternative<schema>(made.member.element))
      fail("field {} holds structs, and axes apply to arrays of leaves", excerpt(parts_[0].name));
    add_changed_pieces(made, order);
    return made;
  }

 private:
  using element = decltype(field::element);

  /// Gives the absent parts the type of the result too.
  element common_element() {
    const part* first = nullptr;
    std::optional<element> common;
    for (const part& source : parts_) {
      if (!source.offset) continue;
      element next = changed(source.element, source.name);
      if (!common) {
        first = &source;
        common = std::move(next);
      } else if (wanted_ && next.index() == 0 && common->index() == 0) {
        if (next != *common) common = leaf_type::of(*wanted_);
      } else if (next != *common) {
        fail(
            "fields {} and {} cannot share an array: they are {} and {}, and values are never "
            "cast unless the array is given a type",
            excerpt(first->name), excerpt(source.name), type_text({{}, first->element}),
            type_text({{}, source.element}));
      }
    }
    for (part& source : parts_) {
      if (source.offset) continue;
      if (!common) {
        const bool is_real = scales_ || std::holds_alternative<double>(*change_.missing);
        const bool is_huge = std::holds_alternative<std::uint64_t>(*change_.missing);
        common = leaf_type::of(result_kind(change_.stored.value_or(is_real   ? scalar::f64
                                                                   : is_huge ? scalar::u64
                                                                             : scalar::i64)));
      }
      source.element = *common;
    }
    return *common;
  }

  /// A lone absent source has as many elements as the shape asks for.
  void size_absent_part() {
    if (parts_.size() > 1 || parts_[0].offset) return;
    std::size_t count = 1;
    for (const std::ptrdiff_t extent : change_.shape) {
      count *= std::clamp<std::ptrdiff_t>(extent, 1, max_pieces + 1);
      check_piece_count(count - 1);
    }
    if (count > 1) parts_[0].extents = {count};
  }

  element changed(const element& old, const std::string& name) const {
    const auto* nested = std::get_if<schema>(&old);
    if (!nested) return changed(std::get<leaf_type>(old), name);
    if (change_ == field_change() && !defaults_.type) return old;
    std::vector<field> fields;
    bool differs = !defaults_.matrix.empty();
    for (const field& member : nested->fields()) {
      fields.push_back(
          {member.name, changed(member.element, name + '.' + member.name), member.extents});
      differs |= fields.back().element != member.element;
    }
    if (!differs) return old;
    return schema(std::move(fields), {.packed = is_packed(nested->fields(), nested->alignment())});
  }

  leaf_type changed(const leaf_type& old, const std::string& name) const {
    const auto refuse = [&](std::string_view cause) {
      fail<unsupported_type_error>("field {} is {}, {}", excerpt(name), to_string(old), cause);
    };
    const bool computes = wanted_ || scales_ || change_.bits;
    const bool is_named_time = is_time(old) && (change_.type || scales_ || change_.bits);
    if (old.kind == scalar::bytes && !is_named_time) {
      if (computes) refuse("which is not a number; leave it out, or leave it as it is");
      return old;
    }
    const scalar kind = number_in(old);
    if (change_.stored && !change_.undo && change_.stored != kind)
      refuse(fmt::format("but the selection says stored={}", traits_of(*change_.stored).name));
    if (change_.type && change_.type != wanted_ && !defaults_.matrix.empty() && !is_time(old)) {
      fail("field {} cannot be {} in a matrix of {}", excerpt(name), traits_of(*change_.type).name,
           traits_of(*wanted_).name);
    }
    const scalar result = result_kind(kind);
    if (change_.bits) {
      const scalar holder = change_.undo ? result : kind;
      const unsigned end = change_.bits->first + change_.bits->count;
      if (!is_integer(holder) || end > 8 * traits_of(holder).size) {
        fail("field {} is stored as {}, and bits {} to {} need an integer type that has them",
             excerpt(name), traits_of(holder).name, change_.bits->first, end - 1);
      }
    }
    const bool is_named = computes || is_of_default_kind(kind);
    if (result == old.kind && !scales_ && !change_.bits &&
        (!is_named || old.order == std::endian::native))
      return old;
    leaf_type made = leaf_type::of(result);
    if (const auto unit = old.label(label::unit); !unit.empty() && !scales_ && !change_.bits)
      made.labels.emplace(label::unit, unit);
    return made;
  }

  bool is_of_default_kind(scalar kind) const {
    return defaults_.type && ((is_float(kind) && is_float(*defaults_.type)) ||
                              (is_integer(kind) && is_integer(*defaults_.type)));
  }

  scalar result_kind(scalar kind) const {
    if (wanted_) return *wanted_;
    if (change_.undo && change_.bits)
      return unsigned_scalar((change_.bits->first + change_.bits->count + 7) / 8);
    if (change_.bits && is_integer(kind) && change_.bits->count == 8 * traits_of(kind).size)
      kind = unsigned_scalar(traits_of(kind).size);
    if (scales_ && (change_.undo || !is_float(kind))) kind = scalar::f64;
    if (change_.undo && change_.type == kind && is_half(kind)) kind = scalar::f32;
    return is_of_default_kind(kind) ? *defaults_.type : kind;
  }

  /// The first range with nulls that ends after an offset.
  auto masked_after(std::size_t offset) const { return maker_.masked_.upper_bound(offset); }

  bool has_nulls(const part& source) const {
    const auto range = masked_after(*source.offset);
    return range != maker_.masked_.end() &&
           range->second.begin <
               element_offset(source, source.element_count() - 1) + source.element_size();
  }

  void add_changed_pieces(made_field& made, const reshaping& order) const {
    std::vector<leaf_row> sources;
    std::vector<leaf_row> results;
    for (const part& source : parts_) append_rows(sources, source, source);
    made.member.offset = 0;
    append_rows(results, made.member, part_of(made.member));
    made.member.offset.reset();
    const std::size_t leaves = results.back().first + results.back().count;
    check_operands(change_.scale, "scale", leaves, order.last_extent());
    check_operands(change_.offset, "offset", leaves, order.last_extent());
    const bool goes_by_index =
        order.moves_elements() || change_.scale.size() > 1 || change_.offset.size() > 1;
    const bool any_nulls =
        std::ranges::any_of(parts_, [&](const part& one) { return one.offset && has_nulls(one); });
    if (goes_by_index && !any_nulls && sources.size() == 1 && add_pixels(made, sources[0], order))
      return;
    const bool one_by_one = goes_by_index || any_nulls;

    for (std::size_t leaf = 0, count = 0; leaf < leaves; leaf += count) {
      const std::size_t origin =
          order.moves_elements() ? reshaping::source_of(order.axes(), leaf) : leaf;
      const leaf_row& from = row_with(sources, origin);
      const leaf_row& to = row_with(results, leaf);
      piece next{from.offset.value_or(0) + (origin - from.first) * from.type->size,
                 *to.offset + (leaf - to.first) * to.type->size, to.type->size};
      if (!from.offset) next.from = 0;
      describe_change(next, from, *to.type, change_.undo ? origin : leaf);
      count = one_by_one || next.change.is_solitary()
                  ? 1
                  : std::min(from.first + from.count - origin, to.first + to.count - leaf);
      next.size *= count;
      if (next.change.puts_bits()) {
        value_change zero;
        zero.to = next.change.to;
        zero.to_size = next.change.to_size;
        zero.from_size = 0;
        append_piece(made.pieces, {0, next.to, next.size, zero});
      }
      append_piece(made.pieces, next);
    }
  }

  /// Takes a long array of numbers as one piece with a pixel map, if it can.
  bool add_pixels(made_field& made, const leaf_row& source, const reshaping& order) const {
    const auto* result = std::get_if<leaf_type>(&made.member.element);
    const std::size_t size = source.type->size;
    if (!result || !source.offset || change_.bits || size != source.type->number_size() ||
        size > sizeof(std::uint64_t) || !std::has_single_bit(size))
      return false;
    const std::array<std::span<const double>, 2> operands = {change_.scale, change_.offset};
    std::optional<pixel_map> map = find_pixels(order.axes(), operands, change_.undo);
    if (!map) return false;
    piece whole{*source.offset, 0, made.member.size()};
    for (std::size_t i = 0; i < map->channels.size(); ++i) {
      describe_change(whole, source, *result,
                      change_.undo ? map->source_element(i, 0) : map->result_element(i, 0));
      map->channels[i].scale = whole.change.scale;
      map->channels[i].offset = whole.change.offset;
    }
    whole.change.from_size = static_cast<std::uint8_t>(size);
    whole.change.to_size = static_cast<std::uint8_t>(result->size);
    whole.change.pixels = share(std::move(*map));
    made.pieces.push_back(std::move(whole));
    return true;
  }

  void check_operands(const std::vector<double>& numbers, const char* name, std::size_t leaves,
                      std::size_t last_extent) const {
    const std::size_t count = numbers.size();
    if (count <= 1 || count == leaves) return;
    if (count == last_extent && std::holds_alternative<leaf_type>(parts_[0].element)) return;
    fail("the {} of field {} has {} numbers, but the field has {}{}", name, excerpt(parts_[0].name),
         count, count_of(leaves, "value"),
         last_extent == leaves ? "" : fmt::format(", and {} along its last axis", last_extent));
  }

  /// `index` is the leaf's among those that `scale` and `offset` are counted along.
  void describe_change(piece& next, const leaf_row& source, const leaf_type& to,
                       std::size_t index) const {
    const leaf_type& from = *source.type;
    value_change& made = next.change;
    const auto range = masked_after(next.from);
    if (source.offset && range != maker_.masked_.end() && range->second.begin <= next.from) {
      next.mask = range->second.mask;
      made.has_nulls = true;
    }
    if (source.offset && !made.has_nulls && !scales_ && !change_.bits &&
        number_in(from) == number_in(to)) {
      if (from.order != to.order) made = value_change::reversal(from.number_size());
      return;
    }
    made.to = number_in(to);
    made.to_size = static_cast<std::uint8_t>(to.size);
    made.reverses_result = to.order != std::endian::native;
    if (!source.offset || made.has_nulls) {
      made.missing =
          missing_bits(to, source.offset ? name_at(*maker_.record_, next.from) : parts_[0].name);
    }
    made.from_size = static_cast<std::uint8_t>(source.offset ? from.size : 0);
    if (!source.offset) return;
    made.from = number_in(from);
    made.reverses_source = from.order != std::endian::native;
    made.clamps = (change_.overflow ? change_.overflow : defaults_.overflow) == overflow::clamp;
    if (scales_) {
      const auto pick = [&](const std::vector<double>& numbers, double neutral) {
        return std::bit_cast<std::uint64_t>(numbers.empty() ? neutral
                                                            : numbers[index % numbers.size()]);
      };
      made.scaling = change_.undo ? scaling::backwards : scaling::forwards;
      made.scale = pick(change_.scale, 1);
      // Adding -0.0 changes no number, and nor does subtracting 0.0.
      made.offset = pick(change_.offset, change_.undo ? 0.0 : -0.0);
    }
    if (change_.bits) {
      made.bits = change_.undo ? bit_use::puts : bit_use::takes;
      made.first_bit = static_cast<std::uint8_t>(change_.bits->first);
      made.bit_count = static_cast<std::uint8_t>(change_.bits->count);
    }
  }

  std::uint64_t missing_bits(const leaf_type& type, const std::string& name) const {
    const std::optional<missing_value>& given =
        change_.missing ? change_.missing : defaults_.missing;
    if (!given)
      fail("field {} has nulls; say with `missing` what takes their place", excerpt(name));
    if (change_.undo) {
      fail<unsupported_type_error>("field {} has nulls, which cannot be filled while writing back",
                                   excerpt(name));
    }
    if (number_in(type) == scalar::bytes) {
      fail<unsupported_type_error>("field {} has nulls, and no number can take their place in {}",
                                   excerpt(name), to_string(type));
    }
    const auto* real = std::get_if<double>(&*given);
    if (is_time(type) && real && std::isnan(*real)) return std::uint64_t{1} << 63;
    const std::optional<std::uint64_t> bits = bits_of_number(*given, number_in(type));
    if (!bits) {
      fail("field {} becomes {}, which cannot hold missing={}", excerpt(name), to_string(type),
           number_text(*given));
    }
    return *bits;
  }

  const field_maker& maker_;
  const selection_defaults& defaults_;
  const field_change& change_;
  std::vector<part> parts_;
  bool scales_;
  std::optional<scalar> wanted_;  ///< The type that the caller named for all of the result.
};

part absent_part(const std::string& name) { return {{name, leaf_type::bytes(1)}}; }

field_maker::field_maker(const std::optional<schema>& record, const selection_defaults& defaults,
                         const field_map& masks)
    : record_(record), defaults_(defaults) {
  for (const auto& [name, mask_name] : masks) {
    const std::optional<part> values = record ? record->find(name) : std::nullopt;
    const std::optional<part> mask = record ? record->find(mask_name) : std::nullopt;
    if (!values || !mask || mask->element_size() != 1 ||
        (mask->element_count() != 1 && mask->element_count() != values->element_count())) {
      fail("the null mask {} must be a field with one bool, or one for each element of field {}",
           excerpt(mask_name), excerpt(name));
    }
    const bool is_shared = mask->element_count() == 1;
    const std::size_t count = values->element_count();
    const std::size_t together = is_shared && elements_together(*values) == count ? count : 1;
    check_piece_count(masked_.size() + count - 1);
    for (std::size_t i = 0; i < count; i += together) {
      const std::size_t begin = element_offset(*values, i);
      masked_[begin + together * values->element_size()] = {begin, element_offset(*mask, i)};
    }
  }
}

made_field field_maker::make(std::vector<part> parts, bool stacks,
                             const field_change& change) const {
  return job(*this, std::move(parts), change).make(stacks);
}

}  // namespace interlane::detail
