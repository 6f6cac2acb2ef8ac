#include "arrow/dictionaries.hpp"

#include <algorithm>

namespace interlane::detail {
namespace {

std::string_view bytes_at(const std::byte* first, std::size_t size) {
  return {reinterpret_cast<const char*>(first), size};
}

/// Each value has 16 bytes: its size, and then its text if that fits. Otherwise they end with the
/// index of a buffer and an offset in it. The last buffer holds the sizes of those.
std::string_view viewed_string(const arrow_slice& values, std::size_t i, std::int64_t buffers) {
  const std::byte* view = values.buffer(1) + 16 * (values.first() + i);
  const std::int64_t size = value_at<std::int32_t>(view, 0);
  if (size >= 0 && size <= 12) return bytes_at(view + 4, size);
  const std::int64_t buffer = value_at<std::int32_t>(view, 2);
  const std::int64_t start = value_at<std::int32_t>(view, 3);
  if (size < 0 || start < 0 || buffer < 0 || buffer + 3 >= buffers ||
      start + size > value_at<std::int64_t>(values.buffer(buffers - 1), buffer))
    values.refuse("a string of its dictionary lies outside its buffers");
  return bytes_at(values.buffer(2 + buffer) + start, size);
}

template <class Index>
bool translate_indices(const arrow_slice& indices, std::span<const std::int32_t> table,
                       std::int32_t* codes) {
  const std::byte* stored = indices.buffer(1);
  const std::byte* valid = indices.has_nulls() ? indices.buffer(0) : nullptr;
  std::int32_t any = 0;
  for (std::size_t i = 0, at = indices.first(), count = indices.size(); i < count; ++i, ++at) {
    const auto index = value_at<Index>(stored, at);
    const bool is_null = valid != nullptr && !bit_at(valid, at);
    if (!is_null && (std::cmp_less(index, 0) || std::cmp_greater_equal(index, table.size())))
      indices.refuse(fmt::format("its dictionary has no value {}", +index));
    codes[i] = is_null ? no_code : table[static_cast<std::make_unsigned_t<Index>>(index)];
    any |= codes[i];
  }
  return any < 0;
}

}  // namespace

bool joined_dictionary::is_current(const arrow_column& column, const ArrowArray& dictionary) const {
  if (current_ == nullptr || current_->length != dictionary.length ||
      current_->offset != dictionary.offset || current_->n_buffers != dictionary.n_buffers ||
      current_->buffers == nullptr || dictionary.buffers == nullptr)
    return false;
  // The sizes of the buffers of views are listed anew for each batch.
  const bool has_sizes = column.children[0].storage == arrow_storage::string_views;
  const std::int64_t count = std::max<std::int64_t>(dictionary.n_buffers - (has_sizes ? 1 : 0), 0);
  return std::equal(dictionary.buffers, dictionary.buffers + count, current_->buffers);
}

void joined_dictionary::add(const arrow_column& column, const ArrowArray& values,
                            const std::byte* leaves) {
  const arrow_column& type = column.children[0];
  const arrow_slice all(&values, 0, values.length, column.path);
  const bool has_offsets = type.storage == arrow_storage::varying_strings;
  if (has_offsets && all.size() > 0) all.check_offsets(type.number_size);
  const auto word = [&](std::size_t i) {
    if (has_offsets) return all.string(i, type.number_size);
    if (type.storage == arrow_storage::string_views) return viewed_string(all, i, values.n_buffers);
    return bytes_at(leaves + i * type.type.size(), type.type.size());
  };
  const bool is_void = type.storage == arrow_storage::nothing;
  const std::byte* valid = !is_void && all.has_nulls() ? all.buffer(0) : nullptr;
  current_ = &values;
  code_of_index_.assign(all.size(), no_code);
  std::int32_t last = no_code;
  for (std::size_t i = 0; i < all.size() && !is_void; ++i) {
    if (valid != nullptr && !bit_at(valid, all.first() + i)) continue;
    if (words_.size() == INT32_MAX) all.refuse("its dictionaries have too many values");
    const auto [known, is_new] = codes_.try_emplace(word(i), words_.size());
    if (is_new) words_.push_back(known->first);
    if (column.is_ordered && known->second < last) {
      refuse_column<argument_error>(
          column.path,
          "has ordered dictionaries that differ, and codes would lose their order; unify them");
    }
    code_of_index_[i] = last = known->second;
  }
}

bool joined_dictionary::translate(const arrow_column& column, const arrow_slice& indices,
                                  std::int32_t* codes) const {
  const auto as = [&]<class Signed>(Signed /*index*/) {
    return traits_of(column.index_type).family == scalar_family::signed_integer
               ? translate_indices<Signed>(indices, code_of_index_, codes)
               : translate_indices<std::make_unsigned_t<Signed>>(indices, code_of_index_, codes);
  };
  switch (traits_of(column.index_type).size) {
    case 1: return as(std::int8_t{});
    case 2: return as(std::int16_t{});
    case 4: return as(std::int32_t{});
    default: return as(std::int64_t{});
  }
}

vocabulary joined_dictionary::of(const arrow_column& column) const {
  const arrow_column& type = column.children[0];
  vocabulary made;
  if (type.storage == arrow_storage::varying_strings ||
      type.storage == arrow_storage::string_views) {
    made.strings.assign(words_.begin(), words_.end());
    made.is_binary = std::get<leaf_type>(type.type.element).meaning != meaning::unicode;
    return made;
  }
  std::byte* next = made.values.emplace(schema::dense({type.type}), "aos", words_.size()).data();
  for (const std::string_view word : words_)
    next = std::ranges::copy(std::as_bytes(std::span(word)), next).out;
  return made;
}

}  // namespace interlane::detail
