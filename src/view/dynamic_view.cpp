#include "interlane/view/dynamic_view.hpp"

#include <algorithm>
#include <cstdint>
#include <map>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "interlane/layout/formula.hpp"
#include "record/rules.hpp"
#include "record/selection.hpp"
#include "view/storage.hpp"
#include "view/strided.hpp"

namespace interlane {

using detail::fail;
using detail::view_access;

dynamic_view view_access::make_block(shared_geometry shape, std::byte* block, std::size_t count,
                                     device where, bool writable) {
  if (block == nullptr && count > 0) fail("the pointer to {} records is null", count);
  const std::vector<std::size_t> offsets = shape->block_offsets(count);
  std::vector<std::byte*> bases(shape->groups.size());
  for (std::size_t group = 0; group < bases.size(); ++group) bases[group] = block + offsets[group];
  return make(std::move(shape), std::move(bases), count, where, writable);
}

dynamic_view::dynamic_view(std::shared_ptr<const detail::storage> storage, std::size_t first,
                           std::size_t count, bool writable)
    : storage_(std::move(storage)), first_(first), count_(count), writable_(writable) {}

dynamic_view::dynamic_view(const interlane::schema& record, const interlane::layout& layout,
                           void* data, std::size_t count, interlane::device where)
    : dynamic_view(view_access::make_block(detail::arrange(record, layout),
                                           static_cast<std::byte*>(data), count, where)) {
  if (storage_->bases.size() > 1) {
    fail(
        "in {} this record has {} staggered groups, so give the block as a span of bytes; for "
        "arrays of your own, give a pointer for each field",
        layout.text(), storage_->bases.size());
  }
}

dynamic_view::dynamic_view(const interlane::schema& record, const interlane::layout& layout,
                           std::span<std::byte> block, std::size_t count, interlane::device where)
    : dynamic_view(
          view_access::make_block(detail::arrange(record, layout), block.data(), count, where)) {
  const std::size_t needed = storage_->shape->block_bytes(count);
  if (block.size() < needed) {
    fail(
        "{} records in {} take {} bytes, but the block has {}; for arrays of your own, give a "
        "pointer for each field",
        count, layout.text(), needed, block.size());
  }
}

dynamic_view::dynamic_view(const interlane::schema& record, const interlane::layout& layout,
                           std::span<const std::byte> block, std::size_t count,
                           interlane::device where)
    : dynamic_view(record, layout, std::span(const_cast<std::byte*>(block.data()), block.size()),
                   count, where) {
  writable_ = false;
}

dynamic_view::dynamic_view(const interlane::schema& record, const interlane::layout& layout,
                           const void* data, std::size_t count, interlane::device where)
    : dynamic_view(record, layout, const_cast<void*>(data), count, where) {
  writable_ = false;
}

dynamic_view::dynamic_view(const interlane::schema& record, const std::vector<strided>& fields,
                           std::size_t count, interlane::device where)
    : dynamic_view(detail::describe(record, fields, count, where)) {}

const schema& dynamic_view::schema() const noexcept {
  return storage_->shown ? storage_->shown->record : storage_->shape->record;
}

bool dynamic_view::changes_values() const noexcept { return storage_->shown != nullptr; }

void detail::refuse_changing_view() {
  fail("this view's selection changes values, so they lie nowhere in memory; convert it first");
}

const std::optional<layout>& dynamic_view::layout() const noexcept { return storage_->shape->rule; }

device dynamic_view::device() const noexcept { return storage_->where; }

std::byte* detail::address_in(const records& all, std::size_t offset, std::size_t size,
                              std::size_t i) {
  return value_at(all, all.shape->place_at(offset), size, i);
}

void* dynamic_view::address(std::size_t leaf, std::size_t i) const {
  const auto [offset, size] = detail::locate_leaf(schema(), leaf);
  if (i >= count_) fail("there is no record {}: the view has {}", i, count_);
  return detail::address_in(view_access::records_of(*this), offset, size, i);
}

void* dynamic_view::address(std::string_view leaf, std::size_t i) const {
  const auto index = schema().find_leaf(leaf);
  if (!index) {
    fail<unknown_field_error>("there is no leaf {}; the fields are {}", detail::quote(leaf),
                              detail::list_fields(schema()));
  }
  return address(*index, i);
}

dynamic_view dynamic_view::slice(std::size_t first, std::size_t count) const {
  if (first > count_ || count > count_ - first) {
    fail("cannot take {} records from record {} of a view that has {}", count, first, count_);
  }
  return {storage_, first_ + first, count, writable_};
}

dynamic_view dynamic_view::moved(detail::function_ref<std::byte*(std::byte*)> move,
                                 std::size_t count) const {
  if (first_ != 0 || (layout() && storage_->bases.size() > 1))
    fail("a slice, or a block with several groups, cannot be moved; make a new view");
  detail::storage held{storage_->shape, storage_->bases, storage_->where};
  for (std::byte*& base : held.bases) {
    base = move(base);
    if (base == nullptr && count > 0) fail("the pointer to {} records is null", count);
  }
  if (storage_->shown) {
    held.stored = std::make_shared<const detail::storage>(held);
    held.shown = storage_->shown;
  }
  return view_access::make(std::move(held), count, writable_);
}

dynamic_view dynamic_view::select(const selection& fields) const {
  if (fields.empty()) fail("the selection names no field");
  const bool padded = !detail::is_packed(schema().fields(), schema().alignment());
  return select(detail::selected_access::resolve(fields, schema(), {}, padded));
}

dynamic_view dynamic_view::select(const selected& fields) const {
  const detail::selected_bytes* bytes = detail::selected_access::bytes(fields);
  if (bytes == nullptr) fail("the selection has no field of fixed size");
  if (bytes->source != schema()) {
    fail("the selection was resolved against `{}`, but this view has `{}`", bytes->source.text(),
         schema().text());
  }
  if (!changes_values() && !fields.changes_values())
    return view_access::relabel(*this, *fields.record(), bytes->pieces);
  return view_access::show_as(
      view_access::stored(*this), *fields.record(),
      changes_values() ? detail::chain_pieces(storage_->shown->pieces, bytes->pieces, schema())
                       : bytes->pieces);
}

dynamic_view view_access::show_as(const dynamic_view& view, const schema& record,
                                  std::vector<piece> pieces) {
  if (std::ranges::all_of(pieces, [](const piece& next) { return next.change.is_none(); }))
    return relabel(view, record, pieces);
  std::vector<std::pair<std::size_t, std::size_t>> ranges;
  bool takes_bits = false;
  for (const piece& next : pieces) {
    if (!next.change.is_constant()) ranges.emplace_back(next.from, next.from + next.source_size());
    if (next.change.has_nulls) ranges.emplace_back(next.mask, next.mask + 1);
    takes_bits |= next.change.bits == bit_use::takes;
  }
  if (ranges.empty()) ranges.emplace_back(0, view.schema().size());
  std::ranges::sort(ranges);
  // The stored view has just the bytes that are taken, so that writing leaves the others alone.
  std::vector<piece> taken;
  std::size_t done = 0;
  for (const auto& [begin, end] : ranges) {
    const std::size_t start = std::max(begin, done);
    if (start < end) append_piece(taken, {start, start, end - start});
    done = std::max(done, end);
  }
  storage held = *relabel(view, view.schema(), taken).storage_;
  if (takes_bits) {
    geometry shape = *held.shape;
    for (group_geometry& group : shape.groups) group.owned = false;
    held.shape = std::make_shared<const geometry>(std::move(shape));
  }
  held.stored = std::make_shared<const storage>(held);
  held.shown = std::make_shared<const shown_record>(shown_record{record, std::move(pieces)});
  return make(std::move(held), view.first_ + view.count_, view.writable_)
      .slice(view.first_, view.count_);
}

dynamic_view view_access::relabel(const dynamic_view& view, const schema& record,
                                  std::span<const piece> pieces) {
  const geometry& whole = *shape(view);
  geometry part{.record = record, .rule = std::nullopt, .width = whole.width};
  constexpr std::size_t unused = SIZE_MAX;
  std::vector<std::size_t> new_group(whole.groups.size(), unused);
  std::map<std::size_t, std::size_t> taken;  // The start of each range of the record, by its end.
  std::vector<std::byte*> bases;
  const auto open_group = [&](std::size_t group) {
    bases.push_back(view.storage_->bases[group]);
    part.groups.push_back({.tile_stride = whole.groups[group].tile_stride});
    return bases.size() - 1;
  };
  for (const piece& bytes : pieces) {
    whole.for_each_run(bytes.from, bytes.size, [&](const leaf_run& run) {
      const auto [group, offset] = run.place;
      if (new_group[group] == unused) new_group[group] = open_group(group);
      // The runs of a group never overlap, so bytes that come again get a group of their own.
      const auto next = taken.upper_bound(run.offset);
      const bool is_repeat = next != taken.end() && next->second < run.offset + run.size;
      if (!is_repeat) taken.emplace_hint(next, run.offset + run.size, run.offset);
      part.runs.push_back({bytes.to + run.offset - bytes.from,
                           run.size,
                           {is_repeat ? open_group(group) : new_group[group], offset}});
    });
  }
  part.finish();
  for (std::size_t group = 0; group < whole.groups.size(); ++group) {
    if (new_group[group] == unused) continue;
    group_geometry& kept = part.groups[new_group[group]];
    kept.owned = whole.groups[group].owned && kept.leaf_bytes == whole.groups[group].leaf_bytes;
  }
  storage held{.shape = std::make_shared<const geometry>(std::move(part)),
               .bases = std::move(bases),
               .where = view.device(),
               .vector_stream = vector_stream(view)};
  return make(std::move(held), view.first_ + view.count_, view.writable_)
      .slice(view.first_, view.count_);
}

}  // namespace interlane
