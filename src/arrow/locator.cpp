#include "arrow/locator.hpp"

#include <algorithm>
#include <bit>

#include "device/host_memory.hpp"
#include "interlane/base/arithmetic.hpp"
#include "layout/runs.hpp"

namespace interlane::detail {
namespace {

/// An array of structs that would take more runs than this is copied into one.
constexpr std::size_t most_runs_in_array = 1024;

/// Returns false if the leaf, which is all zeros, cannot hold the text.
bool store_text(std::string_view text, const leaf_type& type, std::byte* leaf) {
  if (text.ends_with('\0')) return false;
  if (type.meaning == meaning::string) {
    if (text.size() > type.size) return false;
    std::ranges::copy(std::as_bytes(std::span(text)), leaf);
    return true;
  }
  for (std::size_t at = 0; !text.empty(); at += sizeof(char32_t)) {
    const character next = take_character(text);
    if (!next.valid || at == type.size) return false;
    std::memcpy(leaf + at, &next.code, sizeof next.code);
  }
  return true;
}

void copy_times(const arrow_slice& values, std::size_t stored_size, const std::byte* valid,
                std::int64_t* times) {
  const std::byte* stored = values.buffer(1);
  const auto copy = [=, first = values.first(), count = values.size()](auto type) {
    for (std::size_t i = 0; i < count; ++i) times[i] = value_at<decltype(type)>(stored, first + i);
    // A byte of the bitmap at a time, since most have no null.
    for (std::size_t i = first; valid != nullptr && i < first + count; i += 8 - i % 8) {
      for (unsigned nulls = std::to_integer<unsigned>(~valid[i / 8]) >> i % 8; nulls != 0;
           nulls &= nulls - 1) {
        if (const std::size_t at = i - first + std::countr_zero(nulls); at < count)
          times[at] = no_time;
      }
    }
  };
  stored_size == 4 ? copy(std::int32_t{}) : copy(std::int64_t{});
}

void copy_strings(const arrow_column& column, const arrow_slice& values, std::byte* copy) {
  const auto& type = std::get<leaf_type>(column.type.element);
  values.check_offsets(column.number_size);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string_view text = values.string(i, column.number_size);
    if (!store_text(text, type, copy + i * type.size)) {
      fail("field {} has a string that {} cannot hold: {}", quote(column.path), to_string(type),
           excerpt(text));
    }
  }
}

}  // namespace

std::byte* imported_memory::allocate(std::size_t count, std::size_t size) {
  return copies.emplace_back(allocate_host(checked_multiply(count, size), 64)).get();
}

located_run dense_run(std::size_t offset, std::size_t size, const void* first) {
  return {offset, size, reinterpret_cast<std::uintptr_t>(first), static_cast<std::ptrdiff_t>(size)};
}

dynamic_view offsets_view(const arrow_column& list, const void* offsets, std::size_t count) {
  const leaf_type type = leaf_type::of(list.number_size == 4 ? scalar::i32 : scalar::i64);
  return view_of_array(type, offsets, count + 1, device::cpu);
}

void refuse_nulls(const arrow_column& column) {
  refuse_column<argument_error>(
      column.path, column.is_in_list
                       ? "has nulls, which have no place in a list; fill or drop them"
                       : "has nulls, which have no place in a record; give missing=, drop them");
}

void column_locator::locate(std::vector<located_run>& runs, const arrow_column& column,
                            const arrow_slice& values, std::size_t offset, batch_nulls* nulls) {
  const std::size_t outer = around_.size();
  const auto refuse_if_unwanted = [&] {
    if (nulls == nullptr && !around_.empty()) refuse_nulls(column);
  };
  // codes() finds the nulls of a dictionary column.
  if (column.storage == arrow_storage::nothing) {
    around_.push_back({nullptr, 0, values.size()});
  } else if (!column.has_null_value && column.storage != arrow_storage::codes &&
             values.has_nulls()) {
    around_.push_back({values.buffer(0), values.first(), values.size()});
  }
  refuse_if_unwanted();
  if (column.storage == arrow_storage::fixed_list) {
    locate_array(runs, column, values, offset, nulls);
  } else if (column.storage == arrow_storage::structs) {
    for (std::size_t i = 0; i < column.children.size(); ++i) {
      const arrow_column& member = column.children[i];
      locate(runs, member, {values.child(i), values.first(), values.size(), member.path}, offset,
             nulls);
      offset += member.type.size();
    }
  } else {
    runs.push_back(dense_run(offset, column.type.size(), leaves(column, values)));
    refuse_if_unwanted();
    if (nulls != nullptr && !around_.empty()) nulls->emplace(&column, around_);
  }
  around_.resize(outer);
}

csr_list column_locator::list(const arrow_column& column, const schema& item,
                              const arrow_slice& values) {
  if (values.has_nulls()) refuse_nulls(column);
  const std::size_t size = column.number_size;
  values.check_offsets(size);
  const std::int64_t first = values.integer(0, size);
  const std::byte* offsets = values.buffer(1) + values.first() * size;
  if (first != 0) {
    std::byte* moved = memory_.allocate(values.size() + 1, size);
    for (std::size_t i = 0; i <= values.size(); ++i) {
      const std::int64_t offset = values.integer(i, size) - first;
      std::memcpy(moved + i * size, &offset, size);  // The low bytes come first.
    }
    offsets = moved;
  }
  const arrow_slice items(values.child(0), first, values.integer(values.size(), size) - first,
                          column.path);
  std::vector<located_run> runs;
  if (items.size() > 0) locate(runs, column.children[0], items, 0, nullptr);
  return {column.type.name,
          offsets_view(column, offsets, values.size()),
          {item, "aos", runs.empty() ? nullptr : as_array(item, runs, items.size()), items.size()}};
}

/// The records that `runs` describe, as a C array.
const void* column_locator::as_array(const schema& record, const std::vector<located_run>& runs,
                                     std::size_t count) {
  if (runs.size() == 1) return reinterpret_cast<const void*>(runs[0].address);
  std::byte* copy = memory_.allocate(count, record.size());
  convert(describe(record, runs, count, device::cpu, false), {record, "aos", copy, count});
  return copy;
}

void column_locator::locate_array(std::vector<located_run>& runs, const arrow_column& column,
                                  const arrow_slice& values, std::size_t offset,
                                  batch_nulls* nulls) {
  const arrow_column& item = column.children[0];
  const std::size_t item_size = item.type.size();
  const std::size_t length = column.type.size() / item_size;
  const arrow_slice items(values.child(0), checked_multiply(values.first(), length),
                          checked_multiply(values.size(), length), column.path);
  std::vector<located_run> of_item;
  locate(of_item, item, items, 0, nulls);
  if (of_item.size() == 1 || of_item.size() * length > most_runs_in_array) {
    const void* first = of_item.size() == 1
                            ? reinterpret_cast<const void*>(of_item[0].address)
                            : as_array(schema::dense({item.type}), of_item, items.size());
    return runs.push_back(dense_run(offset, column.type.size(), first));
  }
  for (std::size_t i = 0; i < length; ++i) {
    for (const located_run& run : of_item) {
      runs.push_back({offset + i * item_size + run.offset, run.size, run.address + i * run.stride,
                      run.stride * static_cast<std::ptrdiff_t>(length)});
    }
  }
  check_run_count(runs.size());
}

/// The values of a column of leaves, as a C array.
const std::byte* column_locator::leaves(const arrow_column& column, const arrow_slice& values) {
  if (column.storage == arrow_storage::codes) return codes(column, values);
  if (column.storage == arrow_storage::nothing)
    return memory_.allocate(values.size(), column.type.size());
  const std::byte* stored = values.buffer(1);
  const auto& type = std::get<leaf_type>(column.type.element);
  const bool is_time = column.storage == arrow_storage::times;
  const std::byte* valid = is_time && values.has_nulls() ? values.buffer(0) : nullptr;
  if (column.storage == arrow_storage::plain ||
      (is_time && column.number_size == type.size && valid == nullptr))
    return stored + checked_multiply(values.first(), type.size);

  const std::size_t first = values.first();
  const std::size_t count = values.size();
  std::byte* copy = memory_.allocate(count, type.size);
  if (column.storage == arrow_storage::bits) {
    expand_bits(stored, first, {copy, count});
  } else if (is_time) {
    copy_times(values, column.number_size, valid, reinterpret_cast<std::int64_t*>(copy));
  } else {
    copy_strings(column, values, copy);
  }
  return copy;
}

/// Adds a bitmap to `around_` if any is null.
const std::byte* column_locator::codes(const arrow_column& column, const arrow_slice& indices) {
  const ArrowArray& values = indices.dictionary();
  joined_dictionary& joined = dictionaries_[&column];
  if (!joined.is_current(column, values)) {
    const arrow_column& type = column.children[0];
    const bool has_leaves = values.length != 0 && type.storage != arrow_storage::varying_strings &&
                            type.storage != arrow_storage::string_views;
    const arrow_slice all(&values, 0, values.length, column.path);
    joined.add(column, values, has_leaves ? leaves(type, all) : nullptr);
  }
  const std::size_t count = indices.size();
  std::byte* copy = memory_.allocate(count, sizeof(std::int32_t));
  auto* made = reinterpret_cast<std::int32_t*>(copy);
  if (joined.translate(column, indices, made)) {
    std::byte* valid = memory_.allocate(count / 8 + 1, 1);
    for (std::size_t i = 0; i < count; ++i)
      valid[i / 8] |= static_cast<std::byte>(made[i] != no_code) << i % 8;
    around_.push_back({valid, 0, count});
  }
  return copy;
}

}  // namespace interlane::detail
