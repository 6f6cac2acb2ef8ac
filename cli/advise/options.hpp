#pragma once

// The options of explain, advise and profile. They are inline so that only main.cpp parses CLI11.

#include <algorithm>
#include <memory>

#include "../options.hpp"
#include "commands.hpp"

namespace interlane::cli {

inline constexpr const char* explain_footer = R"(
Lane l loads the fields of record l. The counts are sums over the warp's load instructions, as
Nsight Compute has them. No GPU is needed.

Examples:
  interlane explain --record 'pos:{x:f32 y:f32 z:f32} mass:f32' --layout aos --field pos.x
  interlane explain scan.ply --field x,y,z --html scan.html
  interlane explain --header particle.hpp --type sim::Particle --field mass
  interlane explain --size 4 --stride 12 --offset 4)";

inline constexpr const char* advise_footer = R"(
A kernel has one thread a record, and these settings:
  read=A,B  write=A,B  fields, parts of them like pos.x and f[2], patterns like f_*, or all
  order=ORDER          which records a warp's threads take: linear (the default), random, strided:K
                       for every Kth, uniform for one and the same, or clustered for nearby ones
  visits=N             how many records a thread reads, in that order; it then writes only its own
  weight=N             how often it is called in one round of all the kernels; by default 1

Only --measure and --calibrate need a GPU.

Examples:
  interlane advise --record 'f:f64[6]' --count 1e7 --kernel 'write=all'
  interlane advise scan.ply --kernel 'read=x,y,z order=random' --measure
  interlane advise --header particle.hpp --type sim::Particle --count 1e7 --html advice.html \
      --kernel 'read=pos,vel write=pos weight=10' --kernel 'read=pos,mass order=random'
  interlane advise --trace run.trace.json
  interlane advise --calibrate)";

inline constexpr const char* profile_footer = R"(
The program runs twice: to time its kernels, and to sample their accesses. Both runs get the same
input, and whatever else the program does, such as writing files, happens twice. You see the output
of the first run, on standard error with --json, and get its exit status. Ctrl-C ends a long run
early, and you still get advice.

The program needs no change. Built with -g its fields have names, and with -lineinfo source lines.
This needs an NVIDIA GPU, and NVIDIA's Sanitizer and CUPTI libraries, from a CUDA toolkit or from
pip install nvidia-cuda-sanitizer-api nvidia-cuda-cupti.

Examples:
  interlane profile -- ./simulate --steps 100
  interlane profile --save run.trace.json --html run.html -- ./simulate
  interlane profile --header particle.hpp --type sim::Particle -- ./simulate)";

/// Returns --header.
inline CLI::Option* add_header_options(CLI::App& command, subject_arguments& subject) {
  CLI::Option* header = add_text_option(command, "--header", subject.header, "FILE",
                                        "Take the record from this C++ or CUDA file");
  header->needs(
      add_text_option(command, "--type", subject.type, "NAME", "The struct's name in C++"));
  add_text_option(command, "-I", subject.include_folders, "DIR", "Look here for what it includes")
      ->needs(header);
  add_text_option(command, "-D", subject.macros, "NAME[=VALUE]", "Define a macro for it")
      ->needs(header);
  command.add_flag("--host", subject.host_only, "Read it as a host compiler does, not as nvcc")
      ->needs(header)
      ->option_text(" ");
  return header;
}

inline void add_report_options(CLI::App& command, subject_arguments& subject) {
  add_text_option(command, "--gpu", subject.gpu, "h100|FILE",
                  "The GPU to predict for; by default the calibrated one, or else h100");
  add_text_option(command, "--html", subject.html, "FILE", "Also write a page with pictures");
  add_json_flag(command, subject.json);
}

inline void add_subject_options(CLI::App& command, subject_arguments& subject,
                                const char* layout_help) {
  CLI::Option* file = add_text_option(command, "FILE", subject.path, " ",
                                      "Take the record, count and layout from this data file");
  add_text_option(command, "--table", subject.table, "NAME", "Of FILE; by default the largest")
      ->needs(file);
  add_format_option(command, subject.format)->needs(file);
  CLI::Option* record = add_text_option(command, "--record", subject.record, "TEXT",
                                        "The record, like 'id:u32 pos:f32[3]'");
  add_header_options(command, subject)->excludes(record)->excludes(file);
  add_text_option(command, "--layout", subject.layout, "LAYOUT", layout_help);
  add_text_option(command, "--count", subject.count, "N",
                  "The number of records, like 250000 or 1e7");
  add_report_options(command, subject);
}

inline void add_explain(CLI::App& app) {
  const auto arguments = std::make_shared<explain_arguments>();
  CLI::App& command = *app.add_subcommand("explain", "Show what one warp does to memory");
  add_subject_options(command, arguments->subject, "By default aos, or that of FILE");
  add_fields_option(command, "--field,--fields", arguments->fields,
                    "What each lane loads; by default all");
  CLI::Option* size = add_text_option(command, "--size", arguments->size, "BYTES",
                                      "Instead of a record: each lane loads this much,");
  add_text_option(command, "--stride", arguments->stride, "BYTES",
                  "this far from its neighbour; by default the size,")
      ->needs(size);
  add_text_option(command, "--offset", arguments->offset, "BYTES", "and lane 0 here; by default 0")
      ->needs(size);
  add_text_option(command, "--color", arguments->colour, "WHEN", "auto, always or never")
      ->transform(lower_case);
  command.footer(explain_footer)->callback([=] { run_explain(*arguments); });
}

inline void add_advise(CLI::App& app) {
  const auto arguments = std::make_shared<advise_arguments>();
  CLI::App& command =
      *app.add_subcommand("advise", "Predict which layout is fastest for some GPU kernels");
  add_text_option(command, "--kernel", arguments->kernels, "TEXT",
                  "What a kernel does; may be repeated");
  add_subject_options(command, arguments->subject,
                      "The layout in use now; by default aos, or that of FILE");
  command.add_flag("--measure", arguments->measure, "Also run the kernels on this machine's GPU");
  CLI::Option* calibrate =
      command.add_flag("--calibrate", arguments->calibrate,
                       "Measure this machine's GPU, and predict for it from now on");
  calibrate->excludes("--gpu")->option_text(" ");
  add_text_option(command, "--save", arguments->save, "FILE",
                  "Put the calibration here instead, for --gpu")
      ->needs(calibrate);
  CLI::Option* trace =
      add_text_option(command, "--trace", arguments->trace, "FILE",
                      "Take the records and kernels from what profile --save wrote");
  for (const char* other :
       {"FILE", "--record", "--kernel", "--layout", "--count", "--measure", "--calibrate"})
    trace->excludes(other);
  command.footer(advise_footer)->callback([=] { run_advise(*arguments); });
}

/// The words after `--` are the program's, and must reach it as they are. So CLI11 never sees them.
struct profiled_program {
  /// Shortens `argc` to our own words.
  profiled_program(int& argc, char** argv) {
    if (argc < 2 || std::string_view(argv[1]) != "profile") return;
    char** dashes = std::find(argv, argv + argc, std::string_view("--"));
    if (dashes != argv + argc) command.assign(dashes + 1, argv + argc);
    argc = static_cast<int>(dashes - argv);
  }

  std::vector<std::string> command;
  int exit_status = 0;
};

inline void add_profile(CLI::App& app, profiled_program& program) {
  const auto arguments = std::make_shared<profile_arguments>();
  CLI::App& command = *app.add_subcommand(
      "profile", "Run a CUDA program twice, and say which layouts it should use");
  arguments->command = program.command;
  command.add_option("PROGRAM", arguments->misplaced, "After --, the program and its arguments")
      ->option_text(" ");
  add_header_options(command, arguments->subject);
  add_text_option(command, "--save", arguments->save, "FILE",
                  "Keep the trace, for advise --trace on any machine");
  add_report_options(command, arguments->subject);
  command.positionals_at_end()->footer(profile_footer)->callback([=, &program] {
    program.exit_status = run_profile(*arguments);
  });
}

inline void add_advice_commands(CLI::App& app, profiled_program& program) {
  add_explain(app);
  add_advise(app);
  add_profile(app, program);
}

}  // namespace interlane::cli
