#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <map>
#include <memory>
#include <new>
#include <string_view>
#include <type_traits>

#include "advise/options.hpp"
#include "commands.hpp"
#include "interlane/profile/trace.hpp"
#include "interlane/ragged/dynamic_packed.hpp"
#include "json.hpp"
#include "options.hpp"
#include "terminal.hpp"

namespace interlane::cli {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;

constexpr const char* general_footer = R"(
A file's ending chooses its format: {}, or .bin and
.raw for raw bytes. Under any other name the content does, and --format overrules both.
The exit status is 0 on success, 1 on failure and 2 on wrong usage.

Examples:
  interlane info scan.ply
  interlane convert scan.ply scan.safetensors --layout soa
  interlane pack train.libsvm train.safetensors
  interlane advise scan.ply --kernel 'read=x,y,z'
  interlane profile -- ./my_cuda_program
  interlane bench scan.ply
  interlane convert --help)";

constexpr const char* info_footer = R"(
With --fields, --dtype or --matrix it shows what convert would make of the file.

Examples:
  interlane info scan.ply
  interlane info scan.ply --fields 'xyz=(x,y,z)' --dtype f16
  interlane info points.bin --record 'packed x:f32 y:f32 z:f32 rgb:u8[3]' --json)";

constexpr const char* convert_footer = R"(
Layouts (only .safetensors holds one other than aos):
  aos               one whole record after another
  soa               an array for each leaf: pos.x, pos.y, rgb[0], ...
  columns           an array for each top-level field: pos is n x 3
  aosoa:K           tiles of K records, soa inside each; aosoa alone is aosoa:32
  groups:x,y/z[@K]  the listed fields together and the rest in a last group, in tiles of K

Fields are separated by commas, and each is [NEW=]OLD[:[TYPE][(OPTIONS)]]:
  xyz=(x,y,z), rest=f_rest_*                 one array of several
  (x,y,z)=xyz, f_*=rest                      a field for each element
  id:u16, level:u8(overflow=clamp)           another type, rounded to nearest
  xyz=(X,Y,Z):f64(scale=0.01 offset=(5,7,0)) x * scale + offset
  kind=flags:u8(bits=(6,5))                  5 bits from bit 6
  rest=f_rest_*:(shape=(3,15) axes=(1,0))    read as 3 x 15, and transposed
  time=t:(missing=0)                         0 if the file has no such field
If IN has what the fields make, and not what they take, they are applied backwards. The option
stored=i32 then names the type to write.

Files larger than memory are fine. OUT appears whole or not at all. It may be IN, unless that would
lose a table.

Examples:
  interlane convert scan.ply scan.safetensors --layout soa
  interlane convert scan.safetensors again.ply
  interlane convert mesh.ply points.npy --fields x,y,z
  interlane convert scan.ply sample.ply --rows :1000
  interlane convert monday.npy both.npy --append tuesday.npy
  interlane convert splats.ply splats.safetensors --fields 'xyz=(x,y,z), rest=f_rest_*'
  interlane convert scan.ply half.safetensors --dtype f16
  interlane convert scan.ply features.npy --matrix
  interlane convert text.ply binary.ply --ply-encoding binary_little_endian
  interlane convert dump.bin dump.npy --record 'id:u32 pos:{x:f32 y:f32} m:f64[3][3]')";

constexpr const char* pack_footer = R"(
Each table that has lists is cut into tiles, in which word w of lane l is at byte 4 * (w * lanes + l),
so that each GPU thread reads its own shared-memory bank. Other tables are kept as they are.

Examples:
  interlane pack train.libsvm train.safetensors --dtype f32
  interlane pack graph.mtx graph.safetensors --lanes 64 --sort-window all
  interlane pack graph.mtx for_cusparse.safetensors --sliced-ell
  interlane pack mesh.ply mesh.safetensors --sort-window 1)";

constexpr const char* unpack_footer = R"(
The records come back in their original order.

Examples:
  interlane unpack train.safetensors train.libsvm
  interlane unpack graph.safetensors graph.mtx --symmetry symmetric
  interlane unpack mesh.safetensors mesh.ply)";

constexpr const char* bench_footer = R"(
Without FILE, --record or --seed it runs the suite: abc, xyzrgb, particle, mixed, lidar, pair6,
wide16 and splat, between aos, soa and aosoa:32. The data is random, and every result is checked.

Examples:
  interlane bench
  interlane bench scan.ply --device cuda
  interlane bench --size 128kB --simd avx2
  interlane bench --record 'id:u64 pos:f32[3]' --from aos --to aosoa:8
  interlane bench --transfer --threads 8)";

/// Turns a size like 1.5MB or 1GiB into bytes.
std::string size_in_bytes(std::string text) {
  const std::map<std::string, double> units = {{"b", 1},       {"kb", 1e3},     {"mb", 1e6},
                                               {"gb", 1e9},    {"kib", 0x1p10}, {"mib", 0x1p20},
                                               {"gib", 0x1p30}};
  if (text.find(',') != std::string::npos) {
    throw CLI::ValidationError("give a size like 1.5MB, with no comma and a point before decimals");
  }
  const std::string fault = CLI::AsNumberWithUnit(units)(text);
  if (!fault.empty()) throw CLI::ValidationError(fault);
  return fmt::format("{:.0f}", std::stod(text));
}

void add_record_option(CLI::App& command, std::string& record) {
  add_text_option(command, "--record", record, "TEXT",
                  "Read the input as raw bytes, holding records like this");
}

/// `matrix` says whether the command has that option.
void add_selection_options(CLI::App& command, selection_arguments& chosen,
                           std::vector<std::string>& tables, bool matrix = true) {
  add_fields_option(command, "--fields", chosen.fields,
                    "Keep only these fields and lists, like 'id, xyz=(x,y,z):f16, rest=f_rest_*'");
  add_names_option(command, "--table,--tables", tables, "Keep only these tables");
  add_text_option(command, "--dtype", chosen.dtype, "TYPE",
                  "Like f16, for all floats, or like i32, for all integers, that have no type in "
                  "--fields")
      ->transform(lower_case);
  command
      .add_option("--overflow", chosen.overflow,
                  "For a value that its new integer type cannot hold; by default error")
      ->transform(lower_case)
      ->check(CLI::IsMember({"error", "clamp"}))
      ->option_text("error|clamp");
  if (!matrix) return;
  command.add_flag("--matrix", chosen.matrix,
                   "Make one n x F array of all the numbers, in --dtype or else f32");
}

void add_info(CLI::App& app) {
  const auto arguments = std::make_shared<info_arguments>();
  CLI::App& command =
      *app.add_subcommand("info", "Show a file's tables, fields, counts and layout");
  command.add_option("FILE", arguments->path, "The file to describe")->required()->option_text(" ");
  add_record_option(command, arguments->record);
  add_format_option(command, arguments->format);
  add_selection_options(command, arguments->chosen, arguments->tables);
  add_json_flag(command, arguments->json);
  command.footer(info_footer)->callback([=] { run_info(*arguments); });
}

template <class Arguments>
void add_files(CLI::App& command, Arguments& arguments) {
  command.add_option("IN", arguments.input, "The file to read")->required()->option_text(" ");
  command.add_option("OUT", arguments.output, "The file to write")->required()->option_text(" ");
  add_format_option(command, arguments.format);
  add_format_option(command, arguments.output_format, "--output-format", "The same for OUT");
  add_selection_options(command, arguments.chosen, arguments.tables,
                        /*matrix=*/!std::is_same_v<Arguments, pack_arguments>);
  add_threads_option(command, arguments.threads);
  command.add_flag("-q,--quiet", arguments.quiet, "Show no progress bar and no summary");
  add_json_flag(command, arguments.json);
}

void add_output_options(CLI::App& command, convert_arguments& arguments) {
  add_text_option(command, "--layout", arguments.layout, "LAYOUT",
                  "For .safetensors; by default columns, or that of a .safetensors input");
  add_choice_option(command, "--ply-encoding", arguments.ply_encoding, ply_encodings,
                    "ascii, binary_little_endian or binary_big_endian; by default as it was");
  add_choice_option(command, "--symmetry", arguments.symmetry, matrix_symmetries,
                    "For .mtx: symmetric, skew-symmetric or hermitian; by default general");
  command
      .add_option("--index-base", arguments.index_base,
                  "For LIBSVM: 1 adds one to each index; by default they stay as they are")
      ->check(CLI::IsMember({"0", "1"}))
      ->option_text("0|1");
}

void add_convert(CLI::App& app) {
  const auto arguments = std::make_shared<convert_arguments>();
  CLI::App& command = *app.add_subcommand("convert", "Write a file in another layout or format");
  add_output_options(command, *arguments);
  add_record_option(command, arguments->record);
  add_text_option(command, "--append", arguments->appended, "FILE",
                  "Its records follow those of IN; it may be repeated");
  add_text_option(command, "--rows", arguments->rows, "A:B",
                  "Only the records from A up to B, as in Python: :1000, 5e6: or -10:");
  add_device_option(command, arguments->device, "Where the layout is changed; by default cpu");
  add_files(command, *arguments);
  command.footer(convert_footer)->callback([=] { run_convert(*arguments); });
}

std::string window_in_records(const std::string& text) {
  const std::size_t window =
      lower_case(text) == "all" ? sort_all : interlane::whole_number(text).value_or(0);
  if (window == 0) throw CLI::ValidationError("give a number of records from 1 up, or all");
  return std::to_string(window);
}

void add_pack(CLI::App& app) {
  const auto arguments = std::make_shared<pack_arguments>();
  CLI::App& command =
      *app.add_subcommand("pack", "Interleave variable-length records across lanes");
  command
      .add_option("--lanes", arguments->lanes, "32 or 64 for GPUs, 8 or 16 for CPUs; by default 32")
      ->transform(in_digits)
      ->check(CLI::IsMember({8, 16, 32, 64}))
      ->option_text("N");
  command
      .add_option("--sort-window", arguments->sort_window,
                  "Sort this many records at a time by length; 1 keeps the order. By default the "
                  "fewest that keep the padding low")
      ->transform(window_in_records)
      ->option_text("N|all");
  command.add_flag("--sliced-ell", arguments->sliced_ell,
                   "Write the arrays of cuSPARSE's sliced ELL instead");
  add_device_option(command, arguments->device, "Where the records are packed; by default cpu");
  add_files(command, *arguments);
  command.footer(pack_footer)->callback([=] { run_pack(*arguments); });
}

/// Every source unpacks as it is read, so this is convert with fewer options.
void add_unpack(CLI::App& app) {
  const auto arguments = std::make_shared<convert_arguments>();
  CLI::App& command = *app.add_subcommand("unpack", "Write packed records back to back again");
  add_output_options(command, *arguments);
  add_files(command, *arguments);
  command.footer(unpack_footer)->callback([=] { run_convert(*arguments); });
}

void add_bench(CLI::App& app) {
  const auto arguments = std::make_shared<bench_arguments>();
  CLI::App& command = *app.add_subcommand("bench", "Time conversions beside a plain copy");
  CLI::Option* file = add_text_option(command, "FILE", arguments->path, " ",
                                      "Time the records and counts of this file's tables");
  add_format_option(command, arguments->format)->needs(file);
  CLI::Option* record =
      add_text_option(command, "--record", arguments->records, "TEXT",
                      "Time this record, or this one of the suite; may be repeated");
  command.add_option("--seed", arguments->seed, "Time twelve records that this number generates")
      ->transform(in_digits)
      ->excludes(file, record)
      ->option_text("N");
  CLI::Option* from =
      add_text_option(command, "--from", arguments->from, "LAYOUT", "Time just this conversion");
  CLI::Option* to = add_text_option(command, "--to", arguments->to, "LAYOUT", "Goes with --from");
  from->needs(to);
  to->needs(from);
  CLI::Option* device =
      add_device_option(command, arguments->device, "Where the records lie; by default cpu");
  command
      .add_flag("--transfer", arguments->transfer,
                "Convert from ordinary host memory to the GPU, and back")
      ->excludes(device);
  const CLI::Range sensible(std::size_t{1}, std::size_t{1} << 48);
  CLI::Option* size =
      command
          .add_option("--size", arguments->size,
                      "Of the data; by default 256MB, 1GiB on the GPU and 512MiB for --transfer")
          ->transform(size_in_bytes)
          ->check(sensible)
          ->option_text("BYTES");
  command.add_option("--count", arguments->count, "The number of records, instead of --size")
      ->transform(in_digits)
      ->check(sensible)
      ->excludes(size)
      ->option_text("N");
  add_threads_option(
      command, arguments->threads,
      "The most CPU threads, or 0 for every core; by default 1, and 0 for --transfer");
  add_text_option(command, "--simd", arguments->simd, "NAME",
                  "avx512, avx2, ssse3, neon or scalar; by default the widest there is")
      ->transform(lower_case);
  add_json_flag(command, arguments->json);
  command.footer(bench_footer)->callback([=] { run_bench(*arguments); });
}

std::string list_endings() {
  std::vector<std::string> parts;
  for (const file_format format : file_formats()) {
    if (format != file_format::raw)
      parts.push_back(fmt::format("{}", fmt::join(file_endings(format), " or ")));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

void run_command(int argc, char** argv, profiled_program& program) {
  CLI::App app("Convert files of records between layouts and formats.", "interlane");
  app.set_version_flag("--version", "interlane " INTERLANE_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  add_info(app);
  add_convert(app);
  add_pack(app);
  add_unpack(app);
  add_advice_commands(app, program);
  add_bench(app);
  app.footer(fmt::format(general_footer, list_endings()));
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return;
  } catch (const CLI::ParseError& fault) {
    const auto chosen = app.get_subcommands();
    throw usage_error(fmt::format("{}; see interlane {}--help", fault.what(),
                                  chosen.empty() ? "" : chosen[0]->get_name() + ' '));
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}\n", app.help());
    throw usage_error("name a command");
  }
}

int report_failure(std::string_view message, int status, bool as_json) {
  std::fprintf(stderr, "interlane: %s\n", printable(message).c_str());
  if (as_json) std::printf("{\"error\": %s}\n", json_string(message).c_str());
  return status;
}

int run(int argc, char** argv) {
  profiled_program program(argc, argv);
  // Looked for here, since a failure to parse the other arguments is reported as JSON too.
  const bool json = std::find(argv, argv + argc, std::string_view("--json")) != argv + argc;
  try {
    tidy_up_on_signals();
    run_command(argc, argv, program);
    if (std::fflush(stdout) != 0)
      throw error(fmt::format("cannot print: {}", std::strerror(errno)));
    return program.exit_status;
  } catch (const no_trace_error& fault) {
    return report_failure(fault.what(), std::max(fault.exit_status(), exit_failure), json);
  } catch (const usage_error& fault) {
    return report_failure(with_flags(fault), exit_usage, json);
  } catch (const error& fault) {
    return report_failure(with_flags(fault), exit_failure, json);
  } catch (const std::bad_alloc&) {
    return report_failure("out of memory", exit_failure, json);
  } catch (const std::exception& fault) {
    return report_failure(fault.what(), exit_failure, json);
  }
}

}  // namespace
}  // namespace interlane::cli

int main(int argc, char** argv) { return interlane::cli::run(argc, argv); }
