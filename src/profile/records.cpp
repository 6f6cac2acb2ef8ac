#include "profile/records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "advise/workload.hpp"

namespace interlane::detail {
namespace {

/// Whether it is like a `float3`, and the kernels take its numbers one by one.
bool is_worth_splitting(const field& member, const std::set<byte_span>& touched) {
  const leaf_type* whole = std::get_if<leaf_type>(&member.element);
  if (whole == nullptr || !member.extents.empty() ||
      (whole->alignment != 4 && whole->alignment != 8))
    return false;
  const std::size_t numbers = whole->size / whole->alignment;
  return numbers >= 2 && numbers <= 4 && std::ranges::any_of(touched, [&](const byte_span& span) {
           // The compiler joins the loads of a float3's numbers where the struct's alignment
           // allows.
           return span.offset - *member.offset < whole->size &&
                  (numbers == 3 || span.size == whole->alignment);
         });
}

}  // namespace

schema record_by_offsets(std::uint64_t record_bytes, const std::set<byte_span>& touched) {
  std::set<std::uint64_t> cuts = {record_bytes};
  std::vector<bool> is_touched(record_bytes);
  for (const byte_span& span : touched) {
    cuts.insert({span.offset, span.offset + span.size});
    std::fill_n(is_touched.begin() + static_cast<std::ptrdiff_t>(span.offset), span.size, true);
  }
  cuts.erase(0);
  std::vector<field> fields;
  std::uint64_t start = 0;
  for (const std::uint64_t end : cuts) {
    const std::size_t alignment =
        std::gcd(std::gcd(start, end), std::gcd(record_bytes, widest_access));
    fields.push_back({fmt::format("{}_{}", is_touched[start] ? "at" : "unused", start),
                      leaf_type::bytes(end - start, alignment),
                      {},
                      start});
    start = end;
  }
  return schema::as_placed(std::move(fields), record_bytes);
}

traced_type with_vectors_split(const traced_type& type, const std::set<byte_span>& touched) {
  std::vector<field> fields(type.record.fields().begin(), type.record.fields().end());
  // A type may be split only once, and then is in all its members. Those without a name are told
  // apart by their sizes.
  std::vector<leaf_type> split;
  std::vector<std::string> lines;
  for (const field& member : fields) {
    if (!is_worth_splitting(member, touched)) continue;
    const auto& whole = std::get<leaf_type>(member.element);
    if (std::ranges::count(split, whole) > 0) continue;
    split.push_back(whole);
    const std::string_view name = whole.label(label::type);
    lines.push_back(name.empty()
                        ? fmt::format("INTERLANE_SPLIT(decltype({}::{}));", type.name, member.name)
                        : fmt::format("INTERLANE_SPLIT({});", name));
  }
  for (field& member : fields) {
    const leaf_type* whole = std::get_if<leaf_type>(&member.element);
    if (whole == nullptr || !member.extents.empty() || std::ranges::count(split, *whole) == 0)
      continue;
    member.extents = {whole->size / whole->alignment};
    member.element = leaf_type::bytes(whole->alignment, whole->alignment);
  }
  if (lines.empty()) return type;
  lines.insert(lines.end(), type.lines.begin(), type.lines.end());
  return {
      type.name,
      schema(std::move(fields), {.size = type.record.size(), .alignment = type.record.alignment()}),
      lines};
}

std::vector<std::size_t> leaves_under(const schema& record, const std::set<byte_span>& spans) {
  std::vector<bool> is_touched(record.size());
  for (const byte_span& span : spans)
    std::fill_n(is_touched.begin() + static_cast<std::ptrdiff_t>(span.offset), span.size, true);
  std::vector<std::size_t> under;
  const std::span<const leaf> leaves = record.leaves();
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const auto first = is_touched.begin() + static_cast<std::ptrdiff_t>(leaves[i].offset);
    const auto end = first + static_cast<std::ptrdiff_t>(leaves[i].type.size);
    if (std::find(first, end, true) != end) under.push_back(i);
  }
  return under;
}

std::vector<std::string> names_of_leaves(const schema& record,
                                         std::span<const std::size_t> leaves) {
  const std::span<const leaf> all = record.leaves();
  std::vector<std::string> names;
  for (std::size_t first = 0, end = 0; first < leaves.size(); first = end) {
    const std::size_t owner = all[leaves[first]].field;
    while (end < leaves.size() && all[leaves[end]].field == owner) ++end;
    if (std::ranges::equal_range(all, owner, {}, &leaf::field).size() == end - first) {
      names.push_back(record.fields()[owner].name);
    } else {
      for (std::size_t i = first; i < end; ++i) names.push_back(all[leaves[i]].name);
    }
  }
  return names;
}

}  // namespace interlane::detail
