// `profile`, and `advise --trace`.

#include <fmt/core.h>

#include "../commands.hpp"
#include "../json.hpp"
#include "../terminal.hpp"
#include "interlane/io/text.hpp"
#include "interlane/io/writer.hpp"
#include "interlane/profile/program_advice.hpp"
#include "subject.hpp"

namespace interlane::cli {
namespace {

trace_options options_for_trace(const subject_arguments& arguments) {
  check_page_path(arguments.html);
  trace_options options{chosen_gpu(arguments.gpu)};
  if (arguments.header.empty()) {
    if (!arguments.type.empty()) throw usage_error("--type needs --header here");
    return options;
  }
  as_usage(
      [&] { cpp_type("x:u8", "aos", arguments.type); });  // Refuses a name that no type can have.
  options.structs.push_back(
      {arguments.type,
       record_from_header(arguments.header, arguments.type,
                          {arguments.include_folders, arguments.macros, arguments.host_only})});
  return options;
}

void report_on_trace(const trace& traced, const trace_options& options,
                     const subject_arguments& arguments) {
  const program_advice given = advise(traced, options);
  if (!arguments.html.empty()) write_file(arguments.html, given.html());
  if (arguments.json) return print_json(json::parse(given.json()));
  fmt::print("{}", given.text());
}

/// A mistake in a path should not cost two runs of the program.
void check_folder_of(const char* option, const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored))
    throw file_error(fmt::format("{} is {}, which is a folder", option, in_quotes(path.string())));
  if (path.has_parent_path() && !std::filesystem::is_directory(path.parent_path(), ignored))
    throw file_error(
        fmt::format("{} is {}, but there is no such folder", option, in_quotes(path.string())));
}

}  // namespace

void advise_from_trace(const std::string& path, const subject_arguments& arguments) {
  const trace_options options = options_for_trace(arguments);
  report_on_trace(trace::load(path), options, arguments);
}

int run_profile(const profile_arguments& arguments) {
  if (arguments.command.empty() || !arguments.misplaced.empty())
    throw usage_error(
        "name the program after --, as in interlane profile -- ./simulate --steps 100");
  // It may be the program, named by mistake.
  if (!arguments.save.empty() && !lower_case(arguments.save).ends_with(".json"))
    throw usage_error(fmt::format("--save is {}; it must end in .json, like run.trace.json",
                                  in_quotes(arguments.save)));
  const trace_options options = options_for_trace(arguments.subject);
  check_folder_of("--save", arguments.save);
  check_folder_of("--html", arguments.subject.html);

  const auto [traced, exit_status] = trace_program(
      arguments.command,
      {.output_to_stderr = arguments.subject.json, .on_second_run = [](std::string_view news) {
         fmt::print(stderr, "interlane: {}\n", news);
       }});
  if (!arguments.save.empty()) traced.save(arguments.save);
  report_on_trace(traced, options, arguments.subject);
  return exit_status;
}

}  // namespace interlane::cli
