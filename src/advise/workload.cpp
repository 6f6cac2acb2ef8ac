#include "advise/workload.hpp"

#include <algorithm>
#include <numeric>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "record/rules.hpp"

namespace interlane::detail {

std::vector<std::size_t> chosen_leaves(const schema& record, const selection& fields) {
  if (record.leaf_count() > max_leaves) {
    const field& largest = *std::ranges::max_element(record.fields(), {}, &field::size);
    fail(
        "the GPU model follows at most {} leaves, and this record has {}; give it as record text "
        "with each long array as one leaf, like {}:{}",
        max_leaves, record.leaf_count(), quote_if_needed(largest.name),
        type_text({{}, leaf_type::bytes(largest.size(), element_alignment(largest))}));
  }
  std::vector<selection_entry> entries;
  bool takes_all = fields.empty();
  for (selection_entry entry : fields.entries()) {
    // A field that is called `all` hides the keyword.
    const auto is_keyword = [&](const std::string& name) {
      return lower_case(name) == "all" && !record.find(name);
    };
    if (record.find_field("all")) {
      std::ranges::replace_if(entry.sources, is_keyword, "all");
    } else if (std::erase_if(entry.sources, is_keyword) > 0) {
      takes_all = true;
      if (!entry.names.empty()) entry.sources.emplace_back("*");
    }
    if (!entry.sources.empty()) entries.push_back(std::move(entry));
  }
  // The names beside `all` are checked too.
  std::vector<std::size_t> leaves;
  if (!entries.empty()) leaves = selection(std::move(entries)).leaves(record);
  if (takes_all) {
    leaves.resize(record.leaf_count());
    std::iota(leaves.begin(), leaves.end(), 0);
  }
  return leaves;
}

std::vector<std::size_t> kernel_use::touched() const {
  std::vector<std::size_t> leaves;
  std::ranges::set_union(read, written, std::back_inserter(leaves));
  return leaves;
}

kernel_use resolve(const schema& record, const kernel_pattern& kernel) {
  if (kernel.read.empty() && kernel.write.empty()) fail("a kernel must read or write a field");
  if (!is_weight(kernel.weight)) {
    fail("a kernel's weight is {}; it must be from 1e-9 to 1e12", kernel.weight);
  }
  const bool strides = kernel.order == access_order::strided;
  if (kernel.visits == 0 || kernel.visits > most_repeats ||
      (strides && (kernel.stride < 2 || kernel.stride > most_repeats))) {
    fail("a kernel's visits must be from 1, and its stride from 2, to 1e9");
  }
  const auto leaves_of = [&](const selection& fields) {
    return fields.empty() ? std::vector<std::size_t>() : chosen_leaves(record, fields);
  };
  return {leaves_of(kernel.read), leaves_of(kernel.write), kernel.order,
          kernel.weight,          kernel.visits,           strides ? kernel.stride : 1};
}

std::size_t piece_bytes(const geometry& shape, std::size_t leaf) {
  const interlane::leaf& value = shape.record.leaves()[leaf];
  const std::size_t alignment = value.type.alignment;
  const bool may_be_misaligned =
      shape.record.alignment() < alignment || value.offset % alignment != 0;
  return may_be_misaligned && shape.rule->text() == "aos" ? 1 : std::min(alignment, widest_access);
}

std::size_t count_pieces(const geometry& shape, std::span<const std::size_t> leaves) {
  std::size_t pieces = 0;
  for (const std::size_t leaf : leaves) {
    pieces += shape.record.leaves()[leaf].type.size / piece_bytes(shape, leaf);
  }
  return pieces;
}

placed_leaf::placed_leaf(const geometry& shape, std::size_t leaf)
    : leaf_place(shape.place_of_leaf(leaf)),
      size(shape.record.leaves()[leaf].type.size),
      width(shape.width),
      tile_stride(shape.groups[group].tile_stride) {}

}  // namespace interlane::detail
