// Changes written in vectors for x86. They give what convert_number() does, but a compiler needs
// several times the instructions for that, and has none for f16 or, before AVX-512, for 64-bit
// integers. Numbers are loaded as a *wide* type, and narrowed two vectors at a time, so that every
// instruction works on full vectors:
//
//   f64, i64   [a b] [c d] [e f] [g h]
//   f32, i32   [a b c d]   [e f g h]
//   narrower   [a b c d e f g h]
//
// change_kernels.cpp includes this once for each SIMD target.

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {

using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

template <class T>
inline constexpr size_t lanes_of = HWY_MAX_BYTES / sizeof(T);
template <class T, size_t Lanes = lanes_of<T>>
using tag = hn::CappedTag<T, Lanes>;
template <class T, size_t Lanes = lanes_of<T>>
using vector = hn::Vec<tag<T, Lanes>>;

template <class T>
HWY_INLINE vector<T> all(T value) {
  return hn::Set(tag<T>(), value);
}

template <class T, class Vector>
HWY_INLINE vector<T> bits_as(Vector numbers) {
  return hn::BitCast(tag<T>(), numbers);
}

/// Adding this to a number of far smaller magnitude rounds it to an integer, which the low bits of
/// the sum then hold.
template <class Float>
inline constexpr auto rounder = static_cast<Float>(i64{3} << (digits_of<Float> - 2));

/// A u32 is clamped to the range of an i32, unless `Wide` holds it.
template <class Wide, class From, size_t Lanes = lanes_of<Wide>>
HWY_INLINE vector<Wide, Lanes> load_as(const byte* at) {
  const tag<Wide, Lanes> d;
  if constexpr (std::is_same_v<From, Wide>) {
    const hn::Repartition<std::uint8_t, tag<Wide, Lanes>> bytes;
    return hn::BitCast(d, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(at)));
  } else if constexpr (std::is_same_v<From, u32> && std::is_same_v<Wide, double>) {
    const auto sum = hn::Or(bits_as<double>(load_as<u64, u32>(at)), all(0x1p52));
    return hn::Sub(sum, all(0x1p52));
  } else if constexpr (sizeof(From) == 8) {
    return hn::ConvertTo(d, load_as<From, From>(at));
  } else if constexpr (std::is_same_v<Wide, double> || std::is_same_v<Wide, i64>) {
    using narrower = std::conditional_t<std::is_integral_v<From>, i32, float>;
    return hn::PromoteTo(d, load_as<narrower, From, Lanes>(at));
  } else if constexpr (std::is_same_v<From, f16>) {
    return hn::PromoteTo(d, load_as<hwy::float16_t, hwy::float16_t, Lanes>(at));
  } else if constexpr (std::is_same_v<From, bf16>) {
    return hn::BitCast(d, hn::ShiftLeft<16>(load_as<i32, std::uint16_t, Lanes>(at)));
  } else if constexpr (std::is_same_v<Wide, float>) {
    return hn::ConvertTo(d, load_as<i32, From, Lanes>(at));
  } else if constexpr (std::is_same_v<From, bool>) {
    return hn::Min(load_as<i32, std::uint8_t, Lanes>(at), hn::Set(d, 1));
  } else if constexpr (std::is_same_v<From, u32> && std::is_same_v<Wide, i32>) {
    return bits_as<i32>(hn::Min(load_as<u32, u32>(at), all<u32>(greatest_of<i32>)));
  } else {
    return hn::PromoteTo(d, load_as<From, From, Lanes>(at));
  }
}

template <class Vector>
HWY_INLINE void store_bits(Vector numbers, byte* at) {
  const hn::Repartition<std::uint8_t, hn::DFromV<Vector>> bytes;
  hn::StoreU(hn::BitCast(bytes, numbers), bytes, reinterpret_cast<std::uint8_t*>(at));
}

// For the instructions that Highway lacks, or surrounds with others that are not needed here.
#undef INTERLANE_X86
#if HWY_TARGET == HWY_AVX3
#define INTERLANE_X86(name) _mm512_##name
#else
#define INTERLANE_X86(name) _mm256_##name
#endif

/// A NaN, or a number out of range, gives the least integer.
HWY_INLINE vector<i32> nearest_integers(vector<float> numbers) {
  return {INTERLANE_X86(cvtps_epi32)(numbers.raw)};
}

/// Halves the size of signed numbers, and saturates. The result takes turns between the inputs, 8
/// bytes at a time.
template <class To, class Vector>
HWY_INLINE vector<To> pack_mixed(Vector first, Vector second) {
  if constexpr (sizeof(To) == 2) {
    return {std::is_signed_v<To> ? INTERLANE_X86(packs_epi32)(first.raw, second.raw)
                                 : INTERLANE_X86(packus_epi32)(first.raw, second.raw)};
  } else {
    return {std::is_signed_v<To> ? INTERLANE_X86(packs_epi16)(first.raw, second.raw)
                                 : INTERLANE_X86(packus_epi16)(first.raw, second.raw)};
  }
}

/// The same in order.
template <class To>
HWY_INLINE vector<To> pack(vector<i32> first, vector<i32> second) {
  const auto mixed = pack_mixed<To>(first, second).raw;
#if HWY_TARGET == HWY_AVX3
  return {_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), mixed)};
#else
  return {_mm256_permute4x64_epi64(mixed, _MM_SHUFFLE(3, 1, 2, 0))};
#endif
}

/// A packet's numbers as bytes. `words(i)` gives a vector of them from the i-th on.
template <class To, class Source>
HWY_INLINE auto pack_bytes(const Source& words) {
#if HWY_TARGET == HWY_AVX3
  return hn::DemoteTo(tag<To, packet_numbers>(), pack<i16>(words(0), words(16)));
#else
  // Moves between the halves of a vector are slow, so one at the end serves both rounds.
  static constexpr i32 order[] = {0, 4, 1, 5, 2, 6, 3, 7};
  const auto mixed =
      pack_mixed<To>(pack_mixed<i16>(words(0), words(8)), pack_mixed<i16>(words(16), words(24)));
  return hn::TableLookupLanes(bits_as<i32>(mixed), hn::SetTableIndices(tag<i32>(), order));
#endif
}

/// Stores wide numbers as `To`, and notes whether they fit. It relies on x86's minimum and maximum,
/// which give their second operand if the first is a NaN.
template <class To, bool HasNans>
class number_writer {
 public:
  static constexpr size_t step = sizeof(To) == 1 ? packet_numbers : 2 * lanes_of<i32>;

  HWY_INLINE number_writer() : misfits_(all<i32>(0)) {}

  HWY_INLINE bool all_fit() const { return hn::AllTrue(tag<i32>(), hn::Eq(misfits_, all<i32>(0))); }

  /// Stores `step` numbers. `wide(i)` gives a vector of them from the i-th on.
  template <class Wide, class Source>
  HWY_INLINE void write(const Source& wide, byte* at) {
    constexpr size_t lanes = lanes_of<Wide>;
    if constexpr (sizeof(To) == 8) {
#pragma GCC unroll 4
      for (size_t i = 0; i < step; i += lanes) store_bits(to_8_bytes(wide(i)), at + 8 * i);
    } else {
      const auto words = [&](size_t i) HWY_ATTR {
        if constexpr (sizeof(Wide) == 8) {
          return narrow(wide(i), wide(i + lanes));
        } else {
          return to_words(wide(i));
        }
      };
      if constexpr (sizeof(To) == 1) {
        store_bits(pack_bytes<To>([&](size_t i) HWY_ATTR { return checked(words(i)); }), at);
      } else {
        store(words(0), words(lanes_of<i32>), at);
      }
    }
  }

 private:
  template <class Vector>
  HWY_INLINE void note(Vector nonzero_for_misfits) {
    misfits_ = hn::Or(misfits_, bits_as<i32>(nonzero_for_misfits));
  }

  template <class Vector>
  static HWY_INLINE Vector zero_for_nan(Vector floats, Vector results) {
    // Clamping has made it the least integer.
    return HasNans && std::is_signed_v<To> ? hn::IfThenElseZero(hn::Eq(floats, floats), results)
                                           : results;
  }

  HWY_INLINE vector<i64> to_8_bytes(vector<i64> numbers) { return numbers; }

  HWY_INLINE auto to_8_bytes(vector<double> numbers) {
    if constexpr (std::is_same_v<To, double>) {
      return numbers;
    } else {
      const tag<double> d;
      const auto least = all(static_cast<double>(least_of<To>));
      const auto beyond = all(static_cast<double>(greatest_of<To>));
      const auto too_high = hn::VecFromMask(d, hn::Ge(numbers, beyond));
      note(too_high);
      note(hn::VecFromMask(d, hn::Not(hn::Ge(numbers, hn::Sub(least, all(0.5))))));
      const auto clamped = zero_for_nan(numbers, hn::Min(hn::Max(numbers, least), beyond));
      // Rounds to a multiple of 2^32, and then the rest to an integer.
      const auto high_rounder = all(0x1p32 * rounder<double>);
      const auto high = hn::Add(clamped, high_rounder);
      const auto low = hn::Add(hn::Sub(clamped, hn::Sub(high, high_rounder)), all(rounder<double>));
      const auto rest = hn::Sub(bits_as<i64>(low), bits_as<i64>(all(rounder<double>)));
      // The mask's -1 turns `beyond` into the greatest integer.
      return hn::Add(hn::Add(hn::ShiftLeft<32>(bits_as<i64>(high)), rest), bits_as<i64>(too_high));
    }
  }

  HWY_INLINE vector<i32> narrow(vector<i64> first, vector<i64> second) {
    const tag<i32> d;
    const auto low = hn::ConcatEven(d, bits_as<i32>(second), bits_as<i32>(first));
    const auto high = hn::ConcatOdd(d, bits_as<i32>(second), bits_as<i32>(first));
    constexpr bool is_unsigned = std::is_same_v<To, u32>;
    const auto fitting = is_unsigned ? hn::Zero(d) : hn::ShiftRight<31>(low);
    const auto limit = hn::Xor(hn::ShiftRight<31>(high), all(is_unsigned ? -1 : greatest_of<i32>));
    note(hn::Xor(high, fitting));
    return hn::IfThenElse(hn::Eq(high, fitting), low, limit);
  }

  HWY_INLINE auto narrow(vector<double> first, vector<double> second) {
    if constexpr (std::is_integral_v<To>) {
      const auto rounded = [&](vector<double> numbers) HWY_ATTR {
        const auto sum = hn::Add(numbers, all(rounder<double>));
        const auto clamped = hn::Min(hn::Max(sum, all(rounder<double> + least_of<To>)),
                                     all(rounder<double> + greatest_of<To>));
        note(hn::Xor(sum, clamped));
        return bits_as<i32>(zero_for_nan(numbers, clamped));
      };
      return hn::ConcatEven(tag<i32>(), rounded(second), rounded(first));
    } else {
      const auto demoted = [](vector<double> numbers) HWY_ATTR {
        if constexpr (narrow_float<To>) {
          // Cutting the fraction to a few more bits than the result has, and setting the last if
          // that lost anything, gives a float that rounds as the double does.
          const auto lost = all<u64>(low_bits(digits_of<double> - digits_of<To> - 3));
          const auto bits = bits_as<u64>(numbers);
          numbers =
              bits_as<double>(hn::AndNot(lost, hn::Or(bits, hn::Add(hn::And(bits, lost), lost))));
        }
        return hn::DemoteTo(tag<float, lanes_of<double>>(), numbers);
      };
      return hn::Combine(tag<float>(), demoted(second), demoted(first));
    }
  }

  HWY_INLINE vector<i32> to_words(vector<i32> numbers) { return numbers; }

  HWY_INLINE auto to_words(vector<float> numbers) {
    if constexpr (!std::is_integral_v<To>) {
      return numbers;
    } else if constexpr (sizeof(To) == 4) {
      const auto too_high = hn::VecFromMask(tag<float>(), hn::Ge(numbers, all(0x1p31F)));
      note(too_high);
      note(hn::VecFromMask(tag<float>(), hn::Not(hn::Ge(numbers, all(-0x1p31F)))));
      // The mask turns the least integer into the greatest.
      return hn::Xor(nearest_integers(zero_for_nan(numbers, numbers)), bits_as<i32>(too_high));
    } else {
      if (HasNans && std::is_signed_v<To>)
        note(hn::VecFromMask(tag<float>(), hn::Not(hn::Eq(numbers, numbers))));
      // The minimum keeps a large number positive, and still out of range.
      return nearest_integers(zero_for_nan(numbers, hn::Min(all(0x1p20F), numbers)));
    }
  }

  /// For a `To` of 1 or 2 bytes.
  HWY_INLINE vector<i32> checked(vector<i32> numbers) {
    note(hn::AndNot(all<i32>(low_bits(8 * sizeof(To))), hn::Sub(numbers, all<i32>(least_of<To>))));
    return numbers;
  }

  HWY_INLINE void store(vector<i32> first, vector<i32> second, byte* at) {
    if constexpr (sizeof(To) == 4) {
      store_bits(first, at);
      store_bits(second, at + HWY_MAX_BYTES);
    } else {
      store_bits(pack<To>(checked(first), checked(second)), at);
    }
  }

  HWY_INLINE void store(vector<float> first, vector<float> second, byte* at) {
    if constexpr (std::is_same_v<To, float>) {
      store_bits(first, at);
      store_bits(second, at + HWY_MAX_BYTES);
    } else if constexpr (std::is_same_v<To, f16>) {
      store_bits(hn::DemoteTo(tag<hwy::float16_t, step / 2>(), first), at);
      store_bits(hn::DemoteTo(tag<hwy::float16_t, step / 2>(), second), at + step);
    } else {
      const auto rounded = [](vector<float> numbers) HWY_ATTR {
        const auto bits = bits_as<i32>(numbers);
        const auto is_odd = hn::And(hn::ShiftRight<16>(bits), all(1));
        const auto sum = hn::Add(hn::Add(bits, all(0x7FFF)), is_odd);
        if constexpr (!HasNans) return hn::ShiftRight<16>(sum);
        return hn::IfThenElse(hn::RebindMask(tag<i32>(), hn::Eq(numbers, numbers)),
                              hn::ShiftRight<16>(sum), all<i32>(narrow_nan));
      };
      store_bits(pack<i16>(rounded(first), rounded(second)), at);
    }
  }

  vector<i32> misfits_;
};

/// Stores `compute(numbers)` for each vector of `Wide` numbers.
template <class To, class Wide, class From, bool HasNans = true, class Compute>
HWY_INLINE bool change_vectors(packet_list from, packet_list to, size_t count,
                               const value_change& change, const Compute& compute) {
  const auto run = [&]() HWY_ATTR __attribute__((always_inline)) {
    number_writer<To, HasNans> writer;
    for (size_t packet = 0; packet < count; ++packet) {
      const byte* in = from[packet];
      byte* out = to[packet];
#pragma GCC unroll 2
      for (size_t first = 0; first < packet_numbers; first += writer.step) {
        const auto wide = [&](size_t i) HWY_ATTR {
          return compute(load_as<Wide, From>(in + (first + i) * sizeof(From)));
        };
        writer.template write<Wide>(wide, out + first * sizeof(To));
      }
    }
    return writer.all_fit();
  };
  if (!std::is_integral_v<To> || !change.clamps) return run();
  run();  // This copy of the loop has no checks, since nothing uses their result.
  return true;
}

/// The rest are as quick in plain loops, or rare.
template <class To, class From>
constexpr bool is_cast_in_vectors() {
  if (std::is_same_v<To, bool>) return false;
  if (!std::is_integral_v<From> || !std::is_integral_v<To>)
    return !std::is_same_v<From, u32> || !std::is_same_v<To, float>;
  if (short_integer<From> && short_integer<To>) return false;
  if (sizeof(From) < 4) return std::is_signed_v<To> || sizeof(To) < 4;
  return sizeof(To) < sizeof(From) && !std::is_same_v<From, u64>;
}

/// The narrowest type in which a cast rounds only once.
template <class To, class From>
constexpr auto wide_number() {
  constexpr bool has_8_bytes = sizeof(To) == 8 || sizeof(From) == 8;
  if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
    return std::conditional_t<has_8_bytes, i64, i32>();
  } else {
    // An integer that a float must round is infinite as an f16 either way, but not as a bf16.
    constexpr bool rounds_twice = std::is_same_v<To, bf16> && digits_of<From> > digits_of<float>;
    return std::conditional_t<has_8_bytes || rounds_twice || std::is_same_v<To, u32>, double,
                              float>();
  }
}

/// odd_double() for a vector.
template <class Integer>
HWY_INLINE vector<double> odd_doubles(vector<Integer> numbers) {
  const auto low = all<Integer>(0x7FF);
  const auto sticky = hn::AndNot(low, hn::Or(numbers, hn::Add(hn::And(numbers, low), low)));
  constexpr u64 half_range = std::is_signed_v<Integer> ? u64{1} << 53 : 0;
  const auto excess = hn::ShiftRight<std::is_signed_v<Integer> ? 54 : 53>(
      hn::Add(bits_as<u64>(numbers), all(half_range)));
  const auto is_exact = hn::Eq(bits_as<Integer>(excess), all<Integer>(0));
  return hn::ConvertTo(tag<double>(), hn::IfThenElse(is_exact, numbers, sticky));
}

template <class To, class From>
bool cast_vectors(packet_list from, packet_list to, size_t count, const value_change& change) {
  if constexpr (digits_of<From> > digits_of<double> &&
                (std::is_same_v<To, float> || std::is_same_v<To, bf16>)) {
    return change_vectors<To, From, From, false>(
        from, to, count, change, [](auto numbers) HWY_ATTR { return odd_doubles<From>(numbers); });
  } else {
    return change_vectors<To, decltype(wide_number<To, From>()), From, !std::is_integral_v<From>>(
        from, to, count, change, [](auto numbers) HWY_ATTR { return numbers; });
  }
}

template <class To, class From>
bool scale_vectors(packet_list from, packet_list to, size_t count, const value_change& change) {
  const auto factor = all(std::bit_cast<double>(change.scale));
  const auto offset = all(std::bit_cast<double>(change.offset));
  return change_vectors<To, double, From>(from, to, count, change, [=](auto numbers) HWY_ATTR {
    return hn::Add(hn::Mul(numbers, factor), offset);
  });
}

/// Rounds once, from the factor and the offset as floats. They must be finite.
template <class To, class From>
bool scale_floats(packet_list from, packet_list to, size_t count, const value_change& change) {
  const auto factor = all(static_cast<float>(std::bit_cast<double>(change.scale)));
  const auto offset = all(static_cast<float>(std::bit_cast<double>(change.offset)));
  return change_vectors<To, float, From, !std::is_integral_v<From>>(
      from, to, count, change,
      [=](auto numbers) HWY_ATTR { return hn::MulAdd(numbers, factor, offset); });
}

/// The factor and the offset each have a high part, so short that a float holds their result
/// exactly, and a small rest.
template <class To, class From>
bool scale_float_pairs(packet_list from, packet_list to, size_t count, const value_change& change) {
  const auto factor = std::bit_cast<double>(change.scale);
  const auto offset = std::bit_cast<double>(change.offset);
  const double shift = (256 * std::abs(factor) + std::abs(offset)) * 0x1p30;
  const auto parts = [&](double number) HWY_ATTR {
    const double high = (number + shift) - shift;
    return std::array{static_cast<float>(high), static_cast<float>(number - high)};
  };
  const auto factors = parts(factor);
  const auto offsets = parts(offset);
  return change_vectors<To, float, From>(from, to, count, change, [=](auto numbers) HWY_ATTR {
    return hn::Add(hn::MulAdd(numbers, all(factors[0]), all(offsets[0])),
                   hn::MulAdd(numbers, all(factors[1]), all(offsets[1])));
  });
}

}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
