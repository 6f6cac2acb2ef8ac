#pragma once

#include <cstddef>
#include <vector>

#include "interlane/view/dynamic_view.hpp"

namespace interlane {

/// PyFR's back ends, each of which packs a matrix in its own way.
enum class pyfr_backend { cuda, hip, openmp };

/// The settings of PyFR that decide how it packs a matrix.
struct pyfr_options {
  pyfr_backend backend = pyfr_backend::cuda;
  /// For `hip`: the device's wavefront. PyFR before 2.0 always took 32.
  std::size_t wavefront = 64;
  /// For `openmp`: PyFR's option `alignb`, and the size of the back end's `precision`.
  std::size_t alignment = 64;
  std::size_t precision_bytes = 8;
};

/// How PyFR packs a matrix of shape (rows, variables, elements), with `n-soa` at its default of 1.
/// Each element is a record `value:TYPE[rows][variables]`.
class pyfr_matrix {
 public:
  /// A shape of four dimensions has two of rows.
  pyfr_matrix(scalar type, const std::vector<std::size_t>& shape, const pyfr_options& options = {});

  const interlane::schema& schema() const noexcept { return packed_.schema(); }
  std::size_t size() const noexcept { return elements_; }

  /// PyFR's `soasz`, `leaddim` and `nblocks`.
  std::size_t tile_width() const noexcept { return width_; }
  std::size_t leading_dimension() const noexcept;
  std::size_t blocks() const noexcept;

  /// Of the packed matrix.
  std::size_t size_bytes() const;

  /// PyFR's buffer. Converting or gathering into it also zeroes the lanes after the last element.
  dynamic_view packed(void* data, device where = device::cpu) const;
  dynamic_view packed(const void* data, device where = device::cpu) const;

  /// An ordinary row-major array of this shape.
  dynamic_view plain(void* data, device where = device::cpu) const;
  dynamic_view plain(const void* data, device where = device::cpu) const;

 private:
  std::size_t elements_;
  std::size_t variables_;
  std::size_t width_;
  bool blocked_;
  dynamic_view packed_;  ///< No records, but their arrangement.
};

}  // namespace interlane
