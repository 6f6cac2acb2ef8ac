// select_fields IN SELECTION LAYOUT LOADED VIEWED
//
// Applies a selection as a C++ user would: while loading, and to records in memory. It saves both
// results, which tests/fronts/test_selection.py compares with those of the command and of Python.

#include <exception>
#include <iostream>

#include "interlane/io/file.hpp"

namespace il = interlane;

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  try {
    const il::selection fields = argv[2];
    const il::layout layout = argv[3];
    il::save(argv[4], il::load(argv[1], {.layout = layout, .fields = fields}));
    const il::dataset whole = il::load(argv[1], {.layout = layout});
    il::save(argv[5], whole.tables.at(0).records->view().select(fields));
    return 0;
  } catch (const std::exception& fault) {
    std::cerr << fault.what() << '\n';
    return 1;
  }
}
