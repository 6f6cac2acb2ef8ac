#pragma once

// Raw access to the leaves of the benchmark's records, and a record that only the CPU runs.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "interlane/core.hpp"
#include "interlane/view/typed.hpp"
#include "records.hpp"

namespace interlane::bench::structs {

/// A vector type of another library, which is one leaf.
struct foreign3 {
  float x, y, z;
};

enum class phase : std::uint8_t { solid, liquid };

struct body {
  foreign3 pos, vel;
  std::uint16_t id;
  phase kind;
  bool alive;
};
INTERLANE_RECORD(body, pos, vel, id, kind, alive);

/// One record as a hand-written loop reaches it. No record here has padding.
template <class T, class Layout>
struct raw_record {
  static constexpr std::size_t width = view<T, Layout>::tile_width;

  std::byte* const* columns;
  std::byte* tile;
  std::size_t lane;
  std::size_t index;

  /// The leaf with that number, which the struct has at `offset`.
  template <class Leaf>
  [[gnu::always_inline]] auto& leaf(std::size_t number, std::size_t offset) const {
    if constexpr (std::is_same_v<Layout, aos>) {
      return *reinterpret_cast<Leaf*>(tile + lane * sizeof(T) + offset);
    } else if constexpr (width == 1) {
      return reinterpret_cast<Leaf*>(columns[number])[lane];
    } else {
      return reinterpret_cast<Leaf*>(tile + offset * width)[lane];
    }
  }

  /// For a record that starts with floats.
  [[gnu::always_inline]] float& operator[](std::size_t k) const { return leaf<float>(k, 4 * k); }
};

// As `__restrict` on each column would.
#ifdef __clang__
#define INTERLANE_BENCH_NO_OVERLAP _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define INTERLANE_BENCH_NO_OVERLAP _Pragma("GCC ivdep")
#endif

template <class T, class Layout>
class raw_records {
 public:
  explicit raw_records(vector<T, Layout>& records) : count_(records.size()) {
    const dynamic_view all = as_dynamic(records);
    for (std::size_t leaf = 0; leaf < leaves; ++leaf)
      columns_[leaf] = static_cast<std::byte*>(all.address(leaf, 0));
  }

  std::size_t size() const { return count_; }
  float* floats(std::size_t leaf) const { return reinterpret_cast<float*>(columns_[leaf]); }

  /// Calls `kernel(raw_record)` for each record, and returns the kernel. They fill whole tiles.
  template <class Kernel>
  [[gnu::noinline, gnu::flatten]] Kernel each(const Kernel& given) const {
    using one = raw_record<T, Layout>;
    Kernel kernel = given;
    const raw_records local = *this;
    const std::size_t lanes = one::width == 1 ? local.count_ : one::width;
    for (std::size_t first = 0; first < local.count_; first += lanes) {
      std::byte* tile = local.columns_[0] + first * sizeof(T);
      INTERLANE_BENCH_NO_OVERLAP
      for (std::size_t lane = 0; lane < lanes; ++lane)
        kernel(one{local.columns_, tile, lane, first + lane});
    }
    return Kernel(kernel);
  }

 private:
  static constexpr std::size_t leaves = detail::leaves_of<T>.count;

  std::byte* columns_[leaves];
  std::size_t count_;
};

}  // namespace interlane::bench::structs
