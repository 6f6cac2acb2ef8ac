#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "../commands.hpp"
#include "../json.hpp"
#include "interlane/advise/explain.hpp"
#include "interlane/io/writer.hpp"
#include "subject.hpp"

namespace interlane::cli {
namespace {

/// For the page's advice: enough that most records do not fit in a cache.
constexpr std::size_t count_on_page = 10'000'000;

bool wants_colour(const std::string& when) {
  if (when == "always" || when == "never") return when == "always";
  if (when != "auto") throw usage_error("--color must be auto, always or never");
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  return isatty(STDOUT_FILENO) == 1 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

/// `asked` opens the JSON.
void print_warp(const warp_picture& picture, json asked, bool as_json, bool coloured) {
  if (!as_json) return fmt::print("{}", picture.text(coloured));
  const warp_cost& cost = picture.cost();
  asked.update({{"requests", cost.requests},
                {"global_sectors", cost.global_sectors},
                {"distinct_sectors", cost.distinct_sectors},
                {"used_bytes", cost.used_bytes},
                {"used_share", rounded(cost.used_share())},
                {"shared_passes", cost.shared_passes},
                {"shared_conflicts", cost.shared_conflicts}});
  print_json(asked);
}

/// A plain name as it is, and any other entry as its text.
json json_of_fields(const selection& fields) {
  json entries = json::array();
  for (const selection_entry& entry : fields.entries()) {
    const bool is_plain = entry.names.empty() && !entry.stacks;
    entries.push_back(is_plain ? entry.sources[0] : selection(std::vector{entry}).text());
  }
  return entries;
}

void explain_load(const explain_arguments& arguments, bool coloured) {
  const subject_arguments& given = arguments.subject;
  if (given.names_a_record() || !given.layout.empty() || !arguments.fields.empty()) {
    throw usage_error(
        "--size describes a load by itself, so it takes no record, --layout or --field");
  }
  strided_load load{.size = whole_number("--size", arguments.size)};
  load.stride = arguments.stride.empty() ? load.size : whole_number("--stride", arguments.stride);
  load.offset = arguments.offset.empty() ? 0 : whole_number("--offset", arguments.offset);
  const warp_picture picture = as_usage([&] { return warp_picture(load); });
  if (!given.html.empty()) write_file(given.html, picture.html());
  print_warp(picture, {{"size", load.size}, {"stride", load.stride}, {"offset", load.offset}},
             given.json, coloured);
}

void explain_record(const explain_arguments& arguments, const gpu_model& gpu, bool coloured) {
  const subject_arguments& given = arguments.subject;
  const advice_subject subject = read_subject(given);
  kernel_pattern kernel;
  kernel.read = arguments.fields;
  // A field that is called `all` hides the keyword.
  if (kernel.read.empty()) kernel.read = subject.record.find_field("all") ? "*" : "all";
  const warp_picture picture =
      subject.checked([&] { return warp_picture(subject.record, subject.current, kernel.read); });
  if (!given.html.empty()) {
    const advice ranked = subject.advice_for(subject.count.value_or(count_on_page), {kernel}, gpu);
    write_file(given.html, ranked.html());
  }
  print_warp(picture,
             {{"record", subject.record.text()},
              {"layout", subject.current.text()},
              {"fields", json_of_fields(kernel.read)},
              {"notes", subject.file_notes}},
             given.json, coloured);
}

}  // namespace

void run_explain(const explain_arguments& arguments) {
  const subject_arguments& given = arguments.subject;
  const bool coloured = wants_colour(arguments.colour);
  check_page_path(given.html);
  // The counts are the same on every GPU, so a saved calibration matters only to the page.
  const gpu_model gpu =
      given.gpu.empty() && given.html.empty() ? gpu_model::h100() : chosen_gpu(given.gpu);
  if (!arguments.size.empty()) return explain_load(arguments, coloured);
  if (!given.names_a_record())
    throw usage_error(
        "give --size, or a record by --record, by --header and --type, or as a data file");
  explain_record(arguments, gpu, coloured);
}

}  // namespace interlane::cli
