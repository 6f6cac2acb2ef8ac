// glm's and Eigen's types as members, whole and split. test_other_libraries.py runs this with
// WITH_GLM or WITH_EIGEN, under each compiler and glm's settings. nvcc also compiles the kernel.

#if defined(WITH_GLM) || defined(WITH_EIGEN)

#include <cstdio>
#include <interlane/core.hpp>
#include <vector>

namespace il = interlane;

namespace {

int faults = 0;

#define EXPECT(...) \
  ((__VA_ARGS__) ? 0 : (++faults, std::printf("wrong: %s, line %d\n", #__VA_ARGS__, __LINE__)))

template <class T>
constexpr std::size_t leaf_count = il::detail::leaves_of<T>.count;

}  // namespace

#ifdef WITH_GLM
#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>

using whole_vector = glm::dvec3;
using split_vector = glm::vec3;
using whole_matrix = glm::mat4;
using rotation = glm::quat;
INTERLANE_SPLIT(glm::mat2);  // Though glm::vec2 stays whole.

namespace interlane {
INTERLANE_UNCHECKED_RECORD(glm::ivec2, x, y);
}

struct extras {
  glm::mat2 strain;
  glm::ivec2 cell;
};
#else
#include <Eigen/Geometry>

using whole_vector = Eigen::Vector3d;
using split_vector = Eigen::Vector3f;
using whole_matrix = Eigen::Isometry3f;
using rotation = Eigen::Quaternionf;
using by_rows = Eigen::Matrix<float, 2, 2, Eigen::RowMajor | Eigen::DontAlign>;
INTERLANE_SPLIT(Eigen::Matrix2f);
INTERLANE_SPLIT(by_rows);

struct extras {
  Eigen::Matrix2f strain;
  by_rows cell;
};

struct with_map {
  Eigen::Map<Eigen::Vector4f> elsewhere;
};
static_assert(il::copies_as_bytes<Eigen::Array4i> && !il::copies_as_bytes<Eigen::VectorXf> &&
              !il::copies_as_bytes<Eigen::Matrix<float, 3, Eigen::Dynamic>> &&
              !il::copies_as_bytes<Eigen::Map<Eigen::Vector4f>> && !il::copies_as_bytes<with_map> &&
              !il::copies_as_bytes<Eigen::Map<Eigen::Quaternionf>> &&
              !il::copies_as_bytes<Eigen::Ref<Eigen::Vector3f>>);
#endif

INTERLANE_SPLIT(split_vector);
INTERLANE_SPLIT(rotation);
INTERLANE_RECORD(extras, strain, cell);

/// These two have no macro.
struct box {
  whole_vector corners[2];
  int depth = 3;
};
struct frame : box {
  std::array<whole_matrix, 2> poses;
};

struct body {
  split_vector pos;
  whole_vector far;
  frame bounds;
  rotation turn;
  extras more;
};
INTERLANE_RECORD(body, pos, far, bounds, turn, more);
static_assert(leaf_count<split_vector> == sizeof(split_vector) / sizeof(float) &&
              leaf_count<rotation> == 4 && leaf_count<whole_vector> == 1 && leaf_count<frame> == 1);

// One such member does not excuse what is beside it.

struct counts_copies {
  counts_copies() = default;
  counts_copies(const counts_copies&);
};
struct takes_anything {
  takes_anything() = default;
  takes_anything(const takes_anything&);
  template <class Other>
  takes_anything(Other&&) noexcept;
};
template <class Member>
struct beside {
  whole_vector first;
  Member second;
  int third;
};
struct with_assignment {
  whole_vector only;
  with_assignment& operator=(const with_assignment&);
};
struct derived_vector : whole_vector {
  derived_vector& operator=(const derived_vector&);
};
struct needs_a_value {
  explicit needs_a_value(int);
};
static_assert(il::copies_as_bytes<beside<box>> && il::copies_as_bytes<beside<needs_a_value>>);
static_assert(!il::copies_as_bytes<beside<std::vector<int>>> &&
              !il::copies_as_bytes<beside<counts_copies>> &&
              !il::copies_as_bytes<beside<takes_anything>> &&
              !il::copies_as_bytes<beside<with_assignment>> &&
              !il::copies_as_bytes<with_assignment> && !il::copies_as_bytes<derived_vector>);

namespace {

/// For a `body*` too, whose results are the right ones.
template <class Pointer>
INTERLANE_HOST_DEVICE void step(Pointer v, int k) {
  split_vector sum(1, 2, 3);
  v[0].pos = split_vector(4, 5, 6);
  v[1].pos = sum + sum;
  sum += v[0].pos;
  sum -= v[1].pos * 2.0F;
  v[0].pos += sum;
  v[1].pos -= 0.5F * v[0].pos;
  v[1].pos *= 2.0F;
  v[1].pos[k] += v[0].pos[0];
  const split_vector between = v[1].pos - v[0].pos + sum;
  sum = -v[0].pos;
  v[2].pos = between + sum;
  sum = v[2].pos;
  v[0].pos = v[2].pos;
  v[0].pos += split_vector(v[1].pos) + sum;
  v[1].far = whole_vector(7, 8, 9);
  v[1].bounds.corners[1] = v[1].far;
  v[1].turn = rotation(0, 1, 0, 0);
#ifdef WITH_GLM
  v[1].pos.z += v[1].turn.x + glm::dot(il::value(v[0].pos), sum);
  v[2].pos += v[1].turn * v[0].pos;
  v[1].more.strain = glm::mat2(1, 2, 3, 4);
  v[1].more.strain[k][0] += v[1].more.strain[0].y;
  v[1].more.strain[0] = v[1].more.strain * glm::vec2(v[1].more.strain[1]);
  v[1].more.cell = glm::ivec2(5, 6);
  v[1].more.cell[k] += v[1].more.cell.x;
  glm::ivec2 cells(1, 1);
  v[1].more.cell = cells += v[1].more.cell;
#else
  v[1].pos.z() += v[1].turn.x() + il::value(v[0].pos).dot(sum) + (v[0].pos - sum).squaredNorm();
  v[2].pos += v[1].turn * v[0].pos;
  v[1].more.strain = Eigen::Matrix2f::Identity();
  v[1].more.strain(0, k) = v[0].pos(2);
  v[1].more.cell = v[1].more.strain * v[1].more.strain;
  v[1].more.cell(k, 0) += 5;
#endif
}

template <class Layout>
void check_layout() {
  const split_vector zero(0, 0, 0);
  static body blank;  // Zeroed, which the constructors of these types do not do.
  blank.pos = zero;
  std::vector<body> expected(3, blank);
  il::vector<body, Layout> v(3, blank);
  step(expected.data(), 1);
  step(v.data(), 1);
  for (std::size_t i = 0; i < 3; ++i) EXPECT(v[i].pos == expected[i].pos);
  const body found = v[1];
  EXPECT(found.bounds.corners[1] == expected[1].far && found.bounds.depth == 3);
  EXPECT(found.more.strain == expected[1].more.strain && found.more.cell == expected[1].more.cell);

  [&](split_vector& pos) { pos = zero; }(il::edit(v[2].pos));
  il::edit(v[2])->pos[1] = 2;
  EXPECT(v[2].pos == split_vector(0, 2, 0));
  if constexpr (std::is_same_v<Layout, il::soa>) EXPECT(&v[1].pos[2] == &v[0].pos[2] + 1);
}

struct moving {
  split_vector pos;
  whole_vector far;
};
INTERLANE_RECORD(moving, pos, far);

struct narrow_moving {
  std::array<il::f16, leaf_count<split_vector>> pos;
  il::bf16 far[3];
};
INTERLANE_RECORD(narrow_moving, pos, far);

void check_algorithms() {
  il::vector<narrow_moving, il::soa> v(3);
  const auto wide = il::as<moving>(v);
  il::update(wide, [](moving& m) { m.pos[2] = 5, m.far += whole_vector(1, 2, 3); });
  EXPECT(v[1].pos[2] == 5 && v[1].far[1] == 2);
  std::vector<whole_vector> doubled(3);
  il::transform(wide, doubled, [](const moving& m) { return m.far * 2.0; });
  EXPECT(doubled[2] == whole_vector(2, 4, 6));
#ifdef WITH_EIGEN
  Eigen::Matrix3f matrix = Eigen::Matrix3f::Zero();
  const auto count = [](float& x) { ++x; };
  il::update(matrix.col(1), count);
  bool refused = false;
  try {
    il::update(matrix.row(1), count);
  } catch (const il::argument_error&) {
    refused = true;
  }
  EXPECT(refused && matrix.col(1).sum() == 3 && matrix.sum() == 3);
#endif
}

}  // namespace

#ifdef __CUDACC__
__global__ void kernel(il::pointer<body, il::soa> v, int k) { step(v, k); }
#endif

int main() try {
  check_layout<il::soa>();
  check_algorithms();
#ifdef EVERY_LAYOUT
  check_layout<il::aos>();
  check_layout<il::aosoa<2>>();
#endif
  return faults;
} catch (const std::exception& fault) {
  std::printf("%s\n", fault.what());
  return 1;
}

#endif
