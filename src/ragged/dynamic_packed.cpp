#include "interlane/ragged/dynamic_packed.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "device/cuda.hpp"
#include "interlane/base/trace.hpp"
#include "ragged/packers.hpp"
#include "record/rules.hpp"
#include "record/text.hpp"

namespace interlane {
namespace detail {
namespace {

bool is_sole_owner(const std::shared_ptr<packed_state>& state) {
  if (state.use_count() > 1) return false;
  // use_count() is a relaxed load. Dropping a copy synchronises with the threads that have dropped
  // theirs, so that their reads come before our writes.
  std::shared_ptr<packed_state>(state).reset();
  return true;
}

/// Lets `fill` build the object's next state, reusing the present one's memory if nobody shares it.
/// Only the tiles are overwritten in place. A packer sizes them last and needs no memory after
/// that, so a failed allocation leaves the object as it was.
template <class Fill>
void refill(dynamic_packed& packed, const Fill& fill) {
  const trace_range traced("pack");
  std::shared_ptr<packed_state>& own = packed_access::state(packed);
  auto next = std::make_shared<packed_state>();
  const bool reuses = is_sole_owner(own) && own->count > 0;
  if (reuses) {
    next->tiles = own->tiles.emptied();
    next->scratch = std::move(own->scratch);
    std::tie(next->sections, next->to_index, next->to_slot) =
        std::tuple_cat(std::exchange(own->spare_tables, {}));
  }
  try {
    fill(*next);
  } catch (...) {
    // If the caller's projection threw, or the GPU failed, while the old tiles were being
    // overwritten, the object becomes empty.
    if (reuses && next->tiles.size() > 0 && next->tiles.data() == own->tiles.data()) *own = {};
    throw;
  }
  if (reuses) {
    next->spare_tables = {own->sections, own->to_index, own->to_slot};
  } else {
    next->scratch.clear();  // Only someone who packs twice into one object will do so a third time.
  }
  own = std::move(next);
}

bool holds_same_bits(const field& held, const field& wanted);

/// A C++ type says nothing of meanings and labels.
bool holds_same_bits(const schema& held, const schema& wanted) {
  return held.size() == wanted.size() &&
         std::ranges::equal(held.fields(), wanted.fields(), [](const field& a, const field& b) {
           return a.name == b.name && a.offset == b.offset && holds_same_bits(a, b);
         });
}

bool holds_same_bits(const field& held, const field& wanted) {
  if (held.extents != wanted.extents || held.element.index() != wanted.element.index())
    return false;
  if (const auto* nested = std::get_if<schema>(&held.element))
    return holds_same_bits(*nested, std::get<schema>(wanted.element));
  const auto& a = std::get<leaf_type>(held.element);
  const auto& b = std::get<leaf_type>(wanted.element);
  return a.kind == b.kind && a.size == b.size && a.order == b.order;
}

std::uint32_t place_of(const packed_state& state, const ragged_member& member) {
  const field& wanted = member.described;
  if (member.is_list) {
    const std::size_t number = list_number(state, wanted.name);
    if (!holds_same_bits(field{{}, state.lists[number].type}, wanted)) {
      fail("list {} is packed as {}, but the struct has {}", quote(wanted.name),
           to_string(state.lists[number].type), type_text(wanted));
    }
    return static_cast<std::uint32_t>(number);
  }
  if (!state.in_lane)
    fail("the packed records have only lists, and no field {}", quote(wanted.name));
  const field& held = state.in_lane->fields()[field_index(*state.in_lane, wanted.name)];
  if (!holds_same_bits(held, wanted)) {
    fail("field {} is packed as {}, but the struct has {}", quote(wanted.name), type_text(held),
         type_text(wanted));
  }
  return static_cast<std::uint32_t>(*held.offset);
}

void clear_item_padding(const packed_state& state, std::size_t list,
                        std::span<const std::byte> mask) {
  const packed_parts parts = state.parts();
  for (std::size_t tile = 0; tile < parts.tile_count(); ++tile) {
    const std::int64_t* section = parts.sections_of(tile) + 1 + list;
    auto* const end = reinterpret_cast<packed_word*>(state.tiles.data() + section[1]);
    std::size_t byte = 0;
    for (auto* row = reinterpret_cast<packed_word*>(state.tiles.data() + section[0]); row != end;
         row += parts.lanes) {
      packed_word kept = 0;
      for (unsigned shift = 0; shift < 32; shift += 8)
        kept |= static_cast<packed_word>(mask[byte++ % mask.size()]) << shift;
      for (std::size_t l = 0; l < parts.lanes; ++l) row[l] &= kept;
    }
  }
}

template <class Item>
std::vector<Item> on_host(const reusable_block& block, device where) {
  if (block.size() == 0) return {};
  const gpu_scope scope(where == device::cuda ? gpu_of_memory(block.data()) : any_gpu);
  std::vector<Item> items(block.size() / sizeof(Item));
  copy_memory(items.data(), device::cpu, block.data(), where, block.size());
  return items;
}

}  // namespace

void assign_records(dynamic_packed& packed, const std::vector<ragged_member>& members,
                    const record_source& source, const pack_options& options) {
  refill(packed, [&](packed_state& state) {
    std::vector<field> fields;
    std::vector<list_info> lists;
    for (const auto& [described, is_list, item_mask] : members) {
      if (is_list) {
        lists.push_back({described.name, std::get<leaf_type>(described.element)});
      } else {
        fields.push_back({described.name, described.element, described.extents});
      }
    }
    state.describe(fields.empty() ? std::nullopt : std::optional(schema(fields)), std::move(lists),
                   source.count, options.lanes, device::cpu);
    std::vector<std::uint32_t> places;
    places.reserve(members.size());
    for (const ragged_member& member : members) places.push_back(place_of(state, member));
    pack_on_cpu(state, source, places.data(), options);
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (!members[i].item_mask.empty()) clear_item_padding(state, places[i], members[i].item_mask);
    }
  });
}

void fail_packed_lookup(std::size_t index, const dynamic_packed& packed) {
  if (index >= packed.size()) fail("there is no record {} among {}", index, packed.size());
  fail("these packed records are on the GPU; read view() in a kernel, or call to(device::cpu)");
}

}  // namespace detail

dynamic_packed::dynamic_packed() : state_(std::make_shared<detail::packed_state>()) {}

void dynamic_packed::assign(const csr_view& source, const pack_options& options) {
  detail::refill(*this,
                 [&](detail::packed_state& state) { detail::assign_csr(state, source, options); });
}

dynamic_packed dynamic_packed::to(interlane::device where) const {
  using detail::packed_state;
  if (where == device()) return *this;
  if (where == device::cuda) require_cuda();
  const gpu_scope scope(where == device::cuda ? any_gpu
                                              : detail::gpu_of_memory(state_->sections.data()));
  packed_state moved = *state_;
  moved.where = where;
  moved.scratch.clear();
  moved.spare_tables = {};
  for (const auto block : {&packed_state::tiles, &packed_state::sections, &packed_state::to_index,
                           &packed_state::to_slot}) {
    const detail::reusable_block& from = (*state_).*block;
    (moved.*block).resize(from.size(), where);
    detail::copy_memory((moved.*block).data(), where, from.data(), device(), from.size());
  }
  return detail::share(std::move(moved));
}

detail::packed_parts dynamic_packed::locate(const std::vector<detail::ragged_member>& members,
                                            std::uint32_t* places) const {
  for (const detail::ragged_member& member : members) *places++ = detail::place_of(*state_, member);
  return state_->parts();
}

std::size_t dynamic_packed::size() const noexcept { return state_->count; }
device dynamic_packed::device() const noexcept { return state_->where; }
const std::optional<schema>& dynamic_packed::schema() const noexcept { return state_->record; }
std::span<const list_info> dynamic_packed::lists() const noexcept { return state_->lists; }
std::size_t dynamic_packed::lanes() const noexcept { return state_->shape.lanes; }
std::size_t dynamic_packed::sort_window() const noexcept { return state_->window; }

std::span<const std::byte> dynamic_packed::bytes() const noexcept {
  return {state_->tiles.data(), state_->tiles.size()};
}

std::vector<std::size_t> dynamic_packed::tile_offsets() const {
  if (empty()) return {0};
  const auto sections = detail::on_host<std::size_t>(state_->sections, device());
  std::vector<std::size_t> offsets;
  for (std::size_t i = 0; i < sections.size(); i += state_->shape.sections())
    offsets.push_back(sections[i]);
  return offsets;
}

std::vector<std::size_t> dynamic_packed::permutation() const {
  std::vector<std::size_t> indices(size());
  std::iota(indices.begin(), indices.end(), 0);
  const auto moves = detail::on_host<std::int32_t>(state_->to_index, device());
  for (std::size_t slot = 0; slot < moves.size(); ++slot) indices[slot] += moves[slot];
  return indices;
}

double dynamic_packed::padding_ratio() const noexcept {
  return detail::padding_ratio(bytes().size(), state_->useful_bytes());
}

double dynamic_packed::unsorted_padding_ratio() const {
  return detail::padding_ratio(detail::unsorted_bytes(detail::state_of(to(device::cpu))),
                               state_->useful_bytes());
}

dynamic_packed pack(const csr_view& source, const pack_options& options) {
  dynamic_packed packed;
  packed.assign(source, options);
  return packed;
}

dynamic_packed pack(const table& source, const pack_options& options) {
  return pack(source.view(), options);
}

}  // namespace interlane
