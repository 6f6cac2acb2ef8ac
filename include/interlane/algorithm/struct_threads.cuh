#pragma once

// The records that one thread takes, and their copies.
//
// Each kernel is compiled in a plain *form*, with a record a thread, and in one for large launches:
//
//   small records or columns  Several records a thread, a block's width apart. That keeps enough
//                             loads in flight to cover the memory's latency.
//   leaves of 1 or 2 bytes    The same in *runs* of four neighbours, whose leaves move as one word.
//   wide structs              A warp loads its records together, and whole.
//
// Which is faster depends on how much of the record the function uses. The launch learns that from
// a third form (structs_launch.cuh).

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "interlane/algorithm/struct_changes.cuh"

namespace interlane::detail {

enum class form_loads {
  own,
  together,
  /// For a kernel that is never launched. Each value comes from a variable of its own in shared
  /// memory, and the compiler keeps those that the function uses, so their size says how many bytes
  /// that is.
  counted,
};

template <unsigned Count = 1, unsigned Run = 1, form_loads Loads = form_loads::own>
struct kernel_form {
  static constexpr unsigned count = Count;  ///< Records a thread. With several, blocks are whole.
  static constexpr unsigned run = Run;
  static constexpr form_loads loads = Loads;
};

struct leaf_sizes {
  std::size_t least;
  /// The largest, where a leaf that is not aligned to its size counts as larger than any number.
  std::size_t most;
};

template <class Field>
constexpr leaf_sizes sizes_of_leaves() {
  if constexpr (array_field<Field>) {
    return sizes_of_leaves<element_of<Field>>();
  } else if constexpr (record<Field>) {
    return []<class... Fields>(field_list<Fields...>) {
      leaf_sizes all{sizeof(Field), 0};
      for (const leaf_sizes& each : {sizes_of_leaves<typename Fields::type>()...})
        all = {each.least < all.least ? each.least : all.least,
               each.most > all.most ? each.most : all.most};
      return all;
    }(fields_of<Field>{});
  } else {
    return {sizeof(Field), sizeof(Field) == alignof(Field) ? sizeof(Field) : SIZE_MAX};
  }
}

template <class Operand>
inline constexpr bool is_in_aos = std::is_same_v<typename Operand::layout, aos>;

/// Whether each row is one number, so that a thread needs no other to store it.
template <class Operand>
inline constexpr bool has_only_numbers =
    sizes_of_leaves<typename Operand::value>().most <= 8 &&
    (std::is_same_v<typename Operand::layout, soa> || Operand::map::width > 1 ||
     (leaves_of<typename Operand::value>.count == 1 &&
      plain_row<typename Operand::value>::is_number));

/// For smaller structs the cache serves a thread's own loads at the memory's speed. Larger ones do
/// not fit the registers twice.
template <class Operand>
inline constexpr bool is_wide = is_in_aos<Operand> && sizeof(typename Operand::value) > 64 &&
                                sizeof(typename Operand::value) <= 256;

/// Any use of another struct in `aos` counts as a use of all of it.
template <class Operand>
inline constexpr bool is_counted = is_wide<Operand> || !is_in_aos<Operand>;

template <class Operand, class Unit, unsigned Index>
__device__ __forceinline__ Unit counted_value() {
  __shared__ Unit mark;
  std::uint32_t value = 0;
  asm("mov.u32 %0, %1;"
      : "=r"(value)
      : "r"(static_cast<unsigned>(__cvta_generic_to_shared(&mark))));
  return static_cast<Unit>(value);
}

template <class Operand>
__device__ __forceinline__ void load_counted(void* copy) {
  using value = typename Operand::value;
  using unit = unsigned_of < alignment_at<sizeof(value), sizes_of_leaves<value>().least<4 ? 1 : 4>>;
  [&]<unsigned... Indices>(std::integer_sequence<unsigned, Indices...>) {
    const unit units[] = {counted_value<Operand, unit, Indices>()...};
    (memcpy(static_cast<unit*>(copy) + Indices, units + Indices, sizeof(unit)), ...);
  }(std::make_integer_sequence<unsigned, sizeof(value) / sizeof(unit)>());
}

struct index_range {
  std::size_t first;
  std::size_t last;
};

/// Record `k` of a thread.
template <class Form>
struct thread_index {
  __device__ __forceinline__ thread_index(const index_range& all, unsigned k)
      : i(all.first +
          std::size_t{blockIdx.x} * (Form::count > 1 ? Form::count * struct_threads : blockDim.x) +
          threadIdx.x * Form::run + (k / Form::run * Form::run * struct_threads + k % Form::run)),
        active(Form::count > 1 || i < all.last),
        loaded(active ? i : all.last - 1) {}

  std::size_t i;
  bool active;
  /// Lanes past the end load the last record: the compiler can freely move and drop a load that has
  /// no condition.
  std::size_t loaded;
};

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

/// One narrow leaf of the records of a run.
template <class Row, unsigned Run>
struct __attribute__((may_alias, aligned(Row::size* Run))) leaf_lanes {
  unsigned_of<Row::size> lanes[Run];

  __device__ __forceinline__ static leaf_lanes load(const std::byte* address) {
    const auto words = *reinterpret_cast<const word_vector<Row::size * Run>*>(address);
    leaf_lanes loaded;
    memcpy(&loaded, &words, sizeof loaded);
    return loaded;
  }

  /// Stores the leaf of each of `copies`.
  template <class Piece, class T>
  __device__ __forceinline__ static void store(const Piece& piece, const T* copies) {
    leaf_lanes all;
#pragma unroll
    for (unsigned j = 0; j < Run; ++j) all.lanes[j] = piece.in(copies + j);
    word_vector<Row::size * Run> words;
    memcpy(&words, &all, sizeof all);
    *reinterpret_cast<decltype(words)*>(piece.address) = words;
  }
};

/// A thread's records of one operand. The copies and their old bits are separate objects, so that a
/// function which indexes an array at run time sends only the copies to local memory.
///
/// Loads and stores take the run that starts with the thread's record `k`, which is record `i`.
template <class Operand, class Form>
class thread_structs {
 public:
  using value = typename Operand::value;
  using room = struct_room<value, Form::count>;

  __device__ __forceinline__ thread_structs(const Operand& all, room&& now, room&& before)
      : all_(all), now_(now.values), before_(before.values) {}

  __device__ __forceinline__ typename Operand::element& operator[](unsigned k) { return now_[k]; }
  /// What store_changes() compares with. A function forces a store by making these differ.
  __device__ __forceinline__ value& old_bits(unsigned k) { return before_[k]; }

  __device__ __forceinline__ void load(unsigned k, std::size_t i) {
    if constexpr (counts) load_counted<Operand>(before_);
    for_each_row(all_, i, [&](const auto& row, std::byte* address, bool) {
      load_old_bits(row, address, i, before_ + k);
#pragma unroll
      for (unsigned j = k; j < k + Form::run; ++j)
        row.pieces(address, [&](const auto& piece) { piece.put(now_ + j, piece.in(before_ + j)); });
    });
  }

  /// Every lane of the warp must call it.
  __device__ __forceinline__ void store_changes(unsigned k, std::size_t i, bool active) const {
    if constexpr (!std::is_const_v<typename Operand::element>) {
      for_each_row(
          all_, i, [&]<class Row>(const Row& row, std::byte* address, bool follow_each_other) {
            bool is_whole = Form::run > 1;
#pragma unroll
            for (unsigned j = 0; j < Form::run; ++j) {
#ifndef NDEBUG
              if (active)
                row.pieces(address + j * Row::size, piece_checker{before_ + k + j, now_ + k + j});
#endif
              if constexpr (Form::run > 1)
                row.pieces(address, [&](const auto& piece) {
                  is_whole &= piece.in(now_ + k + j) != piece.in(before_ + k + j);
                });
            }
            if (is_whole) return store_run(row, address, now_ + k);
#pragma unroll
            for (unsigned j = 0; j < Form::run; ++j)
              store_changed_pieces(row, address + j * Row::size, follow_each_other, active,
                                   before_ + k + j, now_ + k + j);
          });
    }
  }

  __device__ __forceinline__ void set(unsigned k, const value& made) {
    memcpy(static_cast<void*>(now_ + k), &made, sizeof(value));
  }

  __device__ __forceinline__ void store_all(unsigned k, std::size_t i) const {
    for_each_row(all_, i, [&](const auto& row, std::byte* address, bool) {
      store_run(row, address, now_ + k);
    });
  }

 private:
  static constexpr bool counts = Form::loads == form_loads::counted && is_counted<Operand>;

  template <class Row>
  __device__ __forceinline__ void load_old_bits(const Row& row, std::byte* address, std::size_t i,
                                                value* copies) const {
    if constexpr (Form::run > 1) {
      const auto loaded = leaf_lanes<Row, Form::run>::load(address);
#pragma unroll
      for (unsigned j = 0; j < Form::run; ++j)
        row.pieces(address, [&](const auto& piece) { piece.put(copies + j, loaded.lanes[j]); });
    } else if constexpr (is_wide<Operand> && Form::loads == form_loads::together) {
      load_row_together(row, address, copies);
    } else if constexpr (!counts) {
      load_row(row, address, i > 0 && i + 1 < all_.count, copies);
    }
  }

  template <class Row>
  __device__ __forceinline__ static void store_run(const Row& row, std::byte* address,
                                                   const value* copies) {
    if constexpr (Form::run > 1) {
      row.pieces(address,
                 [&](const auto& piece) { leaf_lanes<Row, Form::run>::store(piece, copies); });
    } else {
      store_whole_row(row, address, copies);
    }
  }

  const Operand& all_;
  value* now_;
  value* before_;
};

/// The operands as one parameter of a kernel.
template <class... Operands>
struct operand_pack : zip_members<std::index_sequence_for<Operands...>, Operands...> {
  static constexpr std::size_t bytes = (0 + ... + sizeof(typename Operands::value));
};

template <class... Operands>
operand_pack<Operands...> pack_operands(const Operands&... operands) {
  return {{{operands}...}};
}

/// Calls `use` with a thread_structs for each operand.
template <class Form, std::size_t... Indices, class... Operands, class Use>
__device__ __forceinline__ void with_structs(
    const zip_members<std::index_sequence<Indices...>, Operands...>& all, const Use& use) {
  use(thread_structs<Operands, Form>(static_cast<const zip_member<Indices, Operands>&>(all).records,
                                     {}, {})...);
}

}  // namespace interlane::detail
