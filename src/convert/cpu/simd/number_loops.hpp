// Changes as plain loops over convert_number(), which the compiler vectorises.
//
// change_kernels.cpp includes this once for each SIMD target.

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::byte;
using std::size_t;

template <class Number>
concept integer = std::is_integral_v<Number> && !std::is_same_v<Number, bool>;

template <class Number>
concept short_integer = integer<Number> && (sizeof(Number) <= 2);

/// One with values that an i32 lacks.
template <class Number>
concept wide_integer = std::is_integral_v<Number> && (digits_of<Number> > 31);

template <class Number>
using same_size = hwy::UnsignedFromSize<sizeof(Number)>;

template <class Number>
HWY_INLINE Number number_at(const byte* array, size_t i) {
  same_size<Number> bits;
  std::memcpy(&bits, array + i * sizeof bits, sizeof bits);
  if constexpr (std::is_same_v<Number, bool>) {
    return bits != 0;
  } else {
    return std::bit_cast<Number>(bits);
  }
}

template <class Number>
HWY_INLINE void put_number(byte* array, size_t i, Number value) {
  if constexpr (narrow_float<Number>) {
    put_number(array, i, value.bits);
  } else if constexpr (std::is_same_v<Number, bool>) {
    put_number<std::uint8_t>(array, i, value ? 1 : 0);
  } else {
    std::memcpy(array + i * sizeof value, &value, sizeof value);
  }
}

/// Stores `change(number, misfit)` for each number, and returns whether no call set `misfit`.
template <class From, class Change>
HWY_INLINE bool change_each(packet_list from, packet_list to, size_t count, const Change& change) {
  // It is reduced after every packet. An array of them would be cleared with a string instruction,
  // which waits for every streamed store.
  same_size<From> misfit = 0;
  const auto change_packet = [&](const byte* HWY_RESTRICT in, byte* HWY_RESTRICT out) HWY_ATTR {
    for (size_t i = 0; i < packet_numbers; ++i)
      put_number(out, i, change(number_at<From>(in, i), misfit));
  };
  for (size_t packet = 0; packet < count; ++packet) change_packet(from[packet], to[packet]);
  return misfit == 0;
}

template <class To, class From>
bool cast_plainly(packet_list from, packet_list to, size_t count, const value_change& /*change*/) {
  return change_each<From>(from, to, count, [](From value, same_size<From>& misfit) HWY_ATTR {
    const bool fits = number_fits<To>(value);
    misfit |= static_cast<same_size<From>>(!fits);
    if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && sizeof(To) >= 4) {
      // This rounds in one instruction, which a header cannot count on.
      const To limit = value > 0 ? greatest_of<To> : value < 0 ? least_of<To> : 0;
      const auto whole = static_cast<To>(std::rint(fits ? value : 0));
      return fits ? whole : limit;
    } else {
      return convert_number<To>(value);
    }
  });
}

/// Clamps in the source's own type, of which a vector holds the most.
template <integer To, integer From>
bool cast_integers(packet_list from, packet_list to, size_t count, const value_change& change) {
  const auto clamp = [](From value, same_size<From>& misfit) HWY_ATTR {
    constexpr auto least = convert_number<From>(least_of<To>);
    constexpr auto greatest = convert_number<From>(greatest_of<To>);
    const From high_enough = value < least ? least : value;
    const From clamped = high_enough > greatest ? greatest : high_enough;
    misfit |= static_cast<same_size<From>>(value ^ clamped);
    return static_cast<To>(clamped);
  };
  if (!change.clamps) return change_each<From>(from, to, count, clamp);
  change_each<From>(from, to, count, clamp);  // Without the checks, whose result nothing uses.
  return true;
}

template <scaling Way>
bool scale_plainly(packet_list from, packet_list to, size_t count, const value_change& change) {
  const auto factor = std::bit_cast<double>(change.scale);
  const auto offset = std::bit_cast<double>(change.offset);
  return change_each<double>(from, to, count, [=](double value, auto& /*misfit*/) HWY_ATTR {
    return Way == scaling::forwards ? value * factor + offset : (value - offset) / factor;
  });
}

template <size_t Size>
bool reverse_packets(packet_list from, packet_list to, size_t count,
                     const value_change& /*change*/) {
  const auto reverse_packet = [](const byte* HWY_RESTRICT in, byte* HWY_RESTRICT out) HWY_ATTR {
    for (size_t first = 0; first < packet_numbers * Size; first += Size) {
      for (size_t i = 0; i < Size; ++i) out[first + i] = in[first + Size - 1 - i];
    }
  };
  for (size_t packet = 0; packet < count; ++packet) reverse_packet(from[packet], to[packet]);
  return true;
}

template <class Word>
struct word_loops {
  static bool copy(packet_list from, packet_list to, size_t count, const value_change& /*change*/) {
    // A compiler turns a plain loop into a call of memmove() for each packet.
    [[maybe_unused]] const hn::CappedTag<std::uint8_t, packet_numbers * sizeof(Word)> d;
    for (size_t packet = 0; packet < count; ++packet) {
      const auto* in = reinterpret_cast<const std::uint8_t*>(from[packet]);
      auto* out = reinterpret_cast<std::uint8_t*>(to[packet]);
      if constexpr (HWY_TARGET == HWY_SCALAR) {
        std::memcpy(out, in, packet_numbers * sizeof(Word));
      } else {
#pragma GCC unroll 8
        for (size_t i = 0; i < packet_numbers * sizeof(Word); i += hn::MaxLanes(d))
          hn::StoreU(hn::LoadU(d, in + i), d, out + i);
      }
    }
    return true;
  }

  static bool take_bits(packet_list from, packet_list to, size_t count,
                        const value_change& change) {
    const unsigned first = change.first_bit % (8 * sizeof(Word));
    // Several numbers share a shift, since vectors have none for bytes. The mask drops what each
    // gets from its neighbour.
    const std::uint64_t mask = UINT64_MAX / low_bits(8 * sizeof(Word)) * low_bits(change.bit_count);
    const auto take_packet = [=](const byte* HWY_RESTRICT in, byte* HWY_RESTRICT out) HWY_ATTR {
      for (size_t i = 0; i < packet_numbers * sizeof(Word) / sizeof mask; ++i)
        put_number(out, i, number_at<std::uint64_t>(in, i) >> first & mask);
    };
    for (size_t packet = 0; packet < count; ++packet) take_packet(from[packet], to[packet]);
    return true;
  }

  static bool place_bits(packet_list from, packet_list to, size_t count,
                         const value_change& change) {
    const unsigned first = change.first_bit % (8 * sizeof(Word));
    const auto most = static_cast<Word>(low_bits(change.bit_count));
    return change_each<Word>(from, to, count, [=](Word value, Word& misfit) HWY_ATTR {
      misfit |= static_cast<Word>(value & ~most);
      return static_cast<Word>((value < most ? value : most) << first);
    });
  }

  static bool fill(packet_list /*from*/, packet_list to, size_t count, const value_change& change) {
    const auto missing = static_cast<Word>(change.stored_missing());
    for (size_t packet = 0; packet < count; ++packet) {
      byte* out = to[packet];
      for (size_t i = 0; i < packet_numbers; ++i) put_number(out, i, missing);
    }
    return true;
  }

  static bool fill_nulls(packet_list from, packet_list to, size_t count,
                         const value_change& change) {
    const auto missing = static_cast<Word>(change.stored_missing());
    const auto fill_packet = [=](const byte* HWY_RESTRICT nulls, byte* HWY_RESTRICT out) HWY_ATTR {
      for (size_t i = 0; i < packet_numbers; ++i)
        put_number(out, i, blend(nulls[i] != byte{0}, missing, number_at<Word>(out, i)));
    };
    for (size_t packet = 0; packet < count; ++packet) fill_packet(from[packet], to[packet]);
    return true;
  }
};

}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
