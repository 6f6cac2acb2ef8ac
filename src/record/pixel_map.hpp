#pragma once

// A long array that is transposed, or scaled by index, would take a piece for each element. Instead
// it is seen as *pixels*, which are the indices along its longest axis, each with a *channel* for
// every index along the others. All pixels change alike, so an engine takes them as records:
//
//   u8[224][224][3], axes=(2,0,1)   is   50,176 records of 3 leaves, from aos to soa

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "record/reshaping.hpp"

namespace interlane::detail {

struct pixel_map {
  struct channel {
    std::size_t from;  ///< Its number among the source's channels.
    // As in value_change.
    std::uint64_t scale = 0;
    std::uint64_t offset = 0;

    friend bool operator==(const channel&, const channel&) = default;
  };

  std::size_t pixels;
  /// How many channels of a pixel lie together in the source, and in the result.
  std::size_t from_together;
  std::size_t to_together;
  std::vector<channel> channels;  ///< In the result's order.

  // Elements are counted in row-major order.
  std::size_t source_element(std::size_t to_channel, std::size_t pixel) const {
    return element(channels[to_channel].from, from_together, pixel);
  }
  std::size_t result_element(std::size_t to_channel, std::size_t pixel) const {
    return element(to_channel, to_together, pixel);
  }
  std::size_t channel_of(std::size_t result) const {
    return result / to_together / pixels * to_together + result % to_together;
  }
  std::size_t pixel_of(std::size_t result) const { return result / to_together % pixels; }

  pixel_map inverse() const;

  friend bool operator==(const pixel_map&, const pixel_map&) = default;

 private:
  std::size_t element(std::size_t number, std::size_t together, std::size_t pixel) const {
    return (number / together * pixels + pixel) * together + number % together;
  }
};

/// Null, or a map that is compared by its contents.
struct shared_pixel_map : std::shared_ptr<const pixel_map> {
  friend bool operator==(const shared_pixel_map& a, const shared_pixel_map& b) {
    return a.get() == b.get() || (a && b && *a == *b);
  }
};

shared_pixel_map share(pixel_map map);

/// The map for a result with these axes, if it has a long one along which none of the `operands`
/// varies. Those are lists that repeat along the result, or with `follow_source` along the source.
/// It leaves `scale` and `offset` to the caller.
std::optional<pixel_map> find_pixels(std::span<const reshaping::axis> axes,
                                     std::span<const std::span<const double>> operands,
                                     bool follow_source);

}  // namespace interlane::detail
