// Times conversions that change values, as bytes read and written in a second over a copy's.
//
//   changes_bench cpu|cuda [MEGABYTES [SEED [FILTER]]]
//
// MEGABYTES counts both sides. SEED gives the generated records, and FILTER picks names.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "interlane/interlane.hpp"

namespace il = interlane;

namespace {

struct change {
  std::string name;
  std::string record;
  std::string fields;
  std::vector<std::pair<const char*, const char*>> layouts = {
      {"aos", "soa"}, {"soa", "aos"},      {"aos", "aos"},
      {"soa", "soa"}, {"aos", "aosoa:32"}, {"aosoa:32", "soa"}};
};

std::string numbered_fields(const std::vector<const char*>& types, std::size_t count) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i)
    text += fmt::format("f{}:{} ", i, types[i % types.size()]);
  return text;
}

std::vector<change> named_changes() {
  const std::string survey =
      "packed X:i32 Y:i32 Z:i32 intensity:u16 flags:u8 kind:u8 angle:i8 user:u8 source:u16 "
      "time:f64 red:u16 green:u16 blue:u16";
  return {
      {"3 f32 to f16", "v:f32[3]", ":f16"},
      {"23 f32 to bf16", "v:f32[23]", ":bf16"},
      {"59 f32 to f16", "v:f32[59]", ":f16"},
      {"16 f16 to f32", "v:f16[16]", ":f32"},
      {"6 f64 to f32", "v:f64[6]", ":f32"},
      {"7 f64 to f16", "v:f64[7]", ":f16"},
      {"12 u8 scaled to f16", "v:u8[12]", "v:f16(scale=0.00392 offset=-0.5)"},
      {"10 f32 to i8, clamped", "v:f32[10]", "v:i8(overflow=clamp)"},
      {"5 i64 to i32, checked", "v:i64[5]", ":i32"},
      {"8 big-endian i16 to f32", "v:>i16[8]", "v:f32"},
      {"survey", survey,
       "xyz=(X,Y,Z):f64(scale=0.01 offset=(6e5,8e5,0)), intensity, number=flags:(bits=(0,3)), "
       "returns=flags:(bits=(3,3)), kind, angle, user, source, time, rgb=(red,green,blue):f16"},
      {"splat",
       "xyz:f32[3] dc:f32[3] rest:f32[45] opacity:f32 scale:f32[3] rotation:f32[4]",
       "xyz:f32, dc, rest:(shape=(3,15) axes=(1,0)), opacity, scale, rotation, :f16",
       {{"aos", "columns"}, {"columns", "aos"}, {"aos", "soa"}}},
      {"table to matrix",
       numbered_fields({"f64", "i64", "f32", "i32", "f64", "u8", "i16"}, 50),
       ":f32(matrix=values)",
       {{"soa", "aos"}}},
      {"frames scaled to f16",
       "label:i32 frame:u8[96][96][3]",
       "label, frame:f16(scale=0.00392)",
       {{"aos", "columns"}, {"columns", "columns"}}},
      {"frames to f16 planes",
       "frame:u8[224][224][3]",
       "frame:f16(axes=(2,0,1) scale=0.00392)",
       {{"aos", "aos"}}},
  };
}

/// Up to 12 fields of any types, some of them arrays, of which most change.
change generated_change(std::mt19937& random, int number) {
  constexpr std::array types = {"i8",  "u8",  "i16",  "u16", "i32", "u32",
                                "i64", "f16", "bf16", "f32", "f32", "f64"};
  constexpr std::array layouts = {"aos", "soa", "columns", "aosoa:32", "aosoa:8"};
  const auto any = [&](const auto& all) { return all[random() % all.size()]; };
  change made{fmt::format("generated {}", number), random() % 2 == 0 ? "packed " : "", "", {}};
  for (std::size_t i = 0, count = 2 + random() % 11; i < count; ++i) {
    made.record +=
        fmt::format("f{}:{}[{}] ", i, any(types), random() % 2 == 0 ? 1 : 2 + random() % 7);
    made.fields += i > 0 && random() % 4 == 0 ? fmt::format("f{}, ", i)
                                              : fmt::format("f{}:{}{}, ", i, any(types),
                                                            random() % 4 == 0 ? "(scale=0.5)" : "");
  }
  made.fields += ":(overflow=clamp)";
  made.layouts = {{"aos", "soa"}, {"soa", "aos"}, {any(layouts), any(layouts)}};
  return made;
}

/// Numbers below 100, which every type holds.
void fill_with_numbers(const il::dynamic_view& records) {
  const il::dynamic_view as_bytes = records.select("*:u8");
  const std::size_t count =
      std::min(records.size(), 1 + (std::size_t{8} << 20) / records.schema().size());
  il::dynamic_vector on_host(as_bytes.schema(), "aos", count);
  std::minstd_rand random;
  for (std::byte& value : std::span(on_host.data(), on_host.size_bytes()))
    value = static_cast<std::byte>(random() % 100);
  il::dynamic_vector pattern(as_bytes.schema(), "aos", count, records.device());
  il::convert(on_host, pattern);
  const il::plan steps(pattern, as_bytes);
  for (std::size_t first = 0; first < records.size(); first += count) {
    const std::size_t now = std::min(count, records.size() - first);
    steps.run(pattern.view().slice(0, now), as_bytes.slice(first, now),
              {.keeps_destination = false});
  }
}

/// Whether a few records are what the CPU makes of them by way of `aos`.
bool samples_agree(const il::dynamic_view& stored, const il::selection& fields,
                   const il::dynamic_view& results) {
  const std::size_t count = std::min<std::size_t>(stored.size(), 40);
  const std::array firsts = {std::size_t{0}, (stored.size() - count) / 2, stored.size() - count};
  return std::ranges::all_of(firsts, [&](std::size_t first) {
    il::dynamic_vector source(stored.schema(), "aos", count);
    il::dynamic_vector right(fields.resolve(stored.schema()).record().value(), "aos", count);
    il::dynamic_vector got = right;
    il::convert(stored.slice(first, count), source);
    il::convert(source.view().select(fields), right);
    il::convert(results.slice(first, count), got);
    return std::memcmp(right.data(), got.data(), got.size_bytes()) == 0;
  });
}

/// The time on a core, which other programs' turns do not add to.
double core_stopwatch(const std::function<void()>& call, std::size_t repeats) {
  const std::clock_t start = std::clock();
  for (std::size_t i = 0; i < repeats; ++i) call();
  return 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

class change_timer {
 public:
  change_timer(il::device where, std::size_t bytes)
      : where_(where), bytes_(bytes), original_("b:u8", "aos", bytes / 2, where), copy_(original_) {
    fill_with_numbers(original_);
  }

  double share_of_a_copy(const change& task, const char* from, const char* to) {
    const il::schema record(task.record);
    const il::selection fields(task.fields);
    const il::schema result = fields.resolve(record).record().value();
    const std::size_t count = (bytes_ / (record.size() + result.size())) | 1;
    il::dynamic_vector source(record, from, count, where_);
    il::dynamic_vector target(result, to, count, where_);
    fill_with_numbers(source);
    const il::dynamic_view changing = source.view().select(fields);
    const il::plan steps(changing, target);
    const il::plan copies(original_, copy_);
    std::vector<il::contender> contenders = {
        {[&] { steps.run(changing, target, {.threads = 1}); }},
        {[&] { copies.run(original_, copy_, {.threads = 1}); }}};
    if (where_ == il::device::cpu)
      contenders.push_back({[&] { std::memcpy(copy_.data(), original_.data(), copy_.size()); }});
    const std::vector<il::timing> times = il::time_in_turns(
        contenders, {.clock = where_ == il::device::cpu ? core_stopwatch : il::gpu_stopwatch(),
                     .rounds = 7,
                     .least_sample_us = 2000});
    if (!samples_agree(source, fields, target)) throw il::error(task.name + " gave a wrong result");

    // A checked cast reads its source twice.
    const std::size_t reads = task.name.ends_with("checked") ? 2 : 1;
    const auto moved = static_cast<double>(reads * source.size_bytes() + target.size_bytes());
    const double copy_us = std::min(times[1].median_us, times.back().median_us);
    return moved / times[0].median_us / (static_cast<double>(bytes_) / copy_us);
  }

 private:
  il::device where_;
  std::size_t bytes_;
  il::dynamic_vector original_;
  il::dynamic_vector copy_;
};

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  const auto argument = [&](std::size_t i, const char* usual) {
    return i < arguments.size() ? arguments[i] : usual;
  };
  const bool on_gpu = argument(0, "cpu") == "cuda";
  change_timer bench(
      on_gpu ? il::device::cuda : il::device::cpu,
      static_cast<std::size_t>(std::stod(argument(1, on_gpu ? "2000" : "500")) * 1e6));
  std::vector<change> changes = named_changes();
  std::mt19937 random(std::stoul(argument(2, "1")));
  for (int i = 1; i <= 8; ++i) changes.push_back(generated_change(random, i));

  double logarithms = 0;
  double worst = INFINITY;
  int cells = 0;
  for (const change& task : changes) {
    if (task.name.find(argument(3, "")) == std::string::npos) continue;
    fmt::print("{:24}", task.name);
    for (const auto& [from, to] : task.layouts) {
      const double share = bench.share_of_a_copy(task, from, to);
      fmt::print("  {}>{} {:.2f}", from, to, share);
      logarithms += std::log(share);
      worst = std::min(worst, share);
      ++cells;
    }
    fmt::print("\n");
    std::fflush(stdout);
  }
  fmt::print("geometric mean {:.2f}, worst {:.2f}\n", std::exp(logarithms / cells), worst);
} catch (const std::exception& failure) {
  fmt::print(stderr, "{}\n", failure.what());
  return 1;
}
