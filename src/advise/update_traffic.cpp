// It follows the choices of interlane/algorithm/struct_changes.cuh. A thread loads its own struct
// in words or vectors, unless the warp stages wide structs in shared memory (struct_staging.cuh).
// Then the warp stores in one of three ways:
//
//   all leaves changed   Whole structs, as one stream.
//   many                 The changed words together, through shared memory.
//   few                  Each thread its own, as in a hand-written kernel.

#include "advise/update_traffic.hpp"

#include <fmt/core.h>

#include <numeric>
#include <set>

#include "interlane/view/struct_copy.hpp"

namespace interlane::detail {
namespace {

constexpr std::size_t word_bytes = 4;
/// A word that is stored together goes into shared memory, comes out with its mask, and is stored.
constexpr double passes_for_a_word = 4;
/// A warp stages structs between these sizes.
constexpr std::size_t most_unstaged_bytes = 64;
constexpr std::size_t most_staged_bytes = 1240;

/// The units of this many bytes, from the start of the struct, in which the leaves lie.
std::vector<std::size_t> units_under(const schema& record, std::span<const std::size_t> leaves,
                                     std::size_t unit) {
  std::set<std::size_t> units;
  for (const std::size_t index : leaves) {
    const leaf& value = record.leaves()[index];
    for (std::size_t at = value.offset / unit; at * unit < value.offset + value.type.size; ++at)
      units.insert(at);
  }
  return {units.begin(), units.end()};
}

/// Every leaf starts and ends at a multiple of this: 1, 2 or 4 bytes.
std::size_t grain_of(const schema& record) {
  std::size_t grain = std::gcd(word_bytes, record.alignment());
  for (const leaf& value : record.leaves())
    grain = std::gcd(grain, std::gcd<std::size_t, std::size_t>(value.offset, value.type.size));
  return grain;
}

/// As in a large launch. In a small one the difference hardly shows.
bool is_staged(const schema& record, std::span<const std::size_t> touched) {
  std::size_t used = 0;
  for (const std::size_t index : touched) used += record.leaves()[index].type.size;
  return record.size() > most_unstaged_bytes && record.size() <= most_staged_bytes &&
         4 * used >= 3 * record.size();
}

/// Of loading these leaves in the widest vectors that the struct's size allows.
traffic vector_loads(const schema& record, std::span<const std::size_t> leaves) {
  const std::size_t size = record.size();
  const std::size_t unit = std::max(word_bytes, std::gcd(size, widest_access));
  const schema vectors(fmt::format("v:bytes{0}(align={0})[{1}]", unit, divide_up(size, unit)));
  return traffic_of(*arrange(vectors, "aos"), {units_under(record, leaves, unit)});
}

/// Whole structs move as a column of words does.
traffic whole_structs(const schema& record, bool reads) {
  kernel_use one_word{.written = {0}};
  if (reads) one_word.read = {0};
  traffic moved = traffic_of(*arrange("word:u32", "aos"), one_word);
  moved *= static_cast<double>(record.size()) / word_bytes;
  moved.used_bytes = static_cast<double>(record.value_bytes()) * (reads ? 2 : 1);
  return moved;
}

bool stores_together(const geometry& shape, std::span<const std::size_t> written) {
  const std::size_t size = shape.record.size();
  const std::size_t stores = count_pieces(shape, written);
  const std::size_t sectors = units_under(shape.record, written, sector_bytes).size();
  const std::size_t saved = stores - std::min(stores, sectors);
  const std::size_t least_sectors = grain_of(shape.record) == 2 ? 1 : 3;
  return size > 8 && stores > 3 &&
         saved * std::min<std::size_t>(size, sector_bytes) >= least_sectors * sector_bytes;
}

traffic changed_leaves(const schema& record, const kernel_use& kernel) {
  const shared_geometry shape = arrange(record, "aos");
  const std::vector<std::size_t> touched = kernel.touched();
  traffic moved = traffic_of(*shape, {touched, kernel.written});
  const traffic own_loads = traffic_of(*shape, {touched});
  moved.requests -= own_loads.requests;
  moved.l1_passes -= own_loads.l1_passes;
  if (is_staged(record, touched) || stores_together(*shape, kernel.written)) {
    const auto words = static_cast<double>(units_under(record, kernel.written, word_bytes).size());
    // A whole word, a half and each of two odd bytes take an instruction of their own.
    const double instructions =
        static_cast<double>(word_bytes) / static_cast<double>(grain_of(record));
    moved.requests = words * passes_for_a_word / warp_lanes;
    moved.l1_passes = moved.requests;
    moved.stored_sectors = instructions * moved.updated_sectors;
    moved.stored_lines = instructions * traffic_of(*shape, {kernel.written}).lines;
  }
  return moved;
}

}  // namespace

bool only_generates(const schema& record, const kernel_use& kernel) {
  return kernel.read.empty() && kernel.written.size() == record.leaf_count();
}

std::optional<traffic> traffic_through_update(const schema& record, const kernel_use& kernel) {
  if (kernel.order != access_order::linear || kernel.written.empty()) return std::nullopt;
  std::vector<std::size_t> all(record.leaf_count());
  std::iota(all.begin(), all.end(), 0);
  const std::size_t size = record.size();
  if (size > most_unrolled_leaves * grain_of(record)) return std::nullopt;

  const bool reads = !only_generates(record, kernel);
  traffic moved =
      kernel.written == all ? whole_structs(record, reads) : changed_leaves(record, kernel);
  if (reads) {
    // A staged word goes into shared memory and comes out, as a whole struct's is loaded and
    // stored.
    const traffic loads = is_staged(record, kernel.touched())
                              ? whole_structs(record, true)
                              : vector_loads(record, kernel.touched());
    moved.requests += loads.requests;
    moved.l1_passes += loads.l1_passes;
  }
  // A thread takes several small structs.
  moved.threads = 1.0 / (size <= 2 ? 8 : size <= 4 ? 4 : size < 16 ? 2 : 1);
  return moved;
}

}  // namespace interlane::detail
