#include "convert/cuda/schedule.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "convert/cuda/number_steps.hpp"
#include "convert/cuda/stage_choice.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/device/prefetch.hpp"

namespace interlane::detail::cuda {
namespace {

constexpr std::size_t most_pass_moves = 288;
// A record with more has mostly single bytes, whose columns would be read a sector at a time.
constexpr std::size_t most_team_moves = 2 * most_pass_moves;
constexpr std::size_t most_pass_changes = 96;
// For each team of a job, which counts its moves in a byte.
constexpr std::size_t most_small_job_moves = UINT8_MAX / (slice_records / warp_lanes);
// Excerpts this wide still fit shared memory. Fewer and wider ones are better, since each may end
// inside a sector, which two passes then touch.
constexpr std::size_t excerpt_bytes_aim = 336;
// A pass this short is not worth halving to make its stages fit.
constexpr std::size_t least_split_bytes = 96;

/// The most bytes that a pass adds to a table. `jobs` is the fewest that its batches can be cut
/// into. Each is listed up to four times, once for each quarter of a slice, and sharing the work
/// out may add an entry for each warp.
constexpr std::size_t pass_table_bytes(std::size_t stages, std::size_t batches, std::size_t moves,
                                       std::size_t jobs, bool changes) {
  return sizeof(pass) + stages * sizeof(stage) +
         batches * (changes ? sizeof(changing_batch) : sizeof(batch)) +
         moves * sizeof(move) * (changes ? 2 : 1) +
         (most_threads + jobs * slice_records) / warp_lanes * sizeof(job);
}

static_assert(table_overhead + pass_table_bytes(most_pass_stages, most_pass_moves, most_pass_moves,
                                                most_pass_moves, false) <=
              largest_table_bytes);
static_assert(table_overhead +
                  pass_table_bytes(most_pass_stages, most_pass_changes,
                                   most_pass_changes* moves_at_once, most_pass_changes, true) +
                  most_pass_changes * sizeof(prefetch) <=
              largest_table_bytes);

struct atom_end {
  leaf_place place;
  std::size_t size;  ///< 0 at the source of a constant.
  std::size_t route_size;
};

struct atom {
  atom_end from;
  atom_end to;
  const value_change* change;

  std::size_t size() const { return std::max(from.size, to.size); }
};

/// Whether an atom's values lie side by side, as in a column.
bool is_column(const geometry& shape, const atom_end& end) {
  return end.size == end.route_size && in_lanes(shape, end.place, end.size);
}

void cut_into_atoms(const route& path, std::vector<atom>& atoms) {
  const value_change& change = path.change;
  for (std::size_t done = 0; done < path.size;) {
    const std::size_t size = !change.is_none() ? std::min<std::size_t>(change.to_size, 8)
                             : is_atom_size(path.size)
                                 ? path.size
                                 : std::bit_floor(std::min<std::size_t>(4, path.size - done));
    // Reversing 16 bytes reverses each half, and swaps the two.
    const std::size_t skipped = change.to_size > 8 ? done ^ 8 : change.source_bytes(done);
    atoms.push_back({{{path.from.group, path.from.offset + skipped},
                      change.source_bytes(size),
                      path.source_size()},
                     {{path.to.group, path.to.offset + done}, size, path.size},
                     &change});
    done += size;
  }
}

/// Whether a block computes for so long that its loads alone do not keep the memory busy. Other
/// passes lose up to a tenth of their speed by prefetching.
bool leaves_memory_idle(const pass_plan& part) {
  return part.changes_values &&
         (part.batches.size() > 1 || part.record_bytes <= 2 * part.moves.size());
}

/// Whether the records are cut into excerpts that end inside sectors.
bool shares_sectors(const schedule& plan, const routing& routes) {
  for (const pass_plan& part : plan.passes) {
    for (std::size_t i = 0; i < part.stages.size(); ++i) {
      const stage_plan& copy = part.stages[i];
      const group_geometry& group = (i < part.loads ? routes.from : routes.to)->groups[copy.group];
      if (copy.excerpt_bytes != 0 && (copy.begin | group.tile_stride) % sector_bytes != 0)
        return true;
    }
  }
  return false;
}

class scheduler {
 public:
  scheduler(const routing& routes, output results, const block_rules& blocks)
      : routes_(routes),
        results_(results),
        stages_(routes, blocks),
        most_moves_(routes.changes_values                 ? most_pass_changes
                    : blocks.granule <= slice_records / 2 ? most_team_moves
                                                          : most_pass_moves),
        result_{blocks} {}

  schedule build() && {
    std::vector<atom> atoms;
    for (const route& path : routes_.routes) {
      path.size > longest_cut_route&& path.change.is_none() ? result_.spans.push_back(path)
                                                            : cut_into_atoms(path, atoms);
    }
    // On a side that has whole records, a pass should cover one contiguous excerpt. So the atoms go
    // in the destination's order if it has records, and otherwise in the source's.
    follows_source_ = std::all_of(atoms.begin(), atoms.end(), [&](const atom& a) {
      return results_ == output::dropped || routes_.to->width > 1 || is_column(*routes_.to, a.to);
    });
    if (follows_source_) {
      std::stable_sort(atoms.begin(), atoms.end(),
                       [](const atom& a, const atom& b) { return a.from.place < b.from.place; });
    }
    if (!atoms.empty()) add_passes(atoms);
    return std::move(result_);
  }

 private:
  void add_passes(std::span<const atom> atoms) {
    std::size_t bytes = 0;
    for (const atom& piece : atoms) bytes += piece.size();
    if (atoms.size() <= most_moves_) {
      pass_plan part;
      part.record_bytes = bytes;
      part.changes_values = routes_.changes_values;
      part.results = results_;
      const bool fitted = stages_.choose(uses_of(atoms, true), uses_of(atoms, false), part);
      if (fitted || bytes <= least_split_bytes) {
        add_moves(atoms, part);
        if (leaves_memory_idle(part)) part.prefetched = dense_sources(atoms);
        return result_.passes.push_back(std::move(part));
      }
    }
    const std::size_t cut = find_cut(atoms, bytes);
    add_passes(atoms.first(cut));
    add_passes(atoms.subspan(cut));
  }

  /// Where to split atoms that are too many for one pass, so that repeated splitting ends in few
  /// passes of about equal size.
  std::size_t find_cut(std::span<const atom> atoms, std::size_t bytes) const {
    // The search for a sector below may lengthen a pass.
    const std::size_t parts = std::max({std::size_t{2}, divide_up(bytes, excerpt_bytes_aim),
                                        divide_up(atoms.size(), most_moves_ - sector_bytes)});
    std::size_t cut = 0;
    for (std::size_t seen = 0; seen < parts / 2 * bytes / parts && cut + 1 < atoms.size();)
      seen += atoms[cut++].size();
    // Prefer a cut at a multiple of the sector size. If the records are aligned to sectors, the two
    // excerpts then share none.
    const auto near =
        atoms.subspan(cut, std::min<std::size_t>(sector_bytes, (atoms.size() - cut) / 4));
    const auto found = std::find_if(near.begin(), near.end(), [&](const atom& piece) {
      return (follows_source_ ? piece.from : piece.to).place.offset % sector_bytes == 0;
    });
    return found == near.end() ? cut : cut + (found - near.begin());
  }

  group_uses uses_of(std::span<const atom> atoms, bool source) const {
    const geometry& shape = source ? *routes_.from : *routes_.to;
    group_uses uses;
    for (const atom& piece : atoms) {
      const atom_end& end = source ? piece.from : piece.to;
      if (end.size == 0 || (!source && results_ == output::dropped)) continue;
      group_use& use = uses[end.place.group];
      use = {std::min(use.begin, end.place.offset), std::max(use.end, end.place.offset + end.size),
             use.bytes + end.size * shape.width, use.all_columns && is_column(shape, end)};
    }
    return uses;
  }

  std::vector<std::size_t> dense_sources(std::span<const atom> atoms) const {
    std::vector<std::size_t> groups;
    for (const auto& [group, use] : uses_of(atoms, true)) {
      if (is_worth_prefetching(use.bytes, routes_.from->groups[group].tile_stride))
        groups.push_back(group);
    }
    return groups;
  }

  void add_moves(std::span<const atom> atoms, pass_plan& part) const {
    const auto stage_of = [&](const leaf_place& place, std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        if (part.stages[i].group == place.group) return static_cast<int>(i);
      }
      return unstaged;
    };
    const bool tiled = routes_.from->width > 1 || routes_.to->width > 1;
    // An end's stage, its tile stride and its step from lane to lane.
    using way = std::tuple<int, std::ptrdiff_t, u16>;
    // Larger atoms go first: their jobs are the longer ones.
    using batch_key = std::tuple<u8, bool, way, way, change_steps>;
    std::map<batch_key, std::vector<move_plan>, std::greater<>> kinds;
    for (const atom& piece : atoms) {
      const value_change& change = *piece.change;
      const move_plan ends{
          {piece.from.place,
           change.is_constant() ? unstaged : stage_of(piece.from.place, 0, part.loads)},
          {piece.to.place, stage_of(piece.to.place, part.loads, part.stages.size())},
          {change.is_constant() ? change.stored_missing() : change.scale, change.offset}};
      const auto allows_vectors = [](const geometry& shape, int stage, const atom_end& end) {
        return (shape.width == 1 || shape.width % 4 == 0) &&
               (stage != unstaged || is_column(shape, end));
      };
      const auto way_to = [&](const geometry& shape, int stage, const atom_end& end) {
        return way(stage, shape.groups[end.place.group].tile_stride,
                   tiled ? end.route_size : end.size);
      };
      const bool vectors =
          (change.is_constant() || allows_vectors(*routes_.from, ends.from.stage, piece.from)) &&
          (results_ == output::dropped || allows_vectors(*routes_.to, ends.to.stage, piece.to));
      change_steps steps = change;
      steps.from_size = static_cast<u8>(piece.from.size);
      steps.to_size = static_cast<u8>(piece.to.size);
      kinds[{piece.size(), vectors, way_to(*routes_.from, ends.from.stage, piece.from),
             way_to(*routes_.to, ends.to.stage, piece.to), steps}]
          .push_back(ends);
    }
    for (const auto& [kind, moves] : kinds) {
      const auto& [size, vectors, from_way, to_way, steps] = kind;
      // Global loads of 4 or 8 bytes are bound by latency, so a job gets only as many as it can
      // have in flight, and other warps take the rest. Smaller atoms are bound by instruction
      // count, so they share one job's set-up.
      const bool waits = steps.from_size >= 4 && std::get<0>(from_way) == unstaged;
      batch_plan& made = part.batches.emplace_back(batch_plan{
          part.moves.size(), moves.size(), waits ? load_depth(quad_bytes) : most_small_job_moves,
          std::get<2>(to_way), size, vectors});
      // The moves that change nothing run the plain code, which is shorter.
      if (!value_change{steps}.is_none() || steps.from_size == 0 || results_ == output::dropped) {
        made.most_job_moves = moves_at_once;
        made.size = word_bytes(steps);
        made.change = batch_of({steps});
        made.change->source_lane_step = std::get<2>(from_way);
      }
      part.moves.insert(part.moves.end(), moves.begin(), moves.end());
    }
  }

  const routing& routes_;
  output results_;
  stage_chooser stages_;
  std::size_t most_moves_;
  bool follows_source_ = false;
  schedule result_;
};

}  // namespace

std::size_t stage_plan::shared_bytes(std::size_t tiles) const {
  return round_up<std::size_t>(tiles * pitch + quad_bytes - 1, line_bytes);
}

std::size_t pass_plan::table_bytes() const {
  std::size_t jobs = 0;
  std::size_t listed = 0;
  for (const batch_plan& kind : batches) {
    jobs += divide_up(kind.moves, kind.most_job_moves);
    listed += kind.listed_moves();
  }
  return pass_table_bytes(stages.size(), batches.size(), listed, jobs, changes_values) +
         prefetched.size() * sizeof(prefetch);
}

std::size_t pass_plan::shared_bytes(const routing& routes, std::size_t block_records) const {
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < stages.size(); ++i) {
    bytes += stages[i].shared_bytes(block_records / (i < loads ? routes.from : routes.to)->width);
  }
  return bytes;
}

schedule make_schedule(const routing& routes, output results) {
  schedule made = scheduler(routes, results, {}).build();
  if (made.passes.size() < 2 || routes.changes_values || !shares_sectors(made, routes)) return made;
  // The cache is slow at parts of sectors, so a block of fewer but whole records is better.
  for (std::size_t granule = slice_records / 2; granule >= warp_lanes; granule /= 2) {
    schedule whole = scheduler(routes, results, {.granule = granule}).build();
    if (whole.passes.size() == 1 &&
        table_overhead + whole.passes[0].table_bytes() <= largest_table_bytes)
      return whole;
  }
  return made;
}

std::optional<schedule> schedule_with_tiles(const routing& routes, output results) {
  const block_rules blocks = admit_tiles(routes);
  if (!blocks.stages_source_tiles && !blocks.stages_target_tiles) return std::nullopt;
  return scheduler(routes, results, blocks).build();
}

}  // namespace interlane::detail::cuda
