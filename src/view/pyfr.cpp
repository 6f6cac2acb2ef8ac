// On a GPU each row is an aosoa of the variables, and the rows follow each other. With OpenMP one
// aosoa holds every row's.

#include "interlane/view/pyfr.hpp"

#include <bit>

#include "base/fail.hpp"
#include "interlane/base/arithmetic.hpp"
#include "view/storage.hpp"

namespace interlane {
namespace detail {
namespace {

std::size_t pyfr_elements(const std::vector<std::size_t>& shape) {
  if (shape.size() != 3 && shape.size() != 4) {
    fail("PyFR interleaves matrices of 3 or 4 dimensions, and this one has {}", shape.size());
  }
  return shape.back();
}

std::size_t pyfr_width(const pyfr_options& options) {
  constexpr std::size_t warp = 32;
  if (options.backend == pyfr_backend::cuda) return warp;
  if (options.backend == pyfr_backend::hip) {
    if (options.wavefront != warp && options.wavefront != 2 * warp)
      fail("a wavefront has 32 or 64 lanes, not {}", options.wavefront);
    return options.wavefront;
  }
  if (options.precision_bytes != 4 && options.precision_bytes != 8)
    fail("PyFR's precision takes 4 or 8 bytes, not {}", options.precision_bytes);
  if (!std::has_single_bit(options.alignment) || options.alignment < 32 ||
      options.alignment > 4096) {
    fail("PyFR's alignment must be a power of two from 32 to 4096, not {}", options.alignment);
  }
  return options.alignment / options.precision_bytes;
}

dynamic_view arrange_pyfr(scalar type, const std::vector<std::size_t>& shape, std::size_t width,
                          bool blocked) {
  if (type == scalar::bytes) fail("a PyFR matrix holds numbers, not opaque bytes");
  const schema record({field{"value", leaf_type::of(type), {shape.begin(), shape.end() - 1}}});
  const std::size_t size = traits_of(type).size;
  const std::size_t run = width * size;
  const std::size_t together = blocked ? record.leaves().size() : shape[shape.size() - 2];
  geometry arranged{.record = record, .rule = std::nullopt, .width = width};
  arranged.groups.assign(record.leaves().size() / together,
                         {.tile_stride = static_cast<std::ptrdiff_t>(together * run)});
  for (std::size_t i = 0; i < record.leaves().size(); ++i)
    arranged.runs.push_back({i * size, size, {i / together, i % together * run}});
  arranged.finish();
  std::vector<std::byte*> bases(arranged.groups.size());
  return view_access::make(std::make_shared<const geometry>(std::move(arranged)), std::move(bases),
                           0);
}

}  // namespace
}  // namespace detail

using detail::view_access;

pyfr_matrix::pyfr_matrix(scalar type, const std::vector<std::size_t>& shape,
                         const pyfr_options& options)
    : elements_(detail::pyfr_elements(shape)),
      variables_(shape[shape.size() - 2]),
      width_(detail::pyfr_width(options)),
      blocked_(options.backend == pyfr_backend::openmp),
      packed_(detail::arrange_pyfr(type, shape, width_, blocked_)) {
  size_bytes();
}

std::size_t pyfr_matrix::leading_dimension() const noexcept {
  return variables_ * (blocked_ ? width_ : detail::round_up(elements_, width_));
}

std::size_t pyfr_matrix::blocks() const noexcept {
  return blocked_ ? detail::divide_up(elements_, width_) : 1;
}

std::size_t pyfr_matrix::size_bytes() const {
  return detail::checked_multiply(detail::divide_up(elements_, width_), width_ * schema().size());
}

dynamic_view pyfr_matrix::packed(void* data, device where) const {
  if (data == nullptr && elements_ > 0) detail::fail("the pointer to a PyFR matrix is null");
  const detail::shared_geometry& shape = view_access::shape(packed_);
  std::vector<std::byte*> bases(shape->groups.size());
  for (std::size_t row = 0; row < bases.size(); ++row)
    bases[row] = static_cast<std::byte*>(data) + row * shape->group_bytes(row, elements_);
  detail::storage held{shape, std::move(bases), where};
  if (const std::size_t used = elements_ % width_; used != 0) {
    const std::size_t size = schema().leaves()[0].type.size;
    const std::size_t runs = schema().leaves().size() / shape->groups.size();
    const std::size_t whole_tiles = elements_ / width_;
    held.zero_lanes = {{.start = held.bases[0] + (whole_tiles * runs * width_ + used) * size,
                        .bytes = (width_ - used) * size,
                        .rows = runs,
                        .slices = shape->groups.size(),
                        .pitch = width_ * size,
                        .slice_rows = (whole_tiles + 1) * runs},
                       elements_};
  }
  return view_access::make(std::move(held), elements_);
}

dynamic_view pyfr_matrix::packed(const void* data, device where) const {
  return view_access::read_only(packed(const_cast<void*>(data), where));
}

dynamic_view pyfr_matrix::plain(void* data, device where) const {
  const std::size_t size = schema().leaves()[0].type.size;
  std::vector<strided> columns;
  columns.reserve(schema().leaves().size());
  for (std::size_t i = 0; i < schema().leaves().size(); ++i) {
    columns.emplace_back(
        data == nullptr ? data : static_cast<std::byte*>(data) + i * elements_ * size, size);
  }
  return {schema(), columns, elements_, where};
}

dynamic_view pyfr_matrix::plain(const void* data, device where) const {
  return view_access::read_only(plain(const_cast<void*>(data), where));
}

}  // namespace interlane
