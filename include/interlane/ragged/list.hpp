#pragma once

// Reading values out of a lane. A lane is a string of bytes, cut into words that stand a row apart:
//
//   row 0   | lane 0, bytes 0-3 | lane 1, bytes 0-3 | ... | lane 31, bytes 0-3 |
//   row 1   | lane 0, bytes 4-7 | lane 1, bytes 4-7 | ... | lane 31, bytes 4-7 |

#include <compare>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "interlane/base/checks.hpp"
#include "interlane/record/traits.hpp"
#include "interlane/view/unaligned.hpp"

namespace interlane {

template <class Item>
class packed_list;

namespace detail {

using packed_word = std::uint32_t;

/// A value is aligned in its lane to this many bytes, and read in pieces of as many.
INTERLANE_HOST_DEVICE constexpr std::size_t lane_unit(std::size_t size) {
  return size % 4 == 0 ? 4 : size % 2 == 0 ? 2 : 1;
}

/// Where a GPU thread tells another which row it has reached (for_each_cuda.cuh). `is_wanted` is a
/// constant once inlined, so other code pays nothing for this.
struct progress_word {
  bool is_wanted = false;
  std::uint32_t address = 0;  ///< In shared memory.
};

/// Where a run of values starts in a lane.
struct lane_place {
  const packed_word* words;  ///< The lane's word in the first row.
  std::uint32_t lanes;
  std::uint32_t byte;  ///< From there, along the lane.
  progress_word progress = {};
};

/// Returns `word`. Passing it through the statement lets the compiler move or drop the two
/// together, as it would the load alone.
INTERLANE_DETAIL_INLINE packed_word report_progress([[maybe_unused]] const lane_place& at,
                                                    [[maybe_unused]] std::size_t row,
                                                    packed_word word) {
#ifdef __CUDA_ARCH__
  if (at.progress.is_wanted) {
    asm("st.relaxed.cta.shared.u32 [%1], %2;"
        : "+r"(word)
        : "r"(at.progress.address), "r"(static_cast<std::uint32_t>(row)));
  }
#endif
  return word;
}

/// Whole words are loaded even for a byte, so that an unrolled loop loads each of them once.
template <class Value>
INTERLANE_DETAIL_INLINE Value read_lane(const lane_place& at, std::size_t j) {
  constexpr std::size_t unit = lane_unit(sizeof(Value));
  constexpr std::size_t units = sizeof(Value) / unit;
  constexpr std::size_t per_word = sizeof(packed_word) / unit;
  using piece = std::conditional_t<unit == 4, std::uint32_t,
                                   std::conditional_t<unit == 2, std::uint16_t, std::uint8_t>>;
  piece pieces[units];
  INTERLANE_DETAIL_UNROLL
  for (std::size_t k = 0; k < units; ++k) {
    const std::size_t position = at.byte / unit + j * units + k;
    // nvcc sees that four bytes share a word from this difference, but not from a quotient.
    const std::size_t skew = position & (per_word - 1);
    packed_word word = *reinterpret_cast<const packed_word*>(
        reinterpret_cast<const std::byte*>(at.words) + (position - skew) * unit * at.lanes);
#ifdef __CUDA_ARCH__
    // Or else it would narrow the load to each byte again.
    if constexpr (per_word > 1) asm("" : "+r"(word));
#endif
    if (skew == 0) word = report_progress(at, position / per_word, word);
    pieces[k] = static_cast<piece>(word >> (skew * unit * 8));
  }
  value_room<Value> room;
  __builtin_memcpy(room.bytes, pieces, sizeof(Value));
  return room.value;
}

/// Value `j` of a run. An array stays where it is, so that a run-time index needs no local memory.
template <class Value>
INTERLANE_DETAIL_INLINE auto lane_value(const lane_place& at, std::size_t j) {
  if constexpr (array_field<Value>) {
    const std::size_t byte = at.byte + j * sizeof(Value);
    const lane_place start{at.words + byte / sizeof(packed_word) * at.lanes, at.lanes,
                           static_cast<std::uint32_t>(byte % sizeof(packed_word))};
    return packed_list<element_of<Value>>(start, extent_of<Value>);
  } else {
    return read_lane<Value>(at, j);
  }
}

}  // namespace detail

/// A list or an array of one packed record, read-only. Its items come by value.
template <class Item>
class packed_list {
 public:
  using value_type = decltype(detail::lane_value<Item>({}, 0));

  class iterator {
   public:
    using value_type = packed_list::value_type;
    using difference_type = std::ptrdiff_t;
    using iterator_category = std::random_access_iterator_tag;
    using reference = value_type;
    using pointer = void;

    iterator() = default;
    INTERLANE_HOST_DEVICE iterator(const detail::lane_place& at, std::uint32_t j)
        : at_(at), j_(j) {}

    INTERLANE_DETAIL_INLINE value_type operator*() const {
      return detail::lane_value<Item>(at_, j_);
    }
    INTERLANE_HOST_DEVICE value_type operator[](difference_type n) const { return *(*this + n); }

    INTERLANE_HOST_DEVICE iterator& operator+=(difference_type n) {
      j_ += static_cast<std::uint32_t>(n);
      return *this;
    }
    INTERLANE_HOST_DEVICE iterator& operator-=(difference_type n) { return *this += -n; }
    INTERLANE_HOST_DEVICE iterator& operator++() { return *this += 1; }
    INTERLANE_HOST_DEVICE iterator& operator--() { return *this -= 1; }
    INTERLANE_HOST_DEVICE iterator operator++(int) { return {at_, j_++}; }
    INTERLANE_HOST_DEVICE iterator operator--(int) { return {at_, j_--}; }

    INTERLANE_HOST_DEVICE friend iterator operator+(iterator a, difference_type n) {
      return a += n;
    }
    INTERLANE_HOST_DEVICE friend iterator operator+(difference_type n, iterator a) {
      return a += n;
    }
    INTERLANE_HOST_DEVICE friend iterator operator-(iterator a, difference_type n) {
      return a -= n;
    }
    INTERLANE_HOST_DEVICE friend difference_type operator-(const iterator& a, const iterator& b) {
      return difference_type{a.j_} - b.j_;
    }
    INTERLANE_HOST_DEVICE friend bool operator==(const iterator& a, const iterator& b) {
      return a.j_ == b.j_;
    }
    INTERLANE_HOST_DEVICE friend auto operator<=>(const iterator& a, const iterator& b) {
      return a.j_ <=> b.j_;
    }

   private:
    detail::lane_place at_{};
    std::uint32_t j_ = 0;
  };

  INTERLANE_HOST_DEVICE packed_list(const detail::lane_place& at, std::uint32_t size)
      : at_(at), size_(size) {}

  INTERLANE_HOST_DEVICE std::size_t size() const noexcept { return size_; }
  INTERLANE_HOST_DEVICE bool empty() const noexcept { return size_ == 0; }

  INTERLANE_DETAIL_INLINE value_type operator[](std::size_t j) const {
    INTERLANE_DETAIL_ASSERT(j < size_, "an index into a packed list is out of range");
    return detail::lane_value<Item>(at_, j);
  }

  INTERLANE_HOST_DEVICE iterator begin() const noexcept { return {at_, 0}; }
  INTERLANE_HOST_DEVICE iterator end() const noexcept { return {at_, size_}; }

 private:
  detail::lane_place at_;
  std::uint32_t size_;
};

}  // namespace interlane
