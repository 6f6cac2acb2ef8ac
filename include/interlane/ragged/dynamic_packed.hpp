#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "interlane/device/cuda.hpp"
#include "interlane/ragged/members.hpp"
#include "interlane/ragged/table.hpp"
#include "interlane/ragged/view.hpp"

namespace interlane {

namespace detail {
struct packed_state;
}

/// The sort_window that sorts all records together.
inline constexpr std::size_t sort_all = SIZE_MAX;

/// Options of pack().
struct pack_options {
  /// Records in a tile: 32 or 64 for GPUs, 8 or 16 for CPUs.
  std::size_t lanes = 32;
  /// Each run of this many records is ordered from long to short. 1 keeps the order, and 0 picks
  /// the smallest window that keeps the padding low.
  std::size_t sort_window = 0;
  /// As in convert_options.
  unsigned threads = 0;
  /// Arrays on the GPU are packed after the work on this stream. pack() waits for the result.
  cuda_stream stream = nullptr;
};

/// Options of unpack().
struct unpack_options {
  /// As in convert_options.
  unsigned threads = 0;
};

/// What is known of a list over all records.
struct list_info {
  std::string name;
  leaf_type type;           ///< Opaque bytes for items of several leaves.
  std::size_t values = 0;   ///< In all records together.
  std::size_t longest = 0;  ///< The most that one record has.
  /// For items that are arrays or structs, what values_schema() gives.
  std::optional<schema> item = {};

  /// For a list whose values have this schema, as in csr_list.
  static list_info of(std::string name, const schema& values);
  /// A record whose one field, `value`, is an item.
  schema values_schema() const;
};

/// Packed records whose fields are known at run time, on the host or the GPU. They are read-only,
/// so copies share their memory, and views last as long as any copy does.
class dynamic_packed {
 public:
  /// No records and no fields.
  dynamic_packed();

  // There is no move, so that every object can be asked.
  dynamic_packed(const dynamic_packed&) = default;
  dynamic_packed& operator=(const dynamic_packed&) = default;

  /// As pack(), in this object's memory if that is large enough and no copy shares it. That ends
  /// its views. Bad input or a lack of memory leaves it as it was.
  void assign(const csr_view& source, const pack_options& options = {});

  /// The same records on the host or the GPU, in place on return.
  dynamic_packed to(interlane::device where) const;

  /// Reads the records as `T`, whose members must each match a field or list in name and type.
  /// Labels do not count, and an opaque member takes any meaning of its size.
  template <class T>
  packed_view<T> view() const {
    packed_view<T> made;
    detail::packed_access::parts(made) =
        locate(detail::members_of<T>(), detail::packed_access::places(made).of);
    return made;
  }

  std::size_t size() const noexcept;
  bool empty() const noexcept { return size() == 0; }
  interlane::device device() const noexcept;

  /// The fields of fixed size, if there are any.
  const std::optional<interlane::schema>& schema() const noexcept;
  std::span<const list_info> lists() const noexcept;

  std::size_t lanes() const noexcept;
  /// The window that was used: at least 1, and no more than the number of records.
  std::size_t sort_window() const noexcept;

  /// All tiles, on this object's device.
  std::span<const std::byte> bytes() const noexcept;
  /// Where each tile starts in bytes(), and then where the last ends.
  std::vector<std::size_t> tile_offsets() const;
  /// For each slot, the original index of its record.
  std::vector<std::size_t> permutation() const;
  /// The size of bytes() over that of the fields, lengths and items in it; 1 if there are none.
  double padding_ratio() const noexcept;
  /// What it would be if the records kept their order. Records on a GPU are copied to find out.
  double unsorted_padding_ratio() const;

 private:
  friend detail::packed_access;
  detail::packed_parts locate(const std::vector<detail::ragged_member>& members,
                              std::uint32_t* places) const;

  std::shared_ptr<detail::packed_state> state_;
};

/// Packs records where they lie: on the CPU with threads, or on the GPU. The result is in this
/// machine's byte order. Throws argument_error if the offsets fall or pass the values.
dynamic_packed pack(const csr_view& source, const pack_options& options = {});
dynamic_packed pack(const table& source, const pack_options& options = {});

/// The records in their original order, in host memory, with their fields of fixed size in `aos`.
table unpack(const dynamic_packed& packed, const unpack_options& options = {});

namespace detail {
void assign_records(dynamic_packed& packed, const std::vector<ragged_member>& members,
                    const record_source& source, const pack_options& options);
[[noreturn]] void fail_packed_lookup(std::size_t index, const dynamic_packed& packed);
}  // namespace detail

}  // namespace interlane
