#pragma once

// The records that one thread takes, and their copies.
//
// Each kernel is compiled in a plain *form*, with a record a thread, and in one for large launches:
//
//   small records or columns  Several records a thread, a block's width apart. That keeps enough
//                             loads in flight to cover the memory's latency.
//   leaves of 1 or 2 bytes    The same in *runs* of neighbours, each of whose leaves move as one.
//   short rows                Runs too, where a row is no whole number of words and a run is.
//   wide structs              A warp *stages* its records in shared memory (struct_staging.cuh).
//
// Which is faster depends on how much of the record the function uses. The launch learns that from
// a third form, which only counts.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "interlane/algorithm/struct_staging.cuh"
#include "interlane/algorithm/struct_survey.cuh"

namespace interlane::detail {

enum class form_kind {
  direct,
  staged,
  /// For a kernel that is never launched. Each value comes from a variable of its own in shared
  /// memory. The compiler keeps only those that the function uses, so the size of the kernel's
  /// shared memory is the number of bytes that it uses of a record.
  counting,
};

template <form_kind Kind, unsigned Count = 1, unsigned Run = 1, unsigned Threads = struct_threads>
struct kernel_form {
  static constexpr form_kind kind = Kind;
  static constexpr unsigned count = Count;  ///< Records a thread. With several, blocks are whole.
  static constexpr unsigned run = Run;
  static constexpr unsigned threads = Threads;  ///< The most in a block.
};

using plain_form = kernel_form<form_kind::direct>;

/// Any use of another struct in `aos` counts as a use of all of it.
template <class Operand>
inline constexpr bool is_counted =
    !is_in_aos<Operand> || is_wide<Operand> || rows_of<Operand>.longest_short > 8;

/// A value that depends on a variable of its own, through an instruction that the compiler cannot
/// look into.
template <class Unit, std::size_t Operand, unsigned Index>
__device__ __forceinline__ Unit counted_value() {
  __shared__ Unit mark;
  std::uint64_t value = 0;
  asm("mov.u64 %0, %1;" : "=l"(value) : "l"(__cvta_generic_to_shared(&mark)));
  return static_cast<Unit>(value);
}

template <class T, std::size_t Operand>
__device__ __forceinline__ void load_counted(void* copy) {
  constexpr std::size_t least = sizes_of_leaves<T>().least;
  using unit = unsigned_of<alignment_at<sizeof(T), (least < 4 ? 1 : least == 8 ? 8 : 4)>>;
  [&]<unsigned... Indices>(std::integer_sequence<unsigned, Indices...>) {
    const unit units[] = {counted_value<unit, Operand, Indices>()...};
    (memcpy(static_cast<unit*>(copy) + Indices, units + Indices, sizeof(unit)), ...);
  }(std::make_integer_sequence<unsigned, sizeof(T) / sizeof(unit)>());
}

/// The records of one launch.
struct index_range {
  std::size_t first;
  std::size_t last;
};

/// Record `k` of a thread, in a launch that starts at `first`.
template <class Form>
__device__ __forceinline__ record_index index_of_thread(std::size_t first, unsigned k) {
  const unsigned block_records = Form::count > 1 ? Form::count * Form::threads : blockDim.x;
  return {first + std::size_t{blockIdx.x} * block_records + threadIdx.x * Form::run,
          k / Form::run * Form::run * Form::threads + k % Form::run};
}

/// Room for copies, of which only the padding is initialised.
template <class T, unsigned Count>
struct struct_room {
  union {
    T values[Count];
  };

  __device__ __forceinline__ struct_room() {
    if constexpr (leaves_of<T>.bytes != sizeof(T))
      memset(static_cast<void*>(values), 0, sizeof values);
  }
};

/// One leaf of the records of a run, which moves as one.
template <class Row, unsigned Run>
struct leaf_lanes {
  static constexpr unsigned size = Row::size * Run;
  using unit = std::conditional_t<size == 2, std::uint16_t, std::uint32_t>;
  struct __attribute__((may_alias, aligned(size))) vector {
    unit units[size / sizeof(unit)];
  };

  template <class Piece, class T>
  __device__ __forceinline__ static void load(const Piece& piece, T* copies) {
    const vector loaded = *reinterpret_cast<const vector*>(piece.address);
    typename Piece::bits lanes[Run];
    memcpy(lanes, &loaded, size);
#pragma unroll
    for (unsigned j = 0; j < Run; ++j) piece.put(copies + j, lanes[j]);
  }

  template <class Piece, class T>
  __device__ __forceinline__ static void store(const Piece& piece, const T* copies) {
    typename Piece::bits lanes[Run];
#pragma unroll
    for (unsigned j = 0; j < Run; ++j) lanes[j] = piece.in(copies + j);
    vector all;
    memcpy(&all, lanes, size);
    *reinterpret_cast<vector*>(piece.address) = all;
  }

  template <class Piece, class T>
  __device__ __forceinline__ static void store_changes(const Piece& piece, const T* before,
                                                       const T* after) {
    bool all_changed = true;
#pragma unroll
    for (unsigned j = 0; j < Run; ++j) all_changed &= piece.in(after + j) != piece.in(before + j);
    if (all_changed) return store(piece, after);
#pragma unroll
    for (unsigned j = 0; j < Run; ++j)
      piece_storer<true>{before + j, after + j}(Piece{piece.offset, piece.address + j * Row::size});
  }
};

/// A thread's records of one operand. The copies and their old bits are separate objects, so that a
/// function which indexes an array at run time sends only the copies to local memory.
///
/// Loads and stores take the run that starts with the thread's record `k`, which is record `i`.
template <class Operand, class Form, std::size_t Index>
class thread_structs {
 public:
  using value = typename Operand::value;
  using room = struct_room<value, Form::count>;

  __device__ __forceinline__ thread_structs(const Operand& all, room&& now, room&& before)
      : all_(all), now_(now.values), before_(before.values) {}

  __device__ __forceinline__ typename Operand::element& operator[](unsigned k) { return now_[k]; }
  /// What store_changes() compares with. A function forces a store by making these differ.
  __device__ __forceinline__ value& old_bits(unsigned k) { return before_[k]; }

  __device__ __forceinline__ void load(unsigned k, record_index i) {
    constexpr bool counts = Form::kind == form_kind::counting && is_counted<Operand>;
    if constexpr (counts) load_counted<value, Index>(before_);
    visit_rows(i, [&]<class Row>(const Row& row, std::byte* address) {
      if constexpr (lanes<Row> > 1) {
        row.pieces(address, [&](const auto& piece) {
          leaf_lanes<Row, Form::run>::load(piece, before_ + k);
        });
      } else if constexpr (is_staged<Row>) {
        staging<Row>(address, i).load(before_);
      } else if constexpr (!counts) {
        load_row(row, address, i.whole() > 0 && i.whole() + Form::run < all_.count, before_ + k);
      }
#pragma unroll
      for (unsigned j = k; j < k + lanes<Row>; ++j)
        row.pieces(address, [&](const auto& piece) { piece.put(now_ + j, piece.in(before_ + j)); });
    });
  }

  /// Every lane of the warp that has not exited must call it.
  __device__ __forceinline__ void store_changes(unsigned k, record_index i) const {
    if constexpr (!std::is_const_v<typename Operand::element>) {
      visit_rows(i, [&]<class Row>(const Row& row, std::byte* address) {
#ifndef NDEBUG
#pragma unroll
        for (unsigned j = 0; j < lanes<Row>; ++j)
          row.pieces(address + j * Row::size, piece_checker{before_ + k + j, now_ + k + j});
#endif
        if constexpr (Form::kind == form_kind::counting) {
          row.pieces(address, piece_storer<true>{before_, now_});
        } else if constexpr (lanes<Row> > 1) {
          row.pieces(address, [&](const auto& piece) {
            leaf_lanes<Row, Form::run>::store_changes(piece, before_ + k, now_ + k);
          });
        } else if constexpr (is_staged<Row>) {
          staging<Row>(address, i).store_changes(before_, now_);
        } else {
          const bool is_first =
              Index == 0 && k == 0 && has_whole_groups<Operand> && Row::group == 0;
          store_changed_pieces<Form::threads>(row, address, before_ + k, now_ + k, is_first);
        }
      });
    }
  }

  __device__ __forceinline__ void set(unsigned k, const value& made) {
    memcpy(static_cast<void*>(now_ + k), static_cast<const void*>(&made), sizeof(value));
  }

  /// Likewise.
  __device__ __forceinline__ void store_all(unsigned k, record_index i) const {
    // The function may have left the lanes apart, and then each would store its own rows.
    if (!stages && k == 0) __syncwarp();
    visit_rows(i, [&]<class Row>(const Row& row, std::byte* address) {
      if constexpr (Form::kind == form_kind::counting) {
        row.pieces(address, piece_storer<false>{nullptr, now_});
      } else if constexpr (lanes<Row> > 1) {
        row.pieces(address,
                   [&](const auto& piece) { leaf_lanes<Row, Form::run>::store(piece, now_ + k); });
      } else if constexpr (is_staged<Row>) {
        staging<Row>(address, i).store_all(now_);
      } else {
        store_whole_row(row, address, now_ + k);
      }
    });
  }

 private:
  static constexpr bool stages = Form::kind == form_kind::staged && is_wide<Operand>;
  template <class Row>
  static constexpr bool is_staged = stages && is_wide_row<Row>;
  /// In a run, a number has a lane for each record. Other rows join into one.
  template <class Row>
  static constexpr unsigned lanes = Row::is_number ? Form::run : 1;

  template <class Visit>
  __device__ __forceinline__ void visit_rows(record_index i, const Visit& visit) const {
    for_each_row(all_, i, [&]<class Row>(const Row& row, std::byte* address) {
      if constexpr (lanes<Row> < Form::run) {
        visit(run_row<Row, Form::run, sizeof(value)>(), address);
      } else {
        visit(row, address);
      }
    });
  }

  /// A staged launch runs to the last record.
  template <class Row>
  __device__ __forceinline__ auto staging(std::byte* address, record_index i) const {
    return staged_structs<Row, Index, Form::threads>(address, all_.count - i.whole());
  }

  const Operand& all_;
  value* now_;
  value* before_;
};

/// The operands as one parameter of a kernel.
template <class... Operands>
struct operand_pack : zip_members<std::index_sequence_for<Operands...>, Operands...> {};

template <class... Operands>
operand_pack<Operands...> pack_operands(const Operands&... operands) {
  return {{{operands}...}};
}

/// Calls `use` with a thread_structs for each operand.
template <class Form, std::size_t... Indices, class... Operands, class Use>
__device__ __forceinline__ void with_structs(
    const zip_members<std::index_sequence<Indices...>, Operands...>& all, const Use& use) {
  use(thread_structs<Operands, Form, Indices>(
      static_cast<const zip_member<Indices, Operands>&>(all).records, {}, {})...);
}

}  // namespace interlane::detail
