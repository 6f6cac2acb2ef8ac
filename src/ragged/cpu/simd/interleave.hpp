// A step takes four words from each lane. Each 16-byte block of four vectors is transposed, and
// becomes a piece of four rows:
//
//   lane 0: a0 a1 a2 a3 | lane 4 ...        row 0: a0 b0 c0 d0 | e0 ...
//   lane 1: b0 b1 b2 b3 | lane 5 ...   -->  row 1: a1 b1 c1 d1 | e1 ...
//   ...
//
// Whatever was loaded from beyond the end of a list is then cleared.
//
// kernels.cpp includes this once for each SIMD target.

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::packing::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

HWY_INLINE const std::uint8_t* bytes_at(std::uintptr_t address) {
  return reinterpret_cast<const std::uint8_t*>(address);
}

#if HWY_TARGET != HWY_SCALAR

/// Lanes that may be read beyond their lists.
template <std::size_t Lanes>
class roomy_lanes {
 public:
  HWY_INLINE explicit roomy_lanes(const section_source& from) {
    for (std::size_t l = 0; l < Lanes; ++l) starts_[l] = from.address(l);
  }

  HWY_INLINE const std::uint8_t* at(std::size_t lane, std::size_t byte) const {
    return bytes_at(starts_[lane] + byte);
  }

 private:
  alignas(64) std::uintptr_t starts_[Lanes];
};

/// Has a copy of the last bytes of each lane with zeros after them, so that no load passes the end
/// of a list.
template <std::size_t Lanes>
class exact_lanes {
 public:
  HWY_INLINE explicit exact_lanes(const section_source& from) : whole_(from) {
    for (std::size_t l = 0; l < Lanes; ++l) {
      const std::size_t bytes = bytes_[l] = from.bytes(l);
      const std::uint8_t* items = bytes_at(from.address(l));
      shortest_ = std::min(shortest_, bytes);
      std::uint8_t* end = ends_[l] + step_bytes;
      std::memset(end, 0, step_bytes);
      if (bytes >= step_bytes) {
        std::memcpy(end - step_bytes, items + bytes - step_bytes, step_bytes);
      } else if (bytes >= 8) {
        copy_ends<8>(end, items, bytes);
      } else if (bytes >= 4) {
        copy_ends<4>(end, items, bytes);
      } else {
        for (std::size_t b = 0; b < bytes; ++b) (end - bytes)[b] = items[b];
      }
    }
  }

  /// How many rows lie within every lane's list, and so can be read from whole() without the
  /// copies.
  HWY_INLINE std::size_t whole_rows() const { return shortest_ / step_bytes * step_rows; }
  HWY_INLINE const roomy_lanes<Lanes>& whole() const { return whole_; }

  HWY_INLINE const std::uint8_t* at(std::size_t lane, std::size_t byte) const {
    const std::size_t beyond = byte + step_bytes - bytes_[lane];
    return byte + step_bytes <= bytes_[lane] ? whole_.at(lane, byte)
                                             : ends_[lane] + std::min(beyond, step_bytes);
  }

 private:
  /// From `Size` to twice as many bytes, without a call.
  template <std::size_t Size>
  static HWY_INLINE void copy_ends(std::uint8_t* end, const std::uint8_t* from, std::size_t bytes) {
    std::memcpy(end - bytes, from, Size);
    std::memcpy(end - Size, from + bytes - Size, Size);
  }

  roomy_lanes<Lanes> whole_;
  alignas(32) std::uint8_t ends_[Lanes][2 * step_bytes];
  std::size_t bytes_[Lanes];
  std::size_t shortest_ = SIZE_MAX;
};

/// Loads 16 bytes of `lane` into the vector's first 16-byte block, of `lane + 4` into the second,
/// and so on.
template <class D, class Source>
HWY_INLINE hn::Vec<D> load_blocks(D d, const Source& lanes, std::size_t lane, std::size_t byte) {
  if constexpr (hn::MaxLanes(D()) == step_rows) {
    return hn::BitCast(d, hn::LoadU(hn::Repartition<std::uint8_t, D>(), lanes.at(lane, byte)));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, lanes, lane + hn::MaxLanes(half), byte),
                       load_blocks(half, lanes, lane, byte));
  }
}

template <class D, class Source>
HWY_INLINE void load_rows(D d, const Source& lanes, std::size_t lane, std::size_t byte,
                          hn::Vec<D> (&rows)[step_rows]) {
  const hn::Repartition<std::uint64_t, D> pairs;
  const auto a = load_blocks(d, lanes, lane, byte);
  const auto b = load_blocks(d, lanes, lane + 1, byte);
  const auto c = load_blocks(d, lanes, lane + 2, byte);
  const auto e = load_blocks(d, lanes, lane + 3, byte);
  const auto ab_low = hn::BitCast(pairs, hn::InterleaveLower(d, a, b));
  const auto ce_low = hn::BitCast(pairs, hn::InterleaveLower(d, c, e));
  const auto ab_high = hn::BitCast(pairs, hn::InterleaveUpper(d, a, b));
  const auto ce_high = hn::BitCast(pairs, hn::InterleaveUpper(d, c, e));
  rows[0] = hn::BitCast(d, hn::InterleaveLower(pairs, ab_low, ce_low));
  rows[1] = hn::BitCast(d, hn::InterleaveUpper(pairs, ab_low, ce_low));
  rows[2] = hn::BitCast(d, hn::InterleaveLower(pairs, ab_high, ce_high));
  rows[3] = hn::BitCast(d, hn::InterleaveUpper(pairs, ab_high, ce_high));
}

/// Clears each lane from its number of `bytes` on, where the rows start at `byte`.
template <class D>
HWY_INLINE void clear_beyond(D d, hn::Vec<D> bytes, std::uint32_t byte,
                             hn::Vec<D> (&rows)[step_rows]) {
  const hn::RebindToSigned<D> words;
  const hn::Repartition<std::int8_t, D> each;
  alignas(16) static constexpr std::int8_t low_bytes[16] = {0, 0, 0, 0, 4,  4,  4,  4,
                                                            8, 8, 8, 8, 12, 12, 12, 12};
  const auto left = hn::BitCast(words, hn::Sub(bytes, hn::Set(d, byte)));
  const auto kept = hn::Min(hn::Max(left, hn::Zero(words)), hn::Set(words, step_bytes));
  const auto limit = hn::TableLookupBytes(hn::BitCast(each, kept), hn::LoadDup128(each, low_bytes));
#pragma GCC unroll 4
  for (std::uint32_t r = 0; r < step_rows; ++r) {
    const auto places = hn::BitCast(each, hn::Set(d, 0x03020100 + r * 0x04040404));
    rows[r] = hn::BitCast(d, hn::IfThenElseZero(hn::Lt(places, limit), hn::BitCast(each, rows[r])));
  }
}

/// Writes rows one after another.
template <std::size_t Lanes>
class row_writer {
 public:
  HWY_INLINE row_writer(std::byte* to, prefetch_queue& queue, bool streaming)
      : to_(reinterpret_cast<std::uint32_t*>(to)), queue_(queue), streaming_(streaming) {}

  HWY_INLINE void copy_row(const std::uint32_t* words) {
    for (std::size_t l = 0; l < Lanes; l += width) store(hn::LoadU(tag(), words + l), to_ + l);
    to_ += Lanes;
  }

  HWY_INLINE void write(const section_source& from) {
    if (from.rows == 0) return;
    ahead_ = from.ahead;
    // clear_beyond() counts bytes in 31 bits.
    if (from.roomy && from.rows <= INT32_MAX / word_bytes) {
      alignas(64) std::uint32_t bytes[Lanes];
      for (std::size_t l = 0; l < Lanes; ++l) bytes[l] = from.lengths[l] * from.item_size;
      write_rows<true>(roomy_lanes<Lanes>(from), 0, from.rows, bytes);
    } else {
      const exact_lanes<Lanes> lanes(from);
      write_rows<false>(lanes.whole(), 0, lanes.whole_rows(), nullptr);
      write_rows<false>(lanes, lanes.whole_rows(), from.rows, nullptr);
    }
  }

 private:
  /// The lanes that fill one cache line of a row. They are written together, since non-temporal
  /// stores that alternate between lines get flushed while those lines are half full.
  static constexpr std::size_t group = std::min(Lanes, cpu::line_bytes / word_bytes);
  static constexpr std::size_t group_lines = group * step_bytes / cpu::line_bytes;
  using tag = hn::CappedTag<std::uint32_t, group>;
  static constexpr std::size_t width = hn::MaxLanes(tag());

  template <bool Clears, class Source>
  HWY_INLINE void write_rows(const Source& lanes, std::size_t row, std::size_t end,
                             const std::uint32_t* bytes) {
    const tag d;
    while (row < end) {
      const std::size_t count = std::min(step_rows, end - row);
      const std::size_t byte = row * word_bytes;
#pragma GCC unroll 1
      for (std::size_t first = 0; first < Lanes; first += group) {
        hn::Vec<tag> rows[group / width][step_rows];
#pragma GCC unroll 4
        for (std::size_t v = 0; v < group / width; ++v) {
          const std::size_t lane = first + v * width;
          load_rows(d, lanes, lane, byte, rows[v]);
          if constexpr (Clears)
            clear_beyond(d, hn::Load(d, bytes + lane), static_cast<std::uint32_t>(byte), rows[v]);
        }
        prefetch();
#pragma GCC unroll 4
        for (std::size_t r = 0; r < step_rows; ++r) {
          if (r == count) break;
#pragma GCC unroll 4
          for (std::size_t v = 0; v < group / width; ++v)
            store(rows[v][r], to_ + r * Lanes + first + v * width);
        }
      }
      row += count;
      to_ += count * Lanes;
    }
  }

  HWY_INLINE void prefetch() {
    // The queue has about 1.5 lines for each line written, since lists start and end inside lines.
    if (ahead_ == 0) return queue_.fetch(group_lines * 3 / 2);
    prefetch_bytes(ahead_, group_lines * cpu::line_bytes);
    ahead_ += group_lines * cpu::line_bytes;
  }

  HWY_INLINE void store(hn::Vec<tag> words, std::uint32_t* to) const {
    // Streaming wants rows of whole cache lines.
    if (Lanes * word_bytes >= cpu::line_bytes && streaming_) {
      hn::Stream(words, tag(), to);
    } else {
      hn::Store(words, tag(), to);
    }
  }

  std::uint32_t* to_;
  prefetch_queue::cursor queue_;
  std::uintptr_t ahead_ = 0;
  bool streaming_;
};

#else

template <std::size_t Lanes>
class row_writer {
 public:
  row_writer(std::byte* to, prefetch_queue& /*queue*/, bool /*streaming*/) : to_(to) {}

  void copy_row(const std::uint32_t* words) {
    std::memcpy(to_, words, row_bytes);
    to_ += row_bytes;
  }

  void write(const section_source& from) {
    std::memset(to_, 0, from.rows * row_bytes);
    for (std::size_t l = 0; l < Lanes; ++l) {
      const std::uint8_t* items = bytes_at(from.address(l));
      std::byte* word = to_ + l * word_bytes;
      std::size_t left = from.bytes(l);
      for (; left >= word_bytes; left -= word_bytes, items += word_bytes, word += row_bytes)
        std::memcpy(word, items, word_bytes);
      if (left != 0) std::memcpy(word, items, left);
    }
    to_ += from.rows * row_bytes;
  }

 private:
  static constexpr std::size_t row_bytes = Lanes * word_bytes;

  std::byte* to_;
};

#endif

/// The number of lanes is a constant, so that the loops over them unroll.
template <std::size_t Lanes>
HWY_NOINLINE void interleave(const tile_source& from, std::byte* to, prefetch_queue& queue,
                             bool streaming) {
  row_writer<Lanes> rows(to, queue, streaming);
  for (std::size_t at = 0; at < from.fields.size(); at += Lanes) rows.copy_row(&from.fields[at]);
  for (const section_source& list : from.lists) rows.copy_row(list.lengths);
  for (const section_source& list : from.lists) rows.write(list);
}

inline void interleave(const tile_source& from, std::byte* to, prefetch_queue& queue,
                       bool streaming) {
  switch (from.lanes) {
    case 8: return interleave<8>(from, to, queue, streaming);
    case 16: return interleave<16>(from, to, queue, streaming);
    case 32: return interleave<32>(from, to, queue, streaming);
    default: return interleave<most_lanes>(from, to, queue, streaming);
  }
}

inline void finish_streaming() { hwy::FlushStream(); }

}  // namespace interlane::detail::packing::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
