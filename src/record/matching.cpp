#include "record/matching.hpp"

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/scanner.hpp"
#include "record/leaf_type.hpp"
#include "record/name_patterns.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

/// Plain bytes convert to and from any opaque leaf of their size.
bool are_interchangeable(const leaf_type& from, const leaf_type& to) {
  if (from.kind != to.kind || from.size != to.size) return false;
  const auto is_plain = [](const leaf_type& type) {
    return type.meaning == meaning::none && type.label(label::type).empty();
  };
  if (is_plain(from) || is_plain(to)) return true;
  return from.meaning == to.meaning && from.label(label::type) == to.label(label::type) &&
         (!is_time(from) || from.label(label::unit) == to.label(label::unit));
}

std::string shape_text(const std::vector<std::size_t>& extents) {
  std::string text;
  for (const std::size_t extent : extents) text += fmt::format("[{}]", extent);
  return text.empty() ? "one value" : "an array " + text;
}

/// The leaves that a name in a map stands for: those of a part, or of fields named like its parts.
std::vector<leaf> mapped_leaves(const schema& record, const std::string& name, const char* side) {
  std::vector<leaf> leaves;
  if (const auto whole = record.find(name)) append_leaves(leaves, *whole, name);
  if (leaves.size() == 1 && leaves[0].name == name) return leaves;
  for (const field& member : record.fields()) {
    const bool is_inside = member.name.size() > name.size() && member.name.starts_with(name) &&
                           (member.name[name.size()] == '.' || member.name[name.size()] == '[');
    if (is_inside) append_leaves(leaves, part_of(member), member.name);
  }
  if (leaves.empty()) {
    fail<unknown_field_error>("the map names {}, but the {} has no such field; it has {}",
                              quote(name), side, list_fields(record));
  }
  return leaves;
}

part part_of_leaf(const leaf& value) { return {{value.name, value.type, {}, value.offset}}; }

class matcher {
 public:
  /// The prefixes name the two records in messages, if they are elements of arrays.
  matcher(const schema& from, const schema& to, std::vector<std::string>& notes,
          std::string from_prefix = {}, std::string to_prefix = {})
      : from_(from),
        to_(to),
        notes_(notes),
        from_prefix_(std::move(from_prefix)),
        to_prefix_(std::move(to_prefix)) {}

  std::vector<piece> match(const field_map& map) && {
    for (const field_pair& pair : map) fill_pair(pair);
    for (const field& member : to_.fields()) fill_by_name(part_of(member));
    return std::move(pieces_);
  }

 private:
  value_change change_between(const part& source, const part& target) {
    const auto& from = std::get<leaf_type>(source.element);
    const auto& to = std::get<leaf_type>(target.element);
    const auto source_name = [&] { return quote(from_prefix_ + source.name); };
    if (!are_interchangeable(from, to)) {
      fail(
          "field {} is {} in the source, but {} is {} in the destination; a conversion moves bits "
          "and never changes a type, unless a selection names one",
          source_name(), to_string(from), quote(to_prefix_ + target.name), to_string(to));
    }
    const std::string_view unit = is_time(from) ? "" : from.label(label::unit);
    if (!unit.empty() && to.label(label::unit).empty()) {
      notes_.push_back(fmt::format("field {} is in {}, and the destination has no unit",
                                   source_name(), quote(unit)));
    } else if (!unit.empty() && unit != to.label(label::unit)) {
      fail(
          "field {} is in {} in the source, but in {} in the destination; values are never scaled, "
          "so convert them to one unit first",
          source_name(), quote(unit), quote(to.label(label::unit)));
    }
    if (from.order == to.order) return {};
    return value_change::reversal((from.order == std::endian::native ? to : from).number_size());
  }

  /// The parts have the same extents, and their elements are both leaves or both records.
  void fill(const part& source, const part& target) {
    const std::size_t size = target.element_size();
    std::vector<piece> each{{0, 0, size}};
    if (std::holds_alternative<leaf_type>(target.element)) {
      each[0].change = change_between(source, target);
    } else {
      each = match_elements(source, target);
    }
    if (each.size() == 1 && each[0].size == size && source.element_size() == size)
      return append_elements(pieces_, source, *target.offset, each[0].change);
    for (std::size_t i = 0, count = target.element_count(); i < count; ++i) {
      for (const piece& inner : each) {
        append_piece(pieces_, {element_offset(source, i) + inner.from,
                               *target.offset + i * size + inner.to, inner.size, inner.change});
      }
    }
  }

  std::vector<piece> match_elements(const part& source, const part& target) {
    const auto& from = std::get<schema>(source.element);
    const auto& to = std::get<schema>(target.element);
    if (from == to) return {{0, 0, to.size()}};
    std::vector<piece> inside =
        matcher(from, to, notes_, from_prefix_ + source.name + '.', to_prefix_ + target.name + '.')
            .match({});
    // Structs that differ only in labels or alignments are one piece, whatever their padding.
    const auto stays = [](const piece& next) {
      return next.from == next.to && next.change.is_none();
    };
    if (from.size() == to.size() && from.value_bytes() == to.value_bytes() &&
        std::ranges::all_of(inside, stays))
      return {{0, 0, to.size()}};
    return inside;
  }

  static bool are_alike(const part& source, const part& target) {
    return source.extents == target.extents && source.element.index() == target.element.index();
  }

  /// Whether the elements of two parts that are alike pair up by name, as two leaves always do.
  static bool have_same_members(const part& source, const part& target) {
    const auto* nested = std::get_if<schema>(&target.element);
    return !nested || nested->native() == std::get<schema>(source.element).native();
  }

  /// The first range that a pair has filled and that ends after `offset`.
  auto mapped_after(std::size_t offset) const { return mapped_.upper_bound(offset); }

  void fill_by_name(const part& target) {
    const std::size_t begin = *target.offset;
    const auto mapped = mapped_after(begin);
    const bool is_free = mapped == mapped_.end() || mapped->second >= begin + target.size();
    if (!is_free && mapped->second <= begin && mapped->first >= begin + target.size()) return;

    const auto* nested = std::get_if<schema>(&target.element);
    const std::optional<part> source = from_.find(target.name);
    // A single nested record goes field by field, since the source may have some of them flat.
    if (is_free && source && are_alike(*source, target) && (!nested || !target.extents.empty()))
      return fill(*source, target);
    if (is_free && source && source->extents != target.extents && !has_flat_parts(target.name)) {
      fail(
          "field {} is {} in the source, but {} in the destination; to take only some elements, "
          "select them or name them in a map",
          quote(to_prefix_ + target.name), shape_text(source->extents), shape_text(target.extents));
    }
    const bool can_fill_parts = !is_free || source || has_flat_parts(target.name);
    if (!can_fill_parts || (!nested && target.extents.empty())) refuse_missing(target.name);
    if (!target.extents.empty()) {
      for (std::size_t i = 0; i < target.extents[0]; ++i) {
        part row = part_at(target, i);
        row.name += fmt::format("[{}]", i);
        fill_by_name(row);
      }
      return;
    }
    for (const field& member : nested->fields()) {
      part inner = part_of(member, begin);
      inner.name = target.name + '.' + member.name;
      fill_by_name(inner);
    }
  }

  /// Whether the source has fields named like parts of this one, as a PLY has `rgb[0]`.
  bool has_flat_parts(const std::string& name) {
    if (!index_) index_.emplace(from_names_ = names_of(from_.fields()));
    return index_->has_parts_of(name);
  }

  [[noreturn]] void refuse_missing(const std::string& name) const {
    fail(
        "the destination's field {} is missing from the source, which has {}; map another field "
        "to it, or leave it out of the destination",
        quote(to_prefix_ + name), list_fields(from_));
  }

  void fill_mapped(const part& source, const part& target) {
    const std::size_t begin = *target.offset;
    const auto other = mapped_after(begin);
    if (other != mapped_.end() && other->second < begin + target.size())
      fail("the map fills {} twice", quote(name_at(to_, std::max(begin, other->second))));
    mapped_[begin + target.size()] = begin;
    fill(source, target);
  }

  /// Inside a pair, leaves go by name, or in order if no name agrees.
  void fill_pair(const field_pair& pair) {
    const auto source = from_.find(pair.from);
    const auto target = to_.find(pair.to);
    if (source && target && are_alike(*source, *target) &&
        target->strides == part_of(*target).strides && have_same_members(*source, *target))
      return fill_mapped(*source, *target);

    const std::vector<leaf> targets = mapped_leaves(to_, pair.to, "destination");
    std::vector<leaf> sources;
    std::string_view unmatched;
    for (const leaf& value : targets) {
      if (const auto index = from_.find_leaf(pair.from + value.name.substr(pair.to.size()))) {
        sources.push_back(from_.leaf_at(*index));
      } else {
        unmatched = value.name;
      }
    }
    if (sources.size() != targets.size()) {
      const bool some_agree = !sources.empty();
      sources = mapped_leaves(from_, pair.from, "source");
      if (sources.size() != targets.size()) {
        fail("the map sends {}, which has {} leaves, to {}, which has {}", quote(pair.from),
             sources.size(), quote(pair.to), targets.size());
      }
      if (some_agree) {
        fail(
            "the map sends {} to {}, whose leaves have the same names but for {}; map them one "
            "by one",
            quote(pair.from), quote(pair.to), quote(unmatched));
      }
    }
    for (std::size_t i = 0; i < targets.size(); ++i)
      fill_mapped(part_of_leaf(sources[i]), part_of_leaf(targets[i]));
  }

  const schema& from_;
  const schema& to_;
  std::vector<std::string>& notes_;
  std::string from_prefix_;
  std::string to_prefix_;
  std::vector<piece> pieces_;
  /// The ranges of the destination that pairs have filled: each one's start, by its end.
  std::map<std::size_t, std::size_t> mapped_;
  std::vector<std::string> from_names_;
  std::optional<name_index> index_;
};

}  // namespace

matching match_records(const schema& from, const schema& to, const field_map& map) {
  if (map.empty() && from == to) return {{{0, 0, to.size()}}};
  matching result;
  result.pieces = matcher(from, to, result.notes).match(map);
  return result;
}

}  // namespace interlane::detail
