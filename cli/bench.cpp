#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "benchmark.hpp"
#include "commands.hpp"
#include "input.hpp"
#include "interlane/convert/simd.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace interlane::cli {
namespace {

constexpr std::size_t default_cpu_bytes = 256'000'000;
constexpr std::size_t default_transfer_bytes = std::size_t{512} << 20;
constexpr std::size_t default_gpu_bytes = std::size_t{1} << 30;

bench::subject subject_named(const std::string& text) {
  std::vector<std::string> names;
  for (bench::subject& each : bench::suite_subjects()) {
    if (each.name == text) return each;
    names.push_back(each.name);
  }
  if (text.find(':') == std::string::npos) {
    throw usage_error(fmt::format("--record takes text like 'x:f32 y:f32', or one of {}",
                                  fmt::join(names, ", ")));
  }
  return {text, text};
}

std::string shortened(const std::string& name) {
  constexpr std::size_t longest = 24;
  return name.size() <= longest ? name : name.substr(0, longest - 3) + "...";
}

/// Each table's record, and its count as far as `bytes` hold it.
std::vector<bench::subject> subjects_in_file(const bench_arguments& arguments, std::size_t bytes,
                                             std::vector<std::string>& notes) {
  if (arguments.records.size() > 1) throw usage_error("a FILE takes at most one --record");
  const file_contents file =
      open_input(arguments.path, arguments.records.empty() ? "" : arguments.records[0],
                 arguments.format)
          .contents();
  if (file.obstacle) throw file_error(*file.obstacle);
  notes = file.notes;
  std::vector<bench::subject> subjects;
  for (const table_info& table : file.tables) {
    if (!table.record || table.count == 0) continue;
    const bool own_count = arguments.size == 0 && table.count <= bytes / table.record->size();
    subjects.push_back(
        {table.name.empty() ? "records" : table.name, *table.record, own_count ? table.count : 0});
  }
  if (subjects.empty()) throw error(file.path + ": no table has records with fixed-size fields");
  return subjects;
}

bench::settings settings_for(const bench_arguments& arguments, std::vector<std::string>& notes) {
  const bool on_cpu = arguments.device == "cpu" && !arguments.transfer;
  bench::settings asked;
  std::optional<bench::conversion> named;
  asked.bytes = arguments.size != 0  ? arguments.size
                : arguments.transfer ? default_transfer_bytes
                : on_cpu             ? default_cpu_bytes
                                     : default_gpu_bytes;
  asked.count = arguments.count;
  asked.threads = arguments.threads.value_or(on_cpu ? 1 : 0);
  as_usage([&] {
    if (!arguments.simd.empty()) use_simd_target(arguments.simd);
    if (!arguments.from.empty()) named = {arguments.from, arguments.to};
    if (!arguments.path.empty()) return;
    for (const std::string& text : arguments.records) asked.subjects.push_back(subject_named(text));
  });
  if (!arguments.path.empty()) asked.subjects = subjects_in_file(arguments, asked.bytes, notes);
  if (arguments.seed) asked.subjects = bench::generated_subjects(*arguments.seed);
  if (asked.subjects.empty()) asked.subjects = bench::suite_subjects();
  for (bench::subject& each : asked.subjects) {
    each.conversions = named ? std::vector{*named} : bench::usual_conversions(each.record);
    if (arguments.transfer)
      each.conversions.erase(each.conversions.begin() + 1, each.conversions.end());
  }
  return asked;
}

/// A contender's speed as a fraction of the plain copy's.
std::optional<double> fraction_of_copy(const bench::cell& cell, std::size_t contender) {
  const auto& copy = cell.seconds[0];
  const auto& own = cell.seconds[contender];
  return copy && own ? std::optional(*copy / *own) : std::nullopt;
}

struct summary {
  std::optional<double> geometric_mean;
  std::optional<double> worst;
};

summary summarise(const std::vector<bench::cell>& cells, std::size_t contender) {
  summary result;
  double logarithms = 0;
  double entries = 0;
  for (const bench::cell& cell : cells) {
    const auto fraction = fraction_of_copy(cell, contender);
    if (!fraction) continue;
    logarithms += std::log(*fraction);
    result.geometric_mean = std::exp(logarithms / ++entries);
    result.worst = std::min(*fraction, result.worst.value_or(*fraction));
  }
  return result;
}

/// An object with a number, or null, for each contender from `first` on.
template <class Number>
json json_by_contender(const bench::benchmark& timed, std::size_t first, Number number) {
  json numbers = json::object();
  for (std::size_t i = first; i < timed.contenders.size(); ++i) {
    const std::optional<double> value = number(i);
    numbers[timed.contenders[i]] = value ? json(rounded(*value)) : json();
  }
  return numbers;
}

json json_timings(const bench::benchmark& timed, const std::vector<bench::cell>& cells,
                  const std::vector<std::string>& notes) {
  json entries = json::array();
  for (const bench::cell& cell : cells) {
    const auto seconds = [&](std::size_t i) { return cell.seconds[i]; };
    const auto fraction = [&](std::size_t i) { return fraction_of_copy(cell, i); };
    entries.push_back({{"record", cell.subject},
                       {"from", cell.from},
                       {"to", cell.to},
                       {"count", cell.count},
                       {"bytes", cell.bytes},
                       {"seconds", json_by_contender(timed, 0, seconds)},
                       {"fraction", json_by_contender(timed, 1, fraction)}});
  }
  const auto mean = [&](std::size_t i) { return summarise(cells, i).geometric_mean; };
  const auto worst = [&](std::size_t i) { return summarise(cells, i).worst; };
  return {{"hardware", timed.hardware},
          {"baseline", timed.contenders[0]},
          {"cells", entries},
          {"geometric_mean", json_by_contender(timed, 1, mean)},
          {"worst", json_by_contender(timed, 1, worst)},
          {"notes", notes}};
}

void print_table(const bench::benchmark& timed, const std::vector<bench::cell>& cells) {
  constexpr std::size_t text_columns = 3;
  std::vector<std::vector<std::string>> rows;
  const auto add_row = [&](std::vector<std::string> row, const auto& fraction) {
    for (std::size_t i = 1; i < timed.contenders.size(); ++i) {
      const std::optional<double> value = fraction(i);
      row.push_back(value ? fmt::format("{:.2f}", *value) : "-");
    }
    rows.push_back(std::move(row));
  };
  rows.push_back({"record", "from", "to", "size", timed.contenders[0]});
  rows[0].insert(rows[0].end(), timed.contenders.begin() + 1, timed.contenders.end());
  for (const bench::cell& cell : cells) {
    const double speed = static_cast<double>(cell.bytes) / cell.seconds[0].value_or(NAN);
    add_row({printable(shortened(cell.subject)), printable(cell.from), printable(cell.to),
             readable_size(cell.bytes), fmt::format("{:.1f} GB/s", speed / 1e9)},
            [&](std::size_t i) { return fraction_of_copy(cell, i); });
  }
  add_row({"geometric mean", "", "", "", ""},
          [&](std::size_t i) { return summarise(cells, i).geometric_mean; });
  add_row({"worst", "", "", "", ""}, [&](std::size_t i) { return summarise(cells, i).worst; });

  std::vector<std::size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  fmt::print("{}\nSpeeds are fractions of the {} of the same bytes.\n\n", timed.hardware,
             timed.contenders[0]);
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const char* gap = i + 1 < row.size() ? "  " : "\n";
      i < text_columns ? fmt::print("{:<{}}{}", row[i], widths[i], gap)
                       : fmt::print("{:>{}}{}", row[i], widths[i], gap);
    }
  }
}

}  // namespace

void run_bench(const bench_arguments& arguments) {
  std::vector<std::string> notes;
  const bench::settings asked = settings_for(arguments, notes);
  print_notes(notes);
  const bench::benchmark timed = arguments.transfer           ? bench::across_the_bus(asked)
                                 : arguments.device == "cuda" ? bench::on_gpu(asked)
                                                              : bench::on_cpu(asked);
  std::vector<bench::cell> cells;
  {
    std::size_t total = 0;
    for (const bench::subject& each : asked.subjects)
      total += each.conversions.size() * (arguments.transfer ? 2 : 1);
    progress_bar bar(true);
    bar.show(0);
    timed.run([&](const bench::cell& cell) {
      cells.push_back(cell);
      bar.show(static_cast<double>(cells.size()) / static_cast<double>(total));
    });
  }
  arguments.json ? print_json(json_timings(timed, cells, notes)) : print_table(timed, cells);
}

}  // namespace interlane::cli
