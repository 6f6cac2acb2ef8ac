// The algorithms on structs beside hand-written loops over restricted columns, on one core.
//
//   structs_bench [--once] [WORD]
//
// WORD picks the kernels that have it in their name. With --once, each loop runs one time in cache,
// between calls of a marker, for `callgrind --dump-before=interlane_bench_marker` to count.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "interlane/algorithm/threaded.hpp"
#include "interlane/container/dynamic_vector.hpp"
#include "interlane/convert/typed.hpp"
#include "measure.hpp"
#include "structs/cpu_by_hand.hpp"

extern "C" [[gnu::noinline]] void interlane_bench_marker() { asm volatile(""); }

namespace interlane::bench::structs {
namespace {

constexpr std::size_t cached_bytes = std::size_t{256} << 10;
constexpr std::size_t large_bytes = std::size_t{128} << 20;

bool once = false;
std::string_view wanted;

/// Not a constant, or the compiler might fold it into one of the two loops only.
template <class Value>
Value opaque(Value value) {
  asm volatile("" : "+m"(value));
  return value;
}

template <std::size_t Count, class Step>
[[gnu::always_inline]] inline void written_out(const Step& step) {
  [&]<std::size_t... K>(std::index_sequence<K...>) {
    (step(K), ...);
  }(std::make_index_sequence<Count>());
}

/// Sets the first floats of a record. Some CPUs make a load wait for the stores before it, so the
/// loads come first.
template <std::size_t Count, class Record, class Value>
[[gnu::always_inline]] inline void set_floats(const Record& r, const Value& value) {
  float values[Count];
  written_out<Count>([&](std::size_t k) { values[k] = value(k); });
  written_out<Count>([&](std::size_t k) { r[k] = values[k]; });
}

/// Floats and doubles between 1 and 2, and small integers of 0 or 1.
template <class T>
std::vector<T> sample_records(std::size_t count) {
  std::vector<T> made(count);
  const auto leaves = schema_of<T>().leaves();
  std::uint32_t state = 1;
  for (T& one : made) {
    for (const auto& leaf : leaves) {
      state = state * 1664525 + 1013904223;
      const double wide = 1 + (state >> 8) / 16777216.0;
      const auto narrow = static_cast<float>(wide);
      std::byte* to = reinterpret_cast<std::byte*>(&one) + leaf.offset;
      if (leaf.type.size == 8) {
        std::memcpy(to, &wide, 8);
      } else if (leaf.type.size < 4) {
        *to = static_cast<std::byte>(state >> 31);
      } else {
        for (std::size_t at = 0; at < leaf.type.size; at += 4) std::memcpy(to + at, &narrow, 4);
      }
    }
  }
  return made;
}

double wall_seconds(const action& work, std::size_t repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < repeats; ++i) work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The least time of each, in turns, since noise only adds time.
std::pair<double, double> least_seconds(const action& ours, const action& theirs, bool large) {
  const std::size_t repeats = large ? 1 : 20;
  std::pair least(1e9, 1e9);
  for (int round = 0; round < (large ? 7 : 60); ++round) {
    least.first = std::min(least.first, wall_seconds(ours, repeats));
    least.second = std::min(least.second, wall_seconds(theirs, repeats));
  }
  return {least.first / static_cast<double>(repeats), least.second / static_cast<double>(repeats)};
}

/// Checks that both leave the same records and outputs, and then times them.
void compare(const dynamic_view& start, const dynamic_view& records, std::vector<float>& outputs,
             const action& ours, const action& theirs, bool large) {
  dynamic_vector expected(start.schema(), "aos", start.size());
  convert(start, records);
  interlane_bench_marker();
  theirs();
  interlane_bench_marker();
  convert(records, expected);
  const std::vector<float> expected_outputs =
      std::exchange(outputs, std::vector<float>(outputs.size()));
  convert(start, records);
  interlane_bench_marker();
  ours();
  interlane_bench_marker();
  check_equal(expected, records, "the function of structs");
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    // Sums differ in their grouping.
    if (!(std::abs(outputs[i] - expected_outputs[i]) <= 1e-6F * std::abs(outputs[i])))
      throw std::runtime_error(fmt::format("output {} is wrong", i));
  }
  if (once) return fmt::print("{:>10}", records.size());
  const auto [by_us, by_hand] = least_seconds(ours, theirs, large);
  fmt::print("{:>11.2f}{:>8.2f}", by_hand * 1e9 / static_cast<double>(records.size()),
             by_us / by_hand);
}

/// `ours(records, outputs)` and `theirs(raw_records, outputs)` get a float for each record.
template <class T, class Layout, class Ours, class Theirs>
void run_in(const char* name, const Ours& ours, const Theirs& theirs) {
  fmt::print("{:<34}{:<9}", name, layout_of<T, Layout>().text());
  for (const std::size_t bytes : {cached_bytes, large_bytes}) {
    const std::size_t count = bytes / sizeof(T) / suite_width * suite_width;
    const std::vector<T> start = sample_records<T>(count);
    vector<T, Layout> records(count);
    std::vector<float> outputs(count);
    const raw_records<T, Layout> raw(records);
    compare(
        as_dynamic(start), as_dynamic(records), outputs, [&] { ours(records, outputs); },
        [&] { theirs(raw, outputs.data()); }, bytes == large_bytes);
    if (once) break;
  }
  fmt::print("\n");
}

template <class T, class Ours, class Theirs>
void run(const char* name, const Ours& ours, const Theirs& theirs) {
  if (std::string_view(name).find(wanted) == std::string_view::npos) return;
  run_in<T, aos>(name, ours, theirs);
  run_in<T, soa>(name, ours, theirs);
  run_in<T, aosoa<suite_width>>(name, ours, theirs);
}

template <class T, class Function, class Kernel>
void run_update(const char* name, const Function& function, const Kernel& kernel) {
  run<T>(
      name, [&](auto& records, auto&) { update(records, function); },
      [&](const auto& raw, float*) { raw.each(kernel); });
}

/// The loop that each thread runs, on this one.
template <class T, class Function, class Kernel>
void run_as_thread(const char* name, const Function& function, const Kernel& kernel) {
  const auto ours = [&](auto& records, auto&) {
    using operand = detail::operand_for<decltype(records)>;
    using dense =
        std::conditional_t<detail::gains_from_stage<operand>, detail::staged_stores<operand>, void>;
    detail::update_records<dense>(function, 0, records.size(), true, detail::operand_in(records));
  };
  run<T>(name, ours, [&](const auto& raw, float*) { raw.each(kernel); });
}

[[gnu::always_inline]] inline float iterate(float x, float c) {
  written_out<24>([&](std::size_t) { x = x * c + 0.25F; });
  return x;
}

void advance_struct(particle& p, float dt) { p.pos[0] += dt * p.vel[0]; }
void advance_leaf(float& x, float speed, float dt) { x += dt * speed; }

void run_particle_updates() {
  const float dt = opaque(0.5F);
  const auto drift = [dt](particle& p) {
    for (int k = 0; k < 3; ++k) p.pos[k] += dt * p.vel[k];
  };
  const auto drift_by_hand = [dt](auto r) {
    set_floats<3>(r, [&](std::size_t k) { return r[k] + dt * r[3 + k]; });
  };
  run_update<particle>("particle, 3 of 7", drift, drift_by_hand);
  run_as_thread<particle>("particle, 3 of 7, as a thread", drift, drift_by_hand);
  run_update<particle>(
      "particle, all",
      [dt](particle& p) {
        for (int k = 0; k < 3; ++k) p.pos[k] += dt, p.vel[k] += dt;
        p.mass += dt;
      },
      [dt](auto r) { set_floats<7>(r, [&](std::size_t k) { return r[k] + dt; }); });
  run_update<particle>(
      "particle, one", [dt](particle& p) { p.mass += dt; }, [dt](auto r) { r[6] += dt; });
  const float high = opaque(1.995F);
  run_update<particle>(
      "particle, rare write",
      [high, dt](particle& p) {
        if (p.mass > high) p.pos[0] += dt, p.vel[1] += dt;
      },
      [high, dt](auto r) {
        if (r[6] > high) r[0] += dt, r[4] += dt;
      });
  run_update<particle>(
      "particle, the same value again", [dt](particle& p) { p.mass = dt; },
      [dt](auto r) { r[6] = dt; });
  const auto set_mass = [](float mass) { return [mass](particle& p) { p.mass = mass; }; };
  const auto set_by_hand = [](float mass) { return [mass](auto r) { r[6] = mass; }; };
  run<particle>(
      "particle, two writes, no read",
      [&](auto& records, auto&) { update(records, set_mass(dt)), update(records, set_mass(high)); },
      [&](const auto& raw, float*) { raw.each(set_by_hand(dt)), raw.each(set_by_hand(high)); });
  const auto heavy = [dt](particle& p) { p.mass = iterate(p.pos[0] += dt, dt); };
  const auto heavy_by_hand = [dt](auto r) { r[6] = iterate(r[0] += dt, dt); };
  run_update<particle>("particle, arithmetic", heavy, heavy_by_hand);
  run_as_thread<particle>("particle, arithmetic, as a thread", heavy, heavy_by_hand);
  run_update<particle>(
      "particle, not inlined",
      [dt, advance = opaque(&advance_struct)](particle& p) { advance(p, dt); },
      [dt, advance = opaque(&advance_leaf)](auto r) { advance(r[0], r[3], dt); });
  const std::size_t axis = opaque(1U);
  run_update<particle>(
      "particle, run-time index", [dt, axis](particle& p) { p.pos[axis] += dt; },
      [dt, axis](auto r) { r[axis] += dt; });
}

void run_other_updates() {
  const float dt = opaque(0.5F);
  run_update<mixed>(
      "mixed, all",
      [dt](mixed& m) {
        m.t += dt;
        for (float& value : m.q) value += dt;
        ++m.id, ++m.a, ++m.b, ++m.count;
      },
      [dt](auto r) {
        r.template leaf<double>(0, 0) += dt;
        written_out<4>([&](std::size_t k) { r.template leaf<float>(1 + k, 8 + 4 * k) += dt; });
        ++r.template leaf<std::uint16_t>(5, 24), ++r.template leaf<std::uint8_t>(6, 26);
        ++r.template leaf<std::uint8_t>(7, 27), ++r.template leaf<std::int32_t>(8, 28);
      });
  run_update<xyzrgb>(
      "xyzrgb, one byte", [](xyzrgb& p) { ++p.rgb[1]; },
      [](auto r) { ++r.template leaf<std::uint8_t>(4, 13); });
  run_update<wide16>(
      "wide16, all",
      [dt](wide16& w) {
        for (float& value : w.f) value += dt;
      },
      [dt](auto r) { set_floats<16>(r, [&](std::size_t k) { return r[k] + dt; }); });
  run_update<splat>("splat, one", [dt](splat& s) { s.f[40] += dt; }, [dt](auto r) { r[40] += dt; });
  const std::size_t k = opaque(40U);
  run_update<splat>(
      "splat, run-time index", [dt, k](splat& s) { s.f[k] += dt; },
      [dt, k](auto r) { r[k] += dt; });
  run_update<body>(
      "body, foreign vectors",
      [dt](body& b) { b.pos.x += dt * b.vel.x, b.pos.y += dt * b.vel.y, b.pos.z += dt * b.vel.z; },
      [dt](auto r) {
        auto& pos = r.template leaf<foreign3>(0, 0);
        const auto& vel = r.template leaf<foreign3>(1, 12);
        pos.x += dt * vel.x, pos.y += dt * vel.y, pos.z += dt * vel.z;
      });
  run_update<body>(
      "body, enum and bool",
      [](body& b) {
        b.alive = ++b.id > 5;
        b.kind = static_cast<phase>(static_cast<int>(b.kind) ^ 1);
      },
      [](auto r) {
        r.template leaf<bool>(4, 27) = ++r.template leaf<std::uint16_t>(2, 24) > 5;
        r.template leaf<std::uint8_t>(3, 26) ^= 1;
      });
}

template <class Sum>
struct sum_by_hand {
  Sum total = 0;
  void operator()(auto r) { total += r[6] * r[3] * r[3]; }
};

void run_other_algorithms() {
  const float dt = opaque(0.5F);
  run<particle>(
      "zip with an array",
      [&](auto& records, auto& outputs) {
        update(zip(records, outputs), [dt](particle& p, float& out) { out += p.pos[0] += dt; });
      },
      [&](const auto& raw, float* out) { raw.each([=](auto r) { out[r.index] += r[0] += dt; }); });
  run<pair6>(
      "generate six doubles",
      [&](auto& records, auto&) {
        generate(records, [dt](std::size_t i) {
          const double x = static_cast<int>(i);
          return pair6{{x, x + dt, x - dt, x * dt, dt, -x}};
        });
      },
      [&](const auto& raw, float*) {
        raw.each([dt](auto r) {
          const double x = static_cast<int>(r.index);
          const double f[] = {x, x + dt, x - dt, x * dt, dt, -x};
          written_out<6>([&](std::size_t k) { r.template leaf<double>(k, 8 * k) = f[k]; });
        });
      });
  const auto energy = [](const particle& p) { return p.mass * p.vel[0] * p.vel[0]; };
  run<particle>(
      "transform to an array",
      [&](auto& records, auto& outputs) { transform(records, outputs, energy); },
      [&](const auto& raw, float* out) {
        raw.each([=](auto r) { out[r.index] = r[6] * r[3] * r[3]; });
      });
  run<particle>(
      "transform_reduce",
      [&](auto& records, auto& outputs) {
        outputs[0] = static_cast<float>(transform_reduce(records, 0.0, std::plus<>(), energy));
      },
      [&](const auto& raw, float* out) {
        out[0] = static_cast<float>(raw.each(sum_by_hand<double>()).total);
      });
}

[[gnu::noinline]] void stencil_by_hand(std::size_t count, const float* __restrict x,
                                       const float* __restrict y, float* __restrict u,
                                       float* __restrict v) {
  for (std::size_t i = 1; i < count - 1; ++i) {
    u[i] = x[i - 1] + x[i + 1] - 2 * y[i];
    v[i] = y[i - 1] + y[i + 1] - 2 * x[i];
  }
}

void run_stencil() {
  const char* name = "parallel_for, stencil";
  if (std::string_view(name).find(wanted) == std::string_view::npos) return;
  const auto ours = [](auto& records, auto&) {
    parallel_for(1, records.size() - 1,
                 [in = std::as_const(records).view(), out = records.view()](std::size_t i) {
                   out[i].vel[0] = in[i - 1].pos[0] + in[i + 1].pos[0] - 2 * in[i].pos[1];
                   out[i].vel[1] = in[i - 1].pos[1] + in[i + 1].pos[1] - 2 * in[i].pos[0];
                 });
  };
  run_in<particle, soa>(name, ours, [](const auto& raw, float*) {
    stencil_by_hand(raw.size(), raw.floats(0), raw.floats(1), raw.floats(3), raw.floats(4));
  });
}

}  // namespace
}  // namespace interlane::bench::structs

int main(int argc, char** argv) try {
  using namespace interlane::bench::structs;
  for (const std::string_view argument : std::span(argv + 1, argv + argc)) {
    if (argument == "--once") {
      once = true;
    } else {
      wanted = argument;
    }
  }
  if (!once) {
    fmt::print("{}\nNanoseconds a record by hand, and the library's time over that\n\n",
               interlane::bench::processor_name());
    fmt::print("{:<34}{:<9}{:>19}{:>19}\n", "kernel", "layout", "256 KiB", "128 MiB");
  }
  run_particle_updates();
  run_other_updates();
  run_other_algorithms();
  run_stencil();
  return 0;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
