// An instruction always takes the same field, so its addresses differ by whole records, and their
// greatest common divisor is the record's size or a multiple of it. Instructions whose ranges of
// addresses overlap work on one array, which is how a large allocation comes apart.

#include "profile/arrays.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "profile/signature.hpp"

namespace interlane::detail {
namespace {

/// A longer step between threads is taken for a row of a matrix, unless a struct has that size.
constexpr std::uint64_t most_guessed_bytes = 4096;
/// Fewer rows of plain numbers are taken for a table.
constexpr std::uint64_t fewest_guessed_records = 64;
/// Where more of the accesses go to adjacent values, the array holds numbers.
constexpr double most_dense_share = 0.75;
constexpr std::uint64_t most_named_bytes = 65536;

std::uint64_t apart(std::uint64_t a, std::uint64_t b) { return a > b ? a - b : b - a; }

const live_allocation* allocation_at(const traced_launch& launch, std::uint64_t address) {
  const auto next =
      std::ranges::upper_bound(launch.allocations, address, {}, &live_allocation::address);
  if (next == launch.allocations.begin()) return nullptr;
  const live_allocation& holder = *std::prev(next);
  return address - holder.address < holder.bytes ? &holder : nullptr;
}

/// What one instruction of one launch did in one allocation.
struct touch {
  const traced_kernel* kernel;
  const traced_launch* launch;
  const traced_instruction* instruction;
  std::uint64_t low;
  std::uint64_t high;
  std::uint64_t thread_step = 0;  ///< Divides the distances between threads. 0 if there are none.
  std::uint64_t step = 0;         ///< Divides those between the turns of a loop too.
  double accesses = 0;

  bool is_dense() const { return thread_step == instruction->bytes; }

  /// The kernel's argument from which these addresses most likely come.
  const traced_pointer* pointer(const live_allocation& block) const {
    const traced_pointer* nearest = nullptr;
    for (const traced_pointer& each : launch->pointers) {
      if (each.address >= block.address && each.address <= low &&
          (nearest == nullptr || each.address > nearest->address))
        nearest = &each;
    }
    return nearest;
  }
};

struct touched_allocation {
  live_allocation block;
  std::vector<touch> touches = {};
};

void add_touches(const traced_kernel& kernel, const traced_launch& launch,
                 std::map<std::uint64_t, touched_allocation>& all) {
  struct growing_touch {
    touch made;
    std::uint64_t first;
    const traced_warp* last_warp = nullptr;
  };
  std::map<std::pair<std::uint32_t, const live_allocation*>, growing_touch> touches;
  for (const traced_warp& warp : launch.warps) {
    for (const traced_request& request : warp.requests) {
      const std::uint64_t first = request.addresses[0];
      const live_allocation* block = allocation_at(launch, first);
      if (block == nullptr) continue;
      const touch fresh{&kernel, &launch, &launch.instructions[request.instruction], first, first};
      growing_touch& each =
          touches.try_emplace({request.instruction, block}, growing_touch{fresh, first})
              .first->second;
      touch& made = each.made;
      if (std::exchange(each.last_warp, &warp) != &warp) {
        made.thread_step = std::gcd(made.thread_step, apart(first, each.first));
        made.accesses += static_cast<double>(warp.executions[request.instruction]);
      }
      for (const std::uint64_t address : request.addresses) {
        if (address - block->address >= block->bytes) continue;
        made.thread_step = std::gcd(made.thread_step, apart(address, first));
        made.step = std::gcd(made.step, apart(address, each.first));
        made.low = std::min(made.low, address);
        made.high = std::max(made.high, address);
      }
    }
  }
  for (auto& [key, each] : touches) {
    const live_allocation& block = *key.second;
    touch& made = each.made;
    for (const std::uint64_t end : {made.instruction->low, made.instruction->high}) {
      if (end - block.address >= block.bytes) continue;
      made.step = std::gcd(made.step, apart(end, each.first));
      made.low = std::min(made.low, end);
      made.high = std::max(made.high, end);
    }
    touched_allocation& holder =
        all.try_emplace(block.serial, touched_allocation{block}).first->second;
    if (holder.block.address == block.address && holder.block.bytes == block.bytes)
      holder.touches.push_back(made);
  }
}

/// Whether it is a number, a pointer, or one of CUDA's vectors that move in one instruction.
bool is_plain_type(std::string_view type) {
  if (type.ends_with('*') || type.starts_with("unsigned ") || type.starts_with("signed ") ||
      type.starts_with("__half") || type.starts_with("__nv_") || type == "long long")
    return true;
  if (type.ends_with('1') || type.ends_with('2') || type.ends_with('4')) type.remove_suffix(1);
  if (type.starts_with('u')) type.remove_prefix(1);
  return std::ranges::count(
             std::initializer_list<std::string_view>{"void", "bool", "char", "short", "int", "long",
                                                     "longlong", "float", "double"},
             type) > 0;
}

/// Touches that belong to one array.
struct stretch {
  std::vector<const touch*> touches;
  std::uint64_t low;
  std::uint64_t end;
  found_array array = {};
};

/// By the name of a struct whose members are not known.
using guessed_sizes = std::map<std::string, std::uint64_t>;

class allocation_splitter {
 public:
  allocation_splitter(touched_allocation& touched, std::span<const traced_type> types,
                      std::size_t given, const guessed_sizes& least)
      : block_(touched.block),
        touches_(touched.touches),
        types_(types),
        given_(given),
        least_(least) {}

  void split(std::vector<found_array>& arrays) {
    std::ranges::stable_sort(touches_, {}, &touch::low);
    std::vector<stretch> overlapping;
    for (const touch& each : touches_) {
      if (overlapping.empty() || each.low >= overlapping.back().end)
        overlapping.push_back({{}, each.low, each.low});
      overlapping.back().touches.push_back(&each);
      overlapping.back().end =
          std::max(overlapping.back().end, each.high + each.instruction->bytes);
    }
    std::vector<stretch> joined;
    for (stretch& each : overlapping) {
      choose_record(each);
      if (joined.empty() || !continues(joined.back(), each)) {
        joined.push_back(std::move(each));
        continue;
      }
      stretch& whole = joined.back();
      if (!spans_records(whole)) whole.array = each.array;
      whole.touches.insert(whole.touches.end(), each.touches.begin(), each.touches.end());
      whole.end = each.end;
    }
    std::uint64_t taken = block_.address;
    for (stretch& each : joined) {
      place(each, taken, joined.size() == 1);
      taken = each.end;
      arrays.push_back(each.array);
    }
  }

 private:
  static bool spans_records(const stretch& part) {
    return std::ranges::any_of(part.touches, [](const touch* each) { return each->step != 0; });
  }

  /// As where each stream takes a part of an array, or one thread its last record.
  bool continues(const stretch& first, const stretch& second) const {
    if (!spans_records(first) || !spans_records(second)) return true;
    if (first.array.record_bytes != second.array.record_bytes) return false;
    const touch& later = *second.touches[0];
    const traced_pointer* own = later.pointer(block_);
    const bool has_own_pointer = own != nullptr && own->address >= first.end;
    bool shares_code = false;
    for (const touch* earlier : first.touches) {
      if (earlier->launch == later.launch && (own == nullptr || has_own_pointer)) return false;
      shares_code = shares_code || (earlier->kernel == later.kernel &&
                                    earlier->instruction->pc == later.instruction->pc &&
                                    (later.low - earlier->low) % first.array.record_bytes == 0);
    }
    return shares_code || (own != nullptr && !has_own_pointer);
  }

  /// The type that the kernels' parameters give it. A struct counts for more than `void` or `int`.
  std::string declared_type(const stretch& part) const {
    std::string declared;
    for (const touch* each : part.touches) {
      const traced_pointer* pointer = each->pointer(block_);
      if (pointer != nullptr && (declared.empty() || is_plain_type(declared)))
        declared = pointer->type;
    }
    return declared;
  }

  /// Whether the accesses repeat within `size`, every `period` bytes, as in an unrolled loop.
  static bool repeats(const stretch& part, std::uint64_t size, std::uint64_t period) {
    std::set<std::pair<std::uint64_t, std::string_view>> places;
    for (const touch* each : part.touches)
      places.emplace((each->low - part.low) % size, each->instruction->source);
    return std::ranges::all_of(places, [&](const auto& at) {
      return places.contains({(at.first + period) % size, at.second});
    });
  }

  struct steps {
    std::uint64_t between_threads = 0;
    std::uint64_t all = 0;
    std::uint64_t widest = 0;
    double dense_share = 0;
  };

  /// A kernel that copies or clears an array word by word says nothing of its records.
  static steps steps_of(const stretch& part) {
    steps found;
    double accesses = 0;
    for (const touch* each : part.touches) {
      accesses += each->accesses;
      found.widest = std::max<std::uint64_t>(found.widest, each->instruction->bytes);
      if (each->is_dense()) {
        found.dense_share += each->accesses;
      } else {
        found.between_threads = std::gcd(found.between_threads, each->thread_step);
        found.all = std::gcd(found.all, each->step);
      }
    }
    found.dense_share /= accesses;
    return found;
  }

  /// The record's size by the addresses alone, or 0 if they look like those of plain numbers.
  std::uint64_t guessed_size(const stretch& part, const steps& seen, bool is_declared_plain) const {
    // A loop with a step of one value goes through an array inside the record.
    std::uint64_t size = seen.all > seen.widest ? seen.all : seen.between_threads;
    if (size <= seen.widest || size > most_guessed_bytes || seen.dense_share > most_dense_share)
      return 0;
    if (is_declared_plain && (seen.dense_share > 0 || seen.between_threads == 0 ||
                              block_.bytes < fewest_guessed_records * size))
      return 0;
    const bool in_libraries = std::ranges::all_of(
        part.touches, [](const touch* each) { return is_from_thrust(each->kernel->name); });
    if (in_libraries && repeats(part, size, seen.widest)) return 0;
    if (seen.between_threads == 0 && !repeats(part, size, seen.widest)) {
      for (std::uint64_t period = 2 * seen.widest; period < size; period += seen.widest) {
        if (size % period == 0 && repeats(part, size, period)) size = period;
      }
    }
    // The step may be several records. The allocation's size then tells, if the array fills it.
    const std::uint64_t part_size = std::gcd(size, block_.bytes);
    const bool fills = block_.bytes - (part.end - part.low) < 2 * size;
    const bool fits = std::ranges::all_of(part.touches, [&](const touch* each) {
      return (each->low - block_.address) % size < part_size;
    });
    if (fills && part_size > seen.widest && (fits || repeats(part, size, part_size)))
      size = part_size;
    return size;
  }

  /// The struct that fits an array for which no parameter names one.
  const traced_type* fitting_type(const stretch& part, const steps& seen,
                                  std::uint64_t guess) const {
    const std::uint64_t step = seen.between_threads != 0 ? seen.between_threads : seen.all;
    const traced_type* best = nullptr;
    int best_rank = 0;
    for (const traced_type& type : types_) {
      const std::uint64_t size = type.record.size();
      const bool is_mentioned = seen.dense_share <= most_dense_share &&
                                std::ranges::any_of(part.touches, [&](const touch* each) {
                                  return mentions_type(each->kernel->name, type.name);
                                });
      const bool divides_step = size > seen.widest && step != 0 && step % size == 0;
      if (size != guess && (!is_mentioned || !divides_step)) continue;
      const int rank = &type < types_.data() + given_ ? 3 : is_mentioned ? 2 : 1;
      // A small table may be anyone's, such as that of CUDA's sine.
      if (rank < 3 && block_.bytes < fewest_guessed_records * size) continue;
      if (rank > best_rank) {
        best = &type;
        best_rank = rank;
      } else if (rank == best_rank && best != nullptr && best->record != type.record) {
        best = nullptr;  // Names that may be wrong are worse than none.
      }
    }
    return best;
  }

  void choose_record(stretch& part) const {
    const steps seen = steps_of(part);
    const std::string declared = declared_type(part);
    const bool is_plain = !declared.empty() && is_plain_type(declared);
    std::uint64_t guess = guessed_size(part, seen, is_plain);
    if (const auto least = least_.find(declared);
        guess != 0 && least != least_.end() && guess % least->second == 0)
      guess = least->second;
    found_array& array = part.array;
    if (!declared.empty() && !is_plain) {
      array.type_name = declared;
      const auto type = std::ranges::find_if(types_, [&](const traced_type& each) {
        const std::uint64_t size = each.record.size();
        // A name that the user gave may be an alias, and then its size must tell.
        const bool is_it = each.name == declared ||
                           (&each < types_.data() + given_ && size == guess &&
                            std::ranges::count(types_, declared, &traced_type::name) == 0);
        return is_it && (seen.between_threads % size == 0 || size % seen.between_threads == 0);
      });
      if (type != types_.end()) array.type = &*type;
    } else if (declared.empty() || guess != 0) {
      const traced_type* type = fitting_type(part, seen, guess);
      const bool may_be_cast = declared == "void" || declared.ends_with("char");
      if (!is_plain || may_be_cast || (type != nullptr && type < types_.data() + given_))
        array.type = type;
    }
    if (array.type != nullptr && array.type->record.size() > most_named_bytes) array.type = nullptr;
    if (array.type != nullptr) array.type_name = array.type->name;
    array.record_bytes = array.type != nullptr ? array.type->record.size()
                         : guess != 0          ? guess
                                               : seen.widest;
    array.holds_structs = array.type != nullptr || guess != 0 ||
                          (!array.type_name.empty() && seen.dense_share > 0 && seen.widest > 4 &&
                           seen.between_threads % seen.widest == 0);
  }

  /// `taken` is the end of the array before it.
  void place(stretch& part, std::uint64_t taken, bool is_alone) const {
    found_array& array = part.array;
    const std::uint64_t size = array.record_bytes;
    const std::uint64_t block_end = block_.address + block_.bytes;
    std::optional<std::uint64_t> pointer;
    for (const touch* each : part.touches) {
      const traced_pointer* own = each->pointer(block_);
      if (own != nullptr && own->address >= taken)
        pointer = std::min(own->address, pointer.value_or(UINT64_MAX));
      for (const traced_pointer& other : each->launch->pointers) {
        if (other.address >= part.end && other.address < block_end &&
            (other.address - block_.address) % size != 0)
          is_alone = false;
      }
    }
    array.serial = block_.serial;
    const std::uint64_t unused = block_.bytes - (part.end - part.low);
    if (is_alone && (pointer.value_or(block_.address) - block_.address) % size == 0 &&
        (block_.bytes % size == 0 || unused < 2 * size)) {
      array.base = block_.address;
      array.count = std::max(block_.bytes / size, (part.end - 1 - array.base) / size + 1);
    } else {
      // Allocators align their blocks, so the roundest address in reach is the likeliest start.
      std::uint64_t start = part.low;
      for (std::uint64_t unit = 2; unit <= 256; unit *= 2) {
        const std::uint64_t rounded = part.low / unit * unit;
        if (part.low - rounded < size && rounded >= taken) start = rounded;
      }
      array.base = pointer.value_or(start);
      array.count = (part.end - 1 - array.base) / size + 1;
    }
    array.count = std::max<std::uint64_t>(array.count, 1);
    array.holds_structs = array.holds_structs && array.count > 1 && spans_records(part);
  }

  live_allocation block_;
  std::vector<touch>& touches_;
  std::span<const traced_type> types_;
  std::size_t given_;
  const guessed_sizes& least_;
};

}  // namespace

std::vector<found_array> find_arrays(const trace_data& traced, std::span<const traced_type> types,
                                     std::size_t given) {
  std::map<std::uint64_t, touched_allocation> touched;
  for (const traced_kernel& kernel : traced.kernels) {
    for (const traced_launch& launch : kernel.launches) add_touches(kernel, launch, touched);
  }
  guessed_sizes least;
  const auto split_all = [&] {
    std::vector<found_array> arrays;
    for (auto& [serial, each] : touched)
      allocation_splitter(each, types, given, least).split(arrays);
    return arrays;
  };
  // An array of which threads take every other record gets its size from another of its struct.
  const std::vector<found_array> guessed = split_all();
  for (const found_array& each : guessed) {
    if (!each.holds_structs || each.type != nullptr || each.type_name.empty()) continue;
    std::uint64_t& size = least.try_emplace(each.type_name, each.record_bytes).first->second;
    size = std::min(size, each.record_bytes);
  }
  return least.empty() ? guessed : split_all();
}

std::optional<std::size_t> array_at(std::span<const found_array> arrays,
                                    const traced_launch& launch, std::uint64_t address) {
  const live_allocation* block = allocation_at(launch, address);
  if (block == nullptr) return std::nullopt;
  const auto next = std::ranges::upper_bound(
      arrays, std::pair(block->serial, address), {},
      [](const found_array& each) { return std::pair(each.serial, each.base); });
  if (next == arrays.begin()) return std::nullopt;
  const found_array& holder = *std::prev(next);
  if (holder.serial != block->serial || address >= holder.end()) return std::nullopt;
  return &holder - arrays.data();
}

}  // namespace interlane::detail
