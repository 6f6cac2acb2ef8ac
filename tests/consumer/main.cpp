#include <cstdio>
#include <cstring>
#include <vector>

#include <interlane/interlane.hpp>

namespace il = interlane;

namespace {

/// The library throws, and this program, whose own symbols are hidden, catches.
bool catches_by_type(const il::dynamic_view& records) {
  try {
    records.select({"missing"});
  } catch (const il::argument_error& failure) {
    return dynamic_cast<const il::unknown_field_error*>(&failure) != nullptr;
  }
  return false;
}

}  // namespace

int main() try {
  const std::vector<float> points = {1, 2, 3, 4, 5, 6};
  const il::schema record("x:f32 y:f32");
  il::dynamic_vector columns(record, "soa", 3);
  il::convert(il::dynamic_view(record, "aos", points.data(), 3), columns);

  std::vector<float> y(3);
  std::memcpy(y.data(), columns.view().address("y", 0), y.size() * sizeof(float));
  const bool right = y == std::vector<float>{2, 4, 6};
  std::puts(right ? "the installed library converts" : "the y column is wrong");
  return right && catches_by_type(columns) ? 0 : 1;
} catch (const il::error& failure) {
  std::puts(failure.what());
  return 1;
}
