// select_fields IN SELECTION LAYOUT LOADED VIEWED [BACK]
//
// Applies a selection as a C++ user would: while loading, and to records in memory. It saves both
// results, which tests/fronts compares with those of the command and of Python. BACK is the loaded
// records, written back by the same selection.

#include <exception>
#include <iostream>

#include "interlane/io/file.hpp"

namespace il = interlane;

int main(int argc, char** argv) {
  if (argc != 6 && argc != 7) return 2;
  try {
    const il::selection fields = argv[2];
    const il::layout layout = argv[3];
    const il::dataset loaded = il::load(argv[1], {.layout = layout, .fields = fields});
    il::save(argv[4], loaded);
    if (argc == 7) il::save(argv[6], loaded, {.fields = fields});
    const il::dataset whole = il::load(argv[1], {.layout = layout});
    il::save(argv[5], whole.tables.at(0).records->view().select(fields));
    return 0;
  } catch (const std::exception& fault) {
    std::cerr << fault.what() << '\n';
    return 1;
  }
}
