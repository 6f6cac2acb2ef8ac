#include "check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "interlane/base/error.hpp"

namespace interlane::bench {
namespace {

class byte_lister {
 public:
  byte_lister(const dynamic_view& a, const dynamic_view& b)
      : a_(a), b_(b), a_width_(a.layout()->width()), b_width_(b.layout()->width()) {}

  /// `leaf` is the index of the record's first.
  void add_record(std::vector<compared_bytes>& list, const schema& record, std::size_t leaf) const {
    for (const field& member : record.fields()) {
      add_field(list, member, leaf);
      leaf += member.element_count() * leaves_in_element(member);
    }
  }

 private:
  static std::size_t leaves_in_element(const field& member) {
    const schema* nested = std::get_if<schema>(&member.element);
    return nested != nullptr ? nested->leaf_count() : 1;
  }

  static column_place place_of(const dynamic_view& view, std::size_t width, std::size_t leaf) {
    const auto* base = static_cast<const std::byte*>(view.address(leaf, 0));
    if (view.size() <= width) return {base, width, 0};
    return {base, width, static_cast<const std::byte*>(view.address(leaf, width)) - base};
  }

  void add_field(std::vector<compared_bytes>& list, const field& member, std::size_t leaf) const {
    const auto element = [&](std::size_t i) {
      const std::size_t first = leaf + i * leaves_in_element(member);
      std::vector<compared_bytes> own;
      if (const schema* nested = std::get_if<schema>(&member.element)) {
        add_record(own, *nested, first);
      } else {
        own.push_back(
            {place_of(a_, a_width_, first), place_of(b_, b_width_, first), member.element_size()});
      }
      return own;
    };
    const std::size_t count = member.element_count();
    const std::size_t step = member.element_size();
    const std::vector<compared_bytes> first = element(0);
    const auto follows_first = [&](std::size_t i) {
      return std::ranges::equal(first, element(i), [&](const auto& x, const auto& y) {
        return x.repeats == 1 && y.a.base == x.a.base + i * step && y.b.base == x.b.base + i * step;
      });
    };
    if (count > 1 && a_width_ == 1 && b_width_ == 1 && follows_first(1) &&
        follows_first(count - 1)) {
      for (const compared_bytes& each : first) {
        append(list, each.size == step ? compared_bytes{each.a, each.b, count * step}
                                       : compared_bytes{each.a, each.b, each.size, count, step});
      }
      return;
    }
    for (std::size_t i = 0; i < count; ++i) {
      for (const compared_bytes& each : i == 0 ? first : element(i)) append(list, each);
    }
  }

  /// Joins `next` to the last entry if it continues it in both views.
  static void append(std::vector<compared_bytes>& list, const compared_bytes& next) {
    const auto continues = [&](const column_place& last, const column_place& place) {
      return place.width == 1 && place.tile_stride == last.tile_stride &&
             place.base == last.base + list.back().size;
    };
    if (!list.empty() && list.back().repeats == 1 && next.repeats == 1 &&
        continues(list.back().a, next.a) && continues(list.back().b, next.b)) {
      list.back().size += next.size;
    } else {
      list.push_back(next);
    }
  }

  const dynamic_view& a_;
  const dynamic_view& b_;
  std::size_t a_width_;
  std::size_t b_width_;
};

/// Steps from record to record without dividing.
struct column_walk {
  column_walk(const column_place& place, std::size_t first, std::size_t value_size)
      : tile(place.at(first - first % place.width, value_size)),
        lane(first % place.width),
        width(place.width),
        tile_stride(place.tile_stride),
        size(value_size) {}

  const std::byte* next() {
    if (lane == width) lane = 0, tile += tile_stride;
    return tile + lane++ * size;
  }

  const std::byte* tile;
  std::size_t lane;
  std::size_t width;
  std::ptrdiff_t tile_stride;
  std::size_t size;
};

bool same_value(const std::byte* a, const std::byte* b, std::size_t size) {
  return size == 4   ? std::memcmp(a, b, 4) == 0
         : size == 1 ? *a == *b
                     : std::memcmp(a, b, size) == 0;
}

bool agree(const compared_bytes& bytes, std::size_t first, std::size_t count) {
  column_walk a(bytes.a, first, bytes.size);
  column_walk b(bytes.b, first, bytes.size);
  for (; count > 0; --count) {
    const std::byte* left = a.next();
    const std::byte* right = b.next();
    for (std::size_t i = 0; i < bytes.repeats; ++i) {
      if (!same_value(left + i * bytes.step, right + i * bytes.step, bytes.size)) return false;
    }
  }
  return true;
}

}  // namespace

std::vector<compared_bytes> bytes_to_compare(const dynamic_view& a, const dynamic_view& b) {
  std::vector<compared_bytes> list;
  if (!a.empty()) byte_lister(a, b).add_record(list, a.schema(), 0);
  return list;
}

void check_equal(const dynamic_view& a, const dynamic_view& b, const std::string& contender) {
  const std::vector<compared_bytes> list = bytes_to_compare(a, b);
  // So few records stay in the cache from one of their values to the next.
  constexpr std::size_t block = 1024;
  for (std::size_t first = 0; first < a.size(); first += block) {
    for (const compared_bytes& bytes : list) {
      if (!agree(bytes, first, std::min(block, a.size() - first))) report_wrong(a, b, contender);
    }
  }
}

void report_wrong(const dynamic_view& a, const dynamic_view& b, const std::string& contender) {
  throw error(fmt::format("{} gave a wrong result for `{}` from {} to {}", contender,
                          a.schema().text(), a.layout()->text(), b.layout()->text()));
}

}  // namespace interlane::bench
