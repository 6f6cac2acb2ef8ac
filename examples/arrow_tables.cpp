// Gives records to Arrow as a stream, and reads some columns of a stream into tiles. Either end
// could be another library, such as Arrow's own, DuckDB or Polars.

#include <interlane/interlane.hpp>
#include <iostream>
#include <vector>

namespace il = interlane;

struct hit {
  float x, y;
  int id;
};
INTERLANE_RECORD(hit, x, y, id);

int main() {
  const std::vector<hit> hits = {{1, 2, 7}, {3, 4, 8}};
  const il::dynamic_view records(il::schema_of<hit>(), "aos", hits.data(), hits.size());

  il::arrow_handle<ArrowArrayStream> stream;
  il::to_arrow({.batches = {{records}}}, stream.get());

  const il::table_view rows = il::from_arrow(stream.get(), {.fields = "id, pos=(x,y)"});
  const il::table tiles = il::to_table(rows, "aosoa:8");

  const float y = *static_cast<const float*>(tiles.records->view().address("pos[1]", 1));
  std::cout << tiles.records->schema().text() << ": the last y is " << y << '\n';
  return y == hits[1].y ? 0 : 1;
}
