#include "algorithm/operands.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "algorithm/cpu/numbers.hpp"
#include "algorithm/indexed_move.hpp"
#include "base/fail.hpp"
#include "convert/overlap.hpp"
#include "device/cuda.hpp"
#include "device/sharing.hpp"
#include "interlane/algorithm/arguments.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

// A wave of this size stays in the last-level cache of a CPU or a GPU.
constexpr std::size_t wave_bytes = std::size_t{8} << 20;

const char* place_of(const dynamic_view& all) {
  return all.device() == device::cuda ? "on the GPU" : "on the host";
}

void check_type(const schema& record, const number_role& role) {
  if (record.leaf_count() != 1) {
    fail("the {} must have one leaf, not the {} of `{}`; select one field", role.many,
         record.leaf_count(), list_fields(record));
  }
  const leaf_type& type = record.leaves()[0].type;
  if (type.kind == scalar::bytes || (type.kind == scalar::boolean && !role.takes_bools) ||
      (key_code::of(type.kind).infinity != 0 && !role.takes_floats)) {
    fail("the {} must be {}, not {}", role.many,
         role.takes_floats  ? "numbers"
         : role.takes_bools ? "bools or integers"
                            : "integers",
         to_string(type));
  }
}

number_list list_in(const dynamic_view& numbers) {
  const leaf_type& type = numbers.schema().leaves()[0].type;
  return {numbers.empty() ? nullptr : static_cast<std::byte*>(numbers.address(0, 0)),
          view_access::shape(numbers)->groups[0].tile_stride, numbers.size(), type.size,
          key_code::of(type.kind)};
}

held_records borrow_block(const shared_geometry& rows, std::size_t count, device where,
                          cuda_stream stream) {
  std::shared_ptr<std::byte> memory = borrow_memory(rows->group_bytes(0, count), where, stream);
  return {view_access::make_block(rows, memory.get(), count, where), std::move(memory)};
}

}  // namespace

dynamic_view view_of_numbers(const leaf_type& type, const void* data, std::size_t count,
                             device where, bool writable) {
  static const std::vector<shared_geometry> shapes = [] {
    std::vector<shared_geometry> each;
    for (int kind = 0; kind <= static_cast<int>(scalar::bytes); ++kind) {
      const field value{"value", leaf_type::of(static_cast<scalar>(kind))};
      each.push_back(arrange(schema(std::vector{value}), "aos"));
    }
    return each;
  }();
  if (type.kind == scalar::bytes) fail("numbers of {} bytes are too wide", type.size);
  return view_access::make_block(shapes[static_cast<std::size_t>(type.kind)],
                                 static_cast<std::byte*>(const_cast<void*>(data)), count, where,
                                 writable);
}

std::unique_ptr<const processor> processor_for(const dynamic_view& all,
                                               const convert_options& options) {
  if (all.device() == device::cpu) return make_cpu_processor(options);
  std::unique_ptr<const processor> made = make_cuda_processor(options, gpu_of_records(all));
  made->admit(all, "records");
  return made;
}

std::unique_ptr<const processor> processor_for(const dynamic_view& from, const dynamic_view& to,
                                               const convert_options& options) {
  if (from.device() != to.device()) {
    fail("the source is {}, but the destination is {}; convert one of them first", place_of(from),
         place_of(to));
  }
  check_writable(to, "destination");
  // Pinned and managed memory belong to no GPU, and leave the choice to the destination.
  std::unique_ptr<const processor> made;
  if (from.device() == device::cuda && gpu_of_records(from) == any_gpu) {
    made = make_cuda_processor(options, gpu_of_records(to));
    made->admit(from, "records");
  } else {
    made = processor_for(from, options);
  }
  made->admit(to, "destination");
  return made;
}

void check_one_device(const dynamic_view& first, std::span<const dynamic_view> all) {
  for (const dynamic_view& one : all) {
    if (one.device() != first.device())
      fail("some containers of the zip are on the host, and some on the GPU; convert them first");
  }
}

void check_one_count(std::span<const dynamic_view> all) {
  for (const dynamic_view& one : all) {
    if (one.size() != all[0].size()) {
      fail("the containers of a zip must be equally long, but one has {} records and another {}",
           all[0].size(), one.size());
    }
  }
}

std::unique_ptr<const processor> processor_for_zip(std::span<const dynamic_view> written,
                                                   const convert_options& options) {
  for (const dynamic_view& one : written) {
    if (one.changes_values()) refuse_changing_view();
    check_writable(one, "records");
  }
  check_one_device(written[0], written);
  check_one_count(written);
  std::unique_ptr<const processor> made = processor_for(written[0], options);
  for (const dynamic_view& one : written.subspan(1)) made->admit(one, "records");
  return made;
}

std::unique_ptr<const processor> processor_for_zip(std::span<const dynamic_view> from,
                                                   std::span<const dynamic_view> to,
                                                   const convert_options& options) {
  check_one_device(from[0], from);
  check_one_device(to[0], to);
  check_one_count(from);
  std::unique_ptr<const processor> made = processor_for(from[0], to[0], options);
  for (std::size_t k = 1; k < from.size(); ++k) {
    check_writable(to[k], "destination");
    made->admit(from[k], "records");
    made->admit(to[k], "destination");
  }
  return made;
}

const dynamic_view* find_overlap(const dynamic_view& read, std::span<const dynamic_view> written) {
  for (const dynamic_view& one : written) {
    if (!read.empty() && !one.empty() && may_overlap(read, one)) return &one;
  }
  return nullptr;
}

void check_writable(const dynamic_view& all, const char* name) {
  if (!all.writable()) fail("cannot write the {}: the view is read-only", name);
  check_distinct(view_access::stored_shape(all), view_access::stored_records(all), all.size());
}

shared_geometry row_geometry(const schema& record) {
  // One lane leaves the holes out, but a long array of packed structs fits no layout except aos.
  const bool closes_holes = has_holes(record) && default_layout(record) != "aos";
  return arrange(record, closes_holes ? "aosoa:1" : "aos");
}

shared_geometry row_geometry(const dynamic_view& all) {
  if (all.changes_values()) return row_geometry(all.schema());
  return kept_plan(all, all)->rows([&] { return row_geometry(all.schema()); });
}

held_records borrow_rows(const shared_geometry& rows, std::size_t count, const processor& on) {
  return borrow_block(rows, count, on.where, on.options.stream);
}

held_records copy_as_rows(const dynamic_view& all, const processor& on) {
  held_records rows = borrow_rows(row_geometry(all), all.size(), on);
  convert(all, rows.view, on.options);
  return rows;
}

routing routes_between(const dynamic_view& from, const dynamic_view& to) {
  return kept_plan(from, to)->by_index().routes();
}

void gather_unchecked(const dynamic_view& from, const number_list& indices, const dynamic_view& to,
                      const processor& on) {
  if (indices.count == 0) return;
  indexed_move(from, indices, to, on).run(to, in_order, indices.count, false);
}

zipped_move::zipped_move(std::span<const dynamic_view> from, std::span<const dynamic_view> written,
                         const processor& on)
    : on_(on) {
  for (const dynamic_view& one : from) {
    sources_.push_back(find_overlap(one, written) != nullptr ? copy_as_rows(one, on)
                                                             : held_records{one, nullptr});
  }
}

void zipped_move::run(const number_list& from_indices, std::span<const dynamic_view> to,
                      const number_list& to_indices, std::size_t count, bool is_checked) const {
  std::vector<indexed_move> moves;
  moves.reserve(to.size());
  for (std::size_t k = 0; k < to.size(); ++k)
    moves.emplace_back(sources_[k].view, from_indices, to[k], on_);
  if (count == 0) return;
  const bool checks_first = on_.options.keeps_destination;
  for (std::size_t k = 0; k < to.size() && checks_first && !is_checked; ++k) moves[k].check(count);
  for (std::size_t k = 0; k < to.size(); ++k) moves[k].run(to[k], to_indices, count, checks_first);
}

void zipped_move::check(const number_list& from_indices, std::span<const dynamic_view> to,
                        std::size_t count) const {
  for (std::size_t k = 0; k < to.size() && on_.options.keeps_destination; ++k) {
    const dynamic_view& from = sources_[k].view;
    if (from.changes_values() || to[k].changes_values())
      indexed_move(from, from_indices, to[k], on_).check(count);
  }
}

held_records borrow_wave(const dynamic_view& all, const processor& on) {
  const std::size_t wave = std::min(all.size(), divide_up(wave_bytes, all.schema().size()));
  return borrow_rows(row_geometry(all), wave, on);
}

void keep_only(const dynamic_view& all, const number_list& indices, const held_records& buffer,
               const processor& on) {
  keep_only(std::span(&all, 1), indices, std::span(&buffer, 1), on);
}

void keep_only(std::span<const dynamic_view> all, const number_list& indices,
               std::span<const held_records> buffers, const processor& on) {
  if (indices.count == 0 || indices.count == all[0].size()) return;
  std::size_t wave = indices.count;
  std::vector<shared_plan> plans;
  std::vector<const converter*> steps;
  std::vector<ready_plan> ways_back;
  for (std::size_t k = 0; k < all.size(); ++k) {
    wave = std::min(wave, buffers[k].view.size());
    plans.push_back(kept_plan(all[k], buffers[k].view));
    steps.push_back(&plans.back()->by_index());
    ways_back.emplace_back(buffers[k].view, all[k]);
  }
  // Each wave is read from every container before it is written to any, as two may share memory.
  for (std::size_t first = 0; first < indices.count; first += wave) {
    const std::size_t count = std::min(wave, indices.count - first);
    for (std::size_t k = 0; k < all.size(); ++k) {
      on.move(*steps[k], view_access::records_of(all[k]), indices.slice(first, count),
              view_access::records_of(buffers[k].view), in_order, count);
    }
    for (std::size_t k = 0; k < all.size(); ++k)
      ways_back[k].run(buffers[k].view.slice(0, count), all[k].slice(first, count), on.options);
  }
}

held_numbers::held_numbers(const dynamic_view& given, const number_role& role, const processor& on,
                           const dynamic_view* written)
    : given_(given), role_(role), on_(on), held_{given, nullptr} {
  if (given.changes_values()) refuse_changing_view();
  check_type(given.schema(), role);
  const bool is_native = given.schema().is_native();
  if (!is_native && role.written_back && given.writable()) {
    fail(
        "the {} are big-endian, and would be written; convert them first, or for keys give a "
        "read-only view",
        role.many);
  }
  list_ = list_in(given);
  if (given.empty()) return;
  on.admit(given, role.many);
  const bool aligned =
      (reinterpret_cast<std::uintptr_t>(list_.data) | list_.stride) % list_.size == 0;
  if (given.device() != on.where || view_access::shape(given)->width != 1 || !aligned ||
      !is_native || (written != nullptr && !written->empty() && may_overlap(given, *written))) {
    held_ = borrow_rows(arrange(given.schema().native(), "soa"), given.size(), on);
    convert(given, held_.view, on.options);
    list_ = list_in(held_.view);
    if (role.written_back && given.writable()) prepare_way_back();
  }
}

/// Prepares write_back(), which must not allocate. A conversion between host and GPU would allocate
/// buffers, so the numbers cross as a plain copy, and are converted on the caller's side if need
/// be.
void held_numbers::prepare_way_back() {
  if (given_.device() == on_.where) {
    way_back_.emplace(held_.view, given_);
  } else if (view_access::shape(given_)->width == 1 && list_in(given_).stride == list_.stride) {
    landing_ = {given_, nullptr};
  } else {
    const gpu_scope scope(gpu_of_records(given_));
    landing_ = borrow_block(view_access::shape(held_.view), list_.count, given_.device(),
                            on_.options.stream);
    way_back_.emplace(landing_->view, given_);
  }
}

void held_numbers::require_count(std::size_t count, const char* counted) const {
  if (list_.count != count)
    fail("there are {} {} for {} {}", list_.count, role_.many, count, counted);
}

std::vector<std::uint64_t> held_numbers::bits_on_host() const {
  std::vector<std::uint64_t> bits(list_.count);
  if (on_.where == device::cpu) {
    cpu::for_each_batch(list_, 0, list_.count,
                        [&](std::size_t first, std::size_t count, const cpu::number_batch& read) {
                          std::copy_n(read.begin(), count, bits.data() + first);
                        });
    return bits;
  }
  const std::vector<strided> low_bytes{{bits.data(), sizeof(std::uint64_t)}};
  convert(held_.view, dynamic_view(held_.view.schema(), low_bytes, bits.size()), on_.options);
  return bits;
}

void held_numbers::require_below(std::size_t limit, const char* counted) const {
  if (list_.count == 0) return;
  // The GPU would have to be waited for. Pinned memory may still be written by its stream.
  if (on_.where == device::cuda && given_.device() == device::cpu &&
      !locate_records(given_, role_.many).is_shared) {
    const auto on_host = make_cpu_processor(on_.options);
    return held_numbers(given_, {role_.one, role_.many}, *on_host).require_below(limit, counted);
  }
  if (!on_.all_below(list_, limit)) refuse_outside(limit, counted);
}

key_range held_numbers::range_below(std::size_t limit, const char* counted) const {
  if (list_.count == 0) return {};
  const key_range range = on_.range_of(list_);
  if (!range.is_below(limit, list_.code)) refuse_outside(limit, counted);
  return range;
}

void held_numbers::refuse_outside(std::size_t limit, const char* counted) const {
  const std::uint64_t zero = list_.code.encode(0);
  const auto is_outside = [&](std::uint64_t code) { return code < zero || code - zero >= limit; };
  std::size_t position = 0;
  std::uint64_t code = 0;
  for (const std::uint64_t bits : bits_on_host()) {
    code = list_.code.encode(bits);
    if (is_outside(code)) break;
    ++position;
  }
  fail("{} {}{} at position {} is out of range: there are {} {}", role_.one, code < zero ? "-" : "",
       code < zero ? zero - code : code - zero, position, limit, counted);
}

void held_numbers::require_distinct(std::size_t limit, const char* counted) const {
  if (list_.count == 0 || on_.all_distinct(list_, limit)) return;
  require_below(limit, counted);
  const std::vector<std::uint64_t> all = bits_on_host();
  std::vector<bool> seen(limit);
  std::size_t again = 0;
  while (again + 1 < all.size() && !seen[all[again]]) seen[all[again++]] = true;
  fail("{} {} comes twice, at positions {} and {}", role_.one, all[again],
       std::find(all.begin(), all.end(), all[again]) - all.begin(), again);
}

void held_numbers::write_back() const {
  if (landing_) {
    copy_and_wait(list_in(landing_->view).data, list_.data, list_.count * list_.size,
                  on_.options.stream);
  }
  if (way_back_) way_back_->run(landing_ ? landing_->view : held_.view, given_, on_.options);
}

}  // namespace interlane::detail
