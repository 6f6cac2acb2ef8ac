#pragma once

// Random conversions, and the slow loop that says what they must do. It finds each leaf by its own
// arithmetic, and asks the library only where a group starts, which is no part of the contract.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "interlane/interlane.hpp"

namespace interlane::test {

using random_engine = std::mt19937_64;

/// One side of a conversion: a buffer of random bytes, and where the records lie in it.
struct side {
  struct leaf_formula {
    std::ptrdiff_t base;
    std::size_t width;
    std::ptrdiff_t tile_stride;
    std::size_t size;
    bool starts_group = false;
  };

  schema record;
  std::string description;
  std::vector<std::byte> bytes;
  std::size_t misalignment = 0;  ///< Of `bytes`, wherever they are put.
  std::size_t first = 0;
  std::vector<leaf_formula> leaves = {};
  std::vector<leaf_formula> before_selection = {};
  bool owns_padding = false;
  /// The view, given where the bytes were put.
  std::function<dynamic_view(std::byte*, device)> view = {};
};

/// Records `first` to `first + count` of a block with `spare` more after them.
side block_side(random_engine& random, const schema& record, const std::string& layout_text,
                std::size_t count, std::size_t misalignment = 0, std::size_t first = 0,
                std::size_t spare = 0);

struct scenario {
  side from;
  side to;
  std::size_t count;

  std::string description() const;

  /// Empty if `result` is the destination's bytes after a right conversion: every leaf arrived, any
  /// padding is as it was or zero, and nothing else changed. Otherwise says what is wrong.
  std::string fault_in(const std::vector<std::byte>& result) const;
};

scenario random_scenario(std::uint64_t seed, std::size_t most_bytes);

/// Converts from one layout to another, in aligned blocks.
scenario simple_scenario(const schema& record, const std::string& from, const std::string& to,
                         std::size_t count);

/// Records that take each path of the engines, and those that broke similar software, in the usual
/// conversions, with about `bytes` of data each.
std::vector<scenario> notable_scenarios(std::size_t bytes);

/// `usual`, or for a longer search the number in the environment variable INTERLANE_TEST_ROUNDS.
std::uint64_t random_rounds(std::uint64_t usual);

/// A side's bytes in a host allocation that ends where they do, for the address sanitizer to watch.
class host_copy {
 public:
  explicit host_copy(const side& source);
  host_copy(const host_copy&) = delete;
  host_copy& operator=(const host_copy&) = delete;
  ~host_copy();

  const dynamic_view& view() const { return view_; }
  std::vector<std::byte> bytes() const;

 private:
  std::byte* allocation_;
  std::byte* data_;
  std::size_t size_;
  dynamic_view view_;
};

}  // namespace interlane::test
