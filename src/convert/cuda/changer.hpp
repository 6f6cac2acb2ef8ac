#pragma once

// Converts on the GPU along routes that may change values. The engine's kernel does all changes.
// Three kinds of route get launches of their own, after the others:
//
//   arrays  A long array of numbers is given to the kernel as if each number were a record's, in a
//           tile, since neighbouring lanes then take neighbouring numbers.
//   pixels  An array with a pixel map is a conversion of its own. That is one launch for all
//   records
//           if their pixels form one row, and otherwise one for each.
//   bits    Putting bits into a number reads it first, so no two such routes run at once.

#include <cstddef>
#include <optional>
#include <vector>

#include "convert/cuda/engine.hpp"
#include "convert/pixel_routes.hpp"

namespace interlane::detail::cuda {

class changer {
 public:
  explicit changer(const routing& routes, output kind = output::stored);

  /// As engine::run().
  void run(launcher& kernels, const records& from, const records& to, std::size_t count,
           u32* misfit) const;

 private:
  /// Some numbers of a route, seen as `leaves` leaves in tiles of `width` lanes.
  struct lane_part {
    std::size_t width;
    std::size_t leaves;
    engine mover;
  };

  /// `main` takes most of the numbers, several to a lane, and `rest` those that follow.
  struct array_route {
    route path;
    bool is_contiguous;  ///< Whether the arrays of all records are one.
    std::optional<lane_part> main = {};
    std::optional<lane_part> rest = {};
  };

  struct pixel_route {
    pixel_routes inner;
    bool spans_records;
    engine mover;
  };

  void add_array(const routing& routes, const route& path, output kind);

  std::optional<engine> main_;
  std::vector<array_route> arrays_;
  std::vector<pixel_route> pixels_;
  std::vector<engine> bits_;
};

}  // namespace interlane::detail::cuda
