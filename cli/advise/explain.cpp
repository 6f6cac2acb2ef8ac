#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "../commands.hpp"
#include "../describe.hpp"
#include "../terminal.hpp"
#include "advise/names.hpp"
#include "advise/page.hpp"
#include "base/names.hpp"
#include "io/text.hpp"
#include "subject.hpp"
#include "warp_map.hpp"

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

/// `heading` is for text, and `members` opens the JSON.
void print_warp(const detail::warp_picture& picture, const std::string& heading, json members,
                bool as_json, bool coloured) {
  using detail::count_of;
  const warp_cost& cost = picture.cost;
  if (as_json) {
    members.update({{"requests", cost.requests},
                    {"global_sectors", cost.global_sectors},
                    {"distinct_sectors", cost.distinct_sectors},
                    {"used_bytes", cost.used_bytes},
                    {"used_share", rounded(picture.percent_used() / 100)},
                    {"shared_passes", cost.shared_passes},
                    {"shared_conflicts", cost.shared_conflicts}});
    return print_json(members);
  }
  fmt::print("{}, in {}.\n\n", printable(heading), count_of(cost.requests, "request"));
  fmt::print("global memory  {} of 32 bytes, {:.3g}% used{}\n",
             count_of(cost.global_sectors, "sector"), picture.percent_used(),
             cost.distinct_sectors == cost.global_sectors
                 ? ""
                 : fmt::format("; without repeats {}, {:.3g}% used", cost.distinct_sectors,
                               picture.percent_of_distinct_used()));
  fmt::print("shared memory  {} pass{}, {}\n\n{}", cost.shared_passes,
             cost.shared_passes == 1 ? "" : "es",
             cost.shared_conflicts == 0
                 ? "no conflict"
                 : fmt::format("{} of them for bank conflicts", cost.shared_conflicts),
             warp_map(picture, coloured));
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
  const detail::warp_picture picture = as_usage([&] { return detail::picture_of(load); });
  if (!given.html.empty()) write_page(given.html, detail::load_page(load));
  print_warp(picture,
             fmt::format("Each lane loads {} at {} + lane * {}",
                         detail::count_of(load.size, "byte"), load.offset, load.stride),
             {{"size", load.size}, {"stride", load.stride}, {"offset", load.offset}}, given.json,
             coloured);
}

void explain_record(const explain_arguments& arguments, const gpu_model& gpu, bool coloured) {
  using namespace detail;
  const subject_arguments& given = arguments.subject;
  kernel_pattern kernel;
  kernel.read = arguments.fields;
  const advice_subject subject = read_subject(given);
  const schema& record = subject.record;
  if (kernel.read.empty()) {
    // A field that is called `all` hides the keyword.
    kernel.read = names_of(record.fields());
    if (std::ranges::count(kernel.read, "all") == 0) kernel.read = {"all"};
  }
  const warp_picture picture = subject.checked([&] {
    return picture_of(*arrange(record, subject.current), leaves_named(record, kernel.read),
                      kernel.order);
  });
  if (!given.html.empty()) {
    const std::size_t count = subject.count.value_or(count_on_page);
    const advise_options options{gpu, subject.current, subject.type_name};
    const advice ranked = subject.advice_for(count, {kernel}, options);
    write_page(given.html, advice_page(record, count, {kernel}, options, ranked));
  }
  print_warp(picture,
             fmt::format("Each lane loads {} of its own {}-byte record under {}",
                         join(kernel.read, ", "), record.size(), subject.current.text()),
             {{"record", record.text()},
              {"layout", subject.current.text()},
              {"fields", kernel.read},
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
