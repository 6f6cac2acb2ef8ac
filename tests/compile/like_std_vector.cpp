// What C++ lets a program do with a reference to a record must give std::vector's result in every
// layout, or not compile. test_compilers.py runs this under each compiler, with and without -O2.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstring>
#include <interlane/core.hpp>
#include <tuple>
#include <utility>
#include <vector>

namespace il = interlane;

namespace {

struct vec3 {
  double x, y, z;

  vec3& operator+=(const vec3& b) { return *this = {x + b.x, y + b.y, z + b.z}; }
  bool operator==(const vec3&) const = default;
};
INTERLANE_RECORD(vec3, x, y, z);

struct overloads {
  void operator()(vec3& in_place) const { in_place = {}; }
  vec3 operator()(const vec3& copied) const { return copied; }
};
constexpr overloads normalise;

struct body {
  vec3 pos;
  float m;

  bool operator==(const body&) const = default;
};

struct particle : body {
  std::array<int, 2> cell = {7, 8};

  bool operator==(const particle&) const = default;
};
INTERLANE_RECORD(particle, pos, m, cell);

constexpr auto mass_of = [](const body& b) { return b.m; };

/// Without the macro, so one leaf.
struct tally {
  int count;

  tally& operator+=(int more) { return count += more, *this; }
};

#pragma pack(push, 1)
struct packed {
  char tag;
  double x;
  int n[2];
  tally seen;
};
#pragma pack(pop)
INTERLANE_RECORD(packed, tag, x, n, seen);

int faults = 0;

void expect(bool holds, const char* what, const char* where) {
  if (!holds) std::printf("wrong: %s in %s\n", what, where);
  faults += holds ? 0 : 1;
}

#define EXPECT(...) expect(__VA_ARGS__, #__VA_ARGS__, __PRETTY_FUNCTION__)

// Whether an expression compiles for `v`, the named reference `p` and the struct `plain`.
#define COMPILES(Vector, ...)                                                              \
  []<class V>(V*) {                                                                        \
    return requires(V& v, typename V::reference& p, typename V::value_type& plain, bool c, \
                    void* buffer) { __VA_ARGS__; };                                        \
  }(static_cast<Vector*>(nullptr))
#define REFUSED(...) static_assert(COMPILES(standard, __VA_ARGS__) && !COMPILES(ours, __VA_ARGS__))
#define ALLOWED(...) static_assert(COMPILES(ours, __VA_ARGS__))

template <class Layout>
void check_refusals() {
  using standard = std::vector<particle>;
  using ours = il::vector<particle, Layout>;
  static_assert(std::sortable<typename ours::iterator, bool (*)(const particle&, const particle&)>);
  REFUSED(std::memcpy(buffer, &p.pos, sizeof(vec3)));
  REFUSED(std::memcpy(buffer, &p.cell, 8));
  REFUSED(std::memcpy(buffer, &v[0], sizeof plain));
  REFUSED(std::memset(&p.pos, 0, sizeof(vec3)));
  REFUSED(reinterpret_cast<const char*>(&p));
  REFUSED(&p == &plain);
  REFUSED(&p.pos + 1);
  REFUSED(std::memcpy(buffer, v.data(), sizeof plain));
  REFUSED((c ? v.begin()->pos : plain.pos) += plain.pos);
  REFUSED(std::bit_cast<std::array<double, 3>>(p.pos));
  REFUSED((c ? v[0].pos : plain.pos) += plain.pos);
  REFUSED((c ? plain : p).m);
  REFUSED((c ? p.cell : plain.cell)[0] = 1);
  REFUSED(std::swap(p, p));
  REFUSED(normalise(p.pos));
  REFUSED(particle{v[0]});  // It would initialise the base alone.
  REFUSED(particle{std::as_const(v)[0]});
  REFUSED((c ? p : static_cast<body&>(plain)).m);
  ALLOWED(mass_of(particle(v[0])));
  ALLOWED(plain = c ? v[0] : particle());
  ALLOWED(plain = c ? v[0] : std::as_const(plain));
  ALLOWED(plain = v[0], std::vector<particle>().push_back(v[0]), plain.cell = p.cell);
#ifndef __clang__
  static_assert(!std::is_convertible_v<typename ours::reference, particle&&>);
  static_assert(!std::is_convertible_v<decltype(std::declval<ours>()[0].pos), vec3&&>);
#endif
}

template <class Layout>
void check_packed_refusals() {
  using standard = std::vector<packed>;
  using ours = il::vector<packed, Layout>;
  REFUSED(v[0].x > 0 ? v[0].x : 0);
  REFUSED(c ? 1.0F : p.x);
  REFUSED(c ? p.n[0] : 'a');
  REFUSED((c ? p.seen : *static_cast<tally*>(buffer)) += 1);
  static_assert(!std::is_convertible_v<decltype(std::declval<ours>()[0].x), double&>);
}

std::vector<particle> numbered_particles() {
  std::vector<particle> all(37);
  for (int i = 0; i < 37; ++i) all[i] = {{{1.0 * i, 2, 3}, static_cast<float>(i + 2)}, {i, -i}};
  return all;
}

// A std::vector's view is a span, and its for_each the plain loop.
template <class Function>
void for_each(std::vector<particle>& records, Function function) {
  for (particle& p : records) function(p);
}
std::span<particle> view_of(std::vector<particle>& records) { return records; }
auto view_of(auto& records) { return records.view(); }

float* global_mass = nullptr;
double global_sum = 0;

/// Lines from programs that were written for a std::vector.
template <class Vector>
void change_through_references_and_pointers(Vector& v) {
  for (auto& p : v) p.m += 1;
  auto& third = v[3];
  auto& [x, y, z] = v[4].pos;
  auto& cell = v[4].cell;
  x += y * z, cell[1] = 9;
  third = v[7];
  for (auto it = v.begin(); it != v.end(); ++it) it->pos.y += it->cell[0];
  v.rbegin()->cell = v.begin()->cell;
  auto low = &v[9], high = low + 14;
  for (auto p = high; p > low; p -= 2) p->m = p[-1].m + static_cast<float>(p - &v[1]);
  std::swap(low, high);
  *low = high[1];
  std::reverse(high, low);
  auto heaviest = &third;
  for (auto& p : v) heaviest = p.m > heaviest->m ? &p : heaviest;
  heaviest->cell[0] = static_cast<int>(heaviest - v.data());
}

/// Each function reaches the records that it changes by a second path.
template <class Vector>
void change_through_aliases(Vector& v) {
  for_each(v, [all = view_of(v)](auto&& p) {
    for (std::size_t j = 0; j < all.size(); ++j) p.m += 1, all[j].m -= 1;
  });
  const float& first = v[0].m;
  for_each(v, [&first](auto&& p) { p.m /= first; });
  global_mass = &v[5].m;
  for_each(v, [](auto&& p) { p.m += *global_mass; });
  for_each(v, [all = view_of(v), i = std::size_t{0}](auto&& p) mutable {
    all[++i % all.size()].pos.x += p.pos.x;
  });
  // This sum depends on the order of its terms.
  v[1].m = 1e30F, v[3].m = -1e30F;
  global_sum = 0;
  for_each(v, [](auto&& p) { global_sum += p.m; });
  v[0].pos.y = global_sum;
}

template <class Layout>
void check_particles() {
  check_refusals<Layout>();
  std::vector<particle> expected = numbered_particles();
  il::vector<particle, Layout> v(expected.begin(), expected.end());

  int others = 0;
  int later = 0;
  for (auto&& a : v) {
    for (auto&& b : std::as_const(v)) {
      others += &a != &b && &a.pos != &b.pos && &a.cell != &b.cell ? 1 : 0;
      later += &a < &b && &a >= &v[0] ? 1 : 0;
    }
  }
  EXPECT(others == 37 * 36 && later == 37 * 18);
  EXPECT(&v[3] == &*(v.begin() + 3) && &v[3].pos == &v[3].pos && &v[3].cell == &v[3].cell);

  const int& cell = std::as_const(v)[3].cell[1];
  EXPECT(cell == -3);
  if constexpr (std::is_same_v<Layout, il::soa>) {
    il::array<particle, 2, Layout> tile;
    tile[1] = v.view().restricted().reshape(1, 37)(0, 3);
    EXPECT(tile[1] == expected[3]);
  }

  change_through_references_and_pointers(expected);
  change_through_references_and_pointers(v);
  change_through_aliases(expected);
  change_through_aliases(v);
  expected.resize(40);
  v.resize(40);
  EXPECT(std::vector<particle>(v.begin(), v.end()) == expected);
}

template <class Layout>
void check_packed() {
  check_packed_refusals<Layout>();
  il::vector<packed, Layout> v = {{'a', 2.5, {1, 2}, {0}}, {'b', -4.5, {3, 4}, {0}}};
  auto&& p = v[0];
  const bool c = p.x > 0;
  EXPECT((c ? p.x : 0.0) == 2.5 && (c ? p.x : p.n[0]) == 2.5 && (!c ? p.n[0] : 0.5) == 0.5);
  EXPECT(std::max(v[0].x, v[1].x) == 2.5 && std::clamp<double>(p.x, 0, 9) == 2.5);

  static_assert(std::is_same_v<std::common_type_t<decltype(p.x), int>, double>);
  EXPECT(std::ranges::find(v, 2, [](const auto& r) { return r.x; }) == v.end());

  double copied = 0;
  std::memcpy(&copied, static_cast<const void*>(&p.x), sizeof p.x);
  EXPECT(copied == 2.5 && sizeof p.x == 8 && &p.x == &v[0].x && &p.x != &v[1].x);

  auto x = p.x;
  auto n = p.n[1];
  x *= 2, ++n;
  EXPECT(x == 5 && p.x == 2.5 && n == 3 && p.n[1] == 2);

  (c ? p.x : v[1].x) += 1;
  for (auto& each : p.n) each <<= 2;
  p.seen += 3;
  EXPECT(p.x == 3.5 && p.n[0] == 4 && p.n[1] == 8 && tally(p.seen).count == 3);

  std::swap(v[0].x, v[1].x);
  EXPECT(std::exchange(p.x, 1.0) == -4.5 && p.x == 1 && v[1].x == 3.5);
}

int tickets = 0;

struct ticket {
  int number = tickets++;
};
INTERLANE_RECORD(ticket, number);

/// Assigning a number keeps the unit, which converting the number would reset.
template <int>
struct measure {
  int unit;
  float amount;

  measure(float given, int in = 0) : unit(in), amount(given) {}
  measure& operator=(float given) { return amount = given, *this; }
};
INTERLANE_RECORD(measure<0>, unit, amount);

#pragma pack(push, 1)
struct measures {
  char tag;
  measure<0> nested;
  measure<1> leaf;
};
#pragma pack(pop)
INTERLANE_RECORD(measures, tag, nested, leaf);

template <class Layout>
void check_assignment_of_another_type() {
  il::vector<measures, Layout> v = {{'a', {1, 7}, {2, 8}}};
  v[0].nested = 3.0F;
  v[0].leaf = 4.0F;
  const measures after = v[0];
  EXPECT(after.nested.unit == 7 && after.nested.amount == 3);
  EXPECT(after.leaf.unit == 8 && after.leaf.amount == 4);
}

template <class Layout>
void check_layout() {
  tickets = 0;
  il::vector<ticket, Layout> queue(3);
  queue.resize(20);
  EXPECT(queue[2].number == 2 && queue[19].number == 19 && tickets == 20);

  check_particles<Layout>();
  check_packed<Layout>();
  check_assignment_of_another_type<Layout>();
}

// Records and leaves that copy in their own way cannot be stored, unless they say that it is bytes.

struct counts_assignments {
  int count;

  counts_assignments(const counts_assignments&) = default;
  counts_assignments& operator=(counts_assignments&& other) noexcept;
};

struct counts_moves {
  counts_moves(const counts_moves&) = default;
  counts_moves(counts_moves&& other) noexcept;
};

static_assert(!il::copies_as_bytes<counts_assignments> && !il::copies_as_bytes<counts_moves>);
static_assert(il::copies_as_bytes<std::pair<int, std::pair<char, float>>> &&
              !il::copies_as_bytes<std::pair<int, counts_moves>> &&
              !il::copies_as_bytes<std::pair<int&, int>>);

struct holds_a_pair {
  int id;
  std::pair<int, float> both;
};
INTERLANE_RECORD(holds_a_pair, id, both);
static_assert(std::is_same_v<il::vector<holds_a_pair, il::soa>::value_type, holds_a_pair>);

// Braces call this struct's copy constructor, so a reference may pass for its base.
struct built_body : body {
  built_body();
  char c;
};
INTERLANE_RECORD(built_body, pos, m, c);
using built_reference = il::vector<built_body, il::soa>::reference;
static_assert(std::is_convertible_v<built_reference, const body&> &&
              std::is_convertible_v<built_reference, body>);

struct body_overloads {
  void operator()(body& in_place) const;
  void operator()(const body& copied) const;
};
static_assert(!std::is_invocable_v<body_overloads, built_reference>);

// Gaps that hold no member are not taken for one that is left out.

struct empty {};

struct with_constructor {
  with_constructor();
  double a;
  char b;
};

struct fills_the_tail : with_constructor {
  char c;
  const char* name;
};
INTERLANE_RECORD(fills_the_tail, a, b, c, name);

struct alignas(64) aligned_members : body {
  aligned_members();
  alignas(32) char c;
};
INTERLANE_RECORD(aligned_members, pos, m, c);

struct holds_its_base : empty, body {
  body other;
  char c;
};
INTERLANE_RECORD(holds_its_base, pos, m, other, c);

struct only_a_base : body {};
INTERLANE_RECORD(only_a_base, pos, m);

struct odd_members {
  char c;
  int : 32;
  float simd __attribute__((vector_size(16)));
  short table[3][2];
  union {
    int whole;
    char low;
  };
};
INTERLANE_UNCHECKED_RECORD(odd_members, c, simd, table, whole);

}  // namespace

int main() try {
  check_layout<il::aos>();
  check_layout<il::soa>();
  check_layout<il::columns>();
  check_layout<il::aosoa<8>>();
  check_particles<il::tiled_groups<4, il::group<&particle::m, &particle::cell>>>();
  return faults;
} catch (const std::exception& fault) {
  std::printf("%s\n", fault.what());
  return 1;
}
