// Changes to and from numbers of 1 and 2 bytes, written in vectors for x86. They give what
// convert_number() does, but a compiler needs two to four times the instructions for that, and does
// not use those for f16. Each loads a vector of i32, f32 or f64, and stores it as the result's
// type.
//
// change_kernels.cpp includes this once for each SIMD target.

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
concept small_integer = std::is_integral_v<T> && sizeof(T) <= 2;

/// Goes through the numbers of some packets, `Lanes` at a time.
template <size_t Lanes>
class number_vectors {
  template <class T>
  using tag = hn::CappedTag<T, Lanes>;
  template <class T>
  using vector = hn::Vec<tag<T>>;
  using i32 = std::int32_t;

 public:
  template <class Wide, class From>
  static HWY_INLINE vector<Wide> load(const byte* at) {
    if constexpr (std::is_same_v<From, Wide>) {
      const hn::Repartition<std::uint8_t, tag<Wide>> bytes;
      return hn::BitCast(tag<Wide>(), hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(at)));
    } else if constexpr (std::is_same_v<Wide, double>) {
      using narrower = std::conditional_t<std::is_integral_v<From>, i32, float>;
      return hn::PromoteTo(tag<double>(), load<narrower, From>(at));
    } else if constexpr (std::is_same_v<From, f16>) {
      return hn::PromoteTo(tag<float>(), load<hwy::float16_t, hwy::float16_t>(at));
    } else if constexpr (std::is_same_v<From, bf16>) {
      return hn::BitCast(tag<float>(), hn::ShiftLeft<16>(load<i32, std::uint16_t>(at)));
    } else if constexpr (std::is_same_v<Wide, float>) {
      return hn::ConvertTo(tag<float>(), load<i32, From>(at));
    } else if constexpr (std::is_same_v<From, bool>) {
      return hn::Min(load<i32, std::uint8_t>(at), all<i32>(1));
    } else {
      return hn::PromoteTo(tag<i32>(), load<From, From>(at));
    }
  }

  template <class T>
  static HWY_INLINE vector<T> all(T value) {
    return hn::Set(tag<T>(), value);
  }

  /// Stores `compute(numbers)` for each vector of `Wide` numbers. Returns whether all fit.
  template <class To, class Wide, class From, class Compute>
  static HWY_INLINE bool change(packet_list from, packet_list to, size_t count,
                                const Compute& compute) {
    number_vectors state;
    state.misfits_ = all<i32>(0);
    for (size_t packet = 0; packet < count; ++packet) {
      const byte* in = from[packet];
      byte* out = to[packet];
#pragma GCC unroll 8
      for (size_t i = 0; i < packet_numbers; i += Lanes)
        state.store<To>(compute(load<Wide, From>(in + i * sizeof(From))), out + i * sizeof(To));
    }
    return hn::AllTrue(tag<i32>(), hn::Eq(state.misfits_, all<i32>(0)));
  }

 private:
  template <class T, class Vector>
  static HWY_INLINE void store_bits(Vector numbers, byte* at) {
    const hn::Repartition<std::uint8_t, tag<T>> bytes;
    hn::StoreU(hn::BitCast(bytes, numbers), bytes, reinterpret_cast<std::uint8_t*>(at));
  }

  template <class To>
  HWY_INLINE void store(vector<i32> numbers, byte* at) {
    if constexpr (std::is_same_v<To, i32>) {
      store_bits<i32>(numbers, at);
    } else {
      const auto from_least = hn::Sub(numbers, all<i32>(least_of<To>));
      misfits_ = hn::Or(misfits_, hn::AndNot(all<i32>(low_bits(8 * sizeof(To))), from_least));
      // Highway 1.0.3 does not saturate 32,768 and more as a u8.
      if constexpr (std::is_same_v<To, std::uint8_t>) numbers = hn::Min(numbers, all<i32>(255));
      store_bits<To>(hn::DemoteTo(tag<To>(), numbers), at);
    }
  }

  template <class To>
  HWY_INLINE void store(vector<float> numbers, byte* at) {
    const auto bits_of = [](vector<float> floats)
                             HWY_ATTR { return hn::BitCast(tag<i32>(), floats); };
    if constexpr (std::is_same_v<To, float>) {
      store_bits<float>(numbers, at);
    } else if constexpr (std::is_same_v<To, f16>) {
      store_bits<std::uint16_t>(hn::DemoteTo(tag<hwy::float16_t>(), numbers), at);
    } else if constexpr (std::is_same_v<To, bf16>) {
      const auto is_odd = hn::And(hn::ShiftRight<16>(bits_of(numbers)), all<i32>(1));
      const auto rounded = hn::Add(hn::Add(bits_of(numbers), all<i32>(0x7FFF)), is_odd);
      const auto result = hn::IfThenElse(hn::RebindMask(tag<i32>(), hn::Eq(numbers, numbers)),
                                         hn::ShiftRight<16>(rounded), all<i32>(narrow_nan));
      store_bits<std::int16_t>(hn::DemoteTo(tag<std::int16_t>(), result), at);
    } else {
      // Floats near this one are 1 apart, so adding it rounds. Those far from it give an integer
      // that is out of range, which the clamp before keeps from wrapping.
      const auto shift = all<float>(0x1.8p23F);
      const auto is_number = hn::Eq(numbers, numbers);
      const auto near = hn::Clamp(numbers, all<float>(-0x1p20F), all<float>(0x1p20F));
      const auto whole = hn::Sub(bits_of(hn::Add(near, shift)), bits_of(shift));
      const auto keeps = hn::RebindMask(tag<i32>(), is_number);
      misfits_ = hn::IfThenElse(keeps, misfits_, all<i32>(1));
      store<To>(hn::IfThenElseZero(keeps, whole), at);
    }
  }

  template <class To>
  HWY_INLINE void store(vector<double> numbers, byte* at) {
    if constexpr (std::is_same_v<To, double>) {
      store_bits<double>(numbers, at);
    } else if constexpr (std::is_same_v<To, float>) {
      store<float>(hn::DemoteTo(tag<float>(), numbers), at);
    } else {
      // Cutting the fraction to a few more bits than the result has, and setting the last if that
      // lost anything, gives a float that rounds as the double does.
      const auto lost = all<std::uint64_t>(low_bits(digits_of<double> - digits_of<To> - 3));
      const auto bits = hn::BitCast(tag<std::uint64_t>(), numbers);
      const auto odd = hn::AndNot(lost, hn::Or(bits, hn::Add(hn::And(bits, lost), lost)));
      store<To>(hn::DemoteTo(tag<float>(), hn::BitCast(tag<double>(), odd)), at);
    }
  }

  vector<i32> misfits_;
};

template <class Wide>
using vectors_of = number_vectors<HWY_MAX_BYTES / sizeof(Wide)>;

template <class To, class From>
concept is_cast_in_vectors =
    !wide_integer<From> && !std::is_same_v<To, bool> &&
    (sizeof(To) <= 2 || (sizeof(From) <= 2 && std::is_floating_point_v<To>) ||
     (small_integer<From> && std::is_same_v<To, std::int32_t>));

template <class To, class From>
bool cast_vectors(packet_list from, packet_list to, size_t count, const value_change& /*change*/) {
  // An i32 that a float must round is infinite as an f16 either way, but not as a bf16.
  constexpr bool needs_double = sizeof(To) == 8 || sizeof(From) == 8 ||
                                (std::is_same_v<From, std::int32_t> && std::is_same_v<To, bf16>);
  using wide = std::conditional_t<
      needs_double, double,
      std::conditional_t<std::is_integral_v<From> && std::is_integral_v<To>, std::int32_t, float>>;
  return vectors_of<wide>::template change<To, wide, From>(
      from, to, count, [](auto numbers) HWY_ATTR { return numbers; });
}

template <class To, class From>
bool scale_vectors(packet_list from, packet_list to, size_t count, const value_change& change) {
  using doubles = vectors_of<double>;
  const auto factor = doubles::all(std::bit_cast<double>(change.scale));
  const auto offset = doubles::all(std::bit_cast<double>(change.offset));
  return doubles::change<To, double, From>(from, to, count, [=](auto numbers) HWY_ATTR {
    return hn::Add(hn::Mul(numbers, factor), offset);
  });
}

/// The factor and the offset each have a high part, so short that a float holds their result
/// exactly, and a small rest.
template <class To, class From>
bool scale_roughly(packet_list from, packet_list to, size_t count, const value_change& change) {
  using floats = vectors_of<float>;
  const auto factor = std::bit_cast<double>(change.scale);
  const auto offset = std::bit_cast<double>(change.offset);
  const double shift = (256 * std::abs(factor) + std::abs(offset)) * 0x1p30;
  const auto parts = [&](double number) HWY_ATTR {
    const double high = (number + shift) - shift;
    return std::array{static_cast<float>(high), static_cast<float>(number - high)};
  };
  const auto factors = parts(factor);
  const auto offsets = parts(offset);
  return floats::change<To, float, From>(from, to, count, [=](auto numbers) HWY_ATTR {
    return hn::Add(hn::MulAdd(numbers, floats::all(factors[0]), floats::all(offsets[0])),
                   hn::MulAdd(numbers, floats::all(factors[1]), floats::all(offsets[1])));
  });
}

}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
