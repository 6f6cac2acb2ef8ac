#include "advise/header_parser.hpp"

#include <glob.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "advise/found.hpp"
#include "advise/header_preludes.hpp"
#include "advise/places.hpp"
#include "io/input_file.hpp"

namespace interlane::detail {
namespace {

namespace fs = std::filesystem;

/// Where clang is told that our own files are. They exist only in memory.
constexpr const char* builtin_folder = "/interlane-builtin";

/// Our own headers, which a user's may include for INTERLANE_RECORD, if they lie near this code.
std::string own_include_folder() {
  std::error_code ignored;
  const fs::path folder = own_folder();
  if (folder.empty()) return {};
  for (const char* way : {"../include", "../../include"}) {
    if (fs::exists(folder / way / "interlane", ignored)) return folder / way;
  }
  return {};
}

/// The headers of the CUDA toolkit that the user would compile with, if there is one.
std::string toolkit_folder() {
  std::error_code ignored;
  std::vector<fs::path> folders;
  const auto add_toolkit = [&](const fs::path& top) {
    // The others are conda's.
    for (const char* way :
         {"include", "targets/x86_64-linux/include", "targets/sbsa-linux/include"})
      folders.push_back(top / way);
  };
  for (const fs::path& top : chosen_toolkits()) add_toolkit(top);
  folders.emplace_back(INTERLANE_CUDA_INCLUDE_FOLDER);
  add_toolkit(usual_toolkit);
  for (const fs::path& folder : folders) {
    if (!folder.empty() && fs::exists(folder / "cuda_runtime.h", ignored)) return folder;
  }
  return {};
}

/// Clang's `stddef.h` and the like are packaged apart from libclang. The newest GCC's will do.
std::string gcc_include_folder() {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob("/usr/lib{,64}/gcc/*linux*/*/include/stddef.h", GLOB_BRACE, nullptr, &found) != 0)
    return {};
  const auto is_older = [](const char* a, const char* b) { return strverscmp(a, b) < 0; };
  return fs::path(*std::max_element(found.gl_pathv, found.gl_pathv + found.gl_pathc, is_older))
      .parent_path();
}

std::vector<std::string> clang_arguments(const header_query& query, int standard,
                                         const std::string& toolkit) {
  std::vector<std::string> arguments = {"-xc++", fmt::format("-std=c++{}", standard),
                                        "-Wno-everything", "-ferror-limit=0", "-fspell-checking"};
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty()) arguments.insert(arguments.end(), {option, value});
  };
  for (const std::string& macro : query.macros) add("-D", macro);
  for (const std::string& folder : query.include_folders) add("-I", folder);
  // Debian's toolkit is in /usr/include, which must keep its place after the C++ library.
  if (!toolkit.empty() && toolkit != "/usr/include") add("-isystem", toolkit);
  // Thrust, CUB and libcu++ are here from CUDA 13 on.
  if (!toolkit.empty()) add("-isystem", toolkit + "/cccl");
  add("-idirafter", builtin_folder);
  add("-idirafter", own_include_folder());
  add("-idirafter", gcc_include_folder());
  add("-include", fs::path(builtin_folder) / "prelude.h");
  add("-include", fs::absolute(query.path));
  return arguments;
}

struct builtin_file {
  std::string path;
  std::string text;
};

std::vector<builtin_file> builtin_files(header_dialect dialect, bool has_toolkit) {
  std::vector<builtin_file> files;
  const auto add = [&](const char* name, std::string_view text) {
    files.push_back({fs::path(builtin_folder) / name, std::string(text)});
  };
  // The marks come last, to replace the toolkit's: clang takes no attribute in `[] __device__ ()`.
  add("prelude.h",
      fmt::format(
          "{}{}{}{}", dialect.nvcc ? nvcc_macros : "",
          dialect.device_pass ? "#ifndef __CUDA_ARCH__\n#define __CUDA_ARCH__ 900\n#endif\n" : "",
          dialect.runtime_included ? "#include <cuda_runtime.h>\n" : "", cuda_marks));
  if (has_toolkit) return files;
  for (const char* name : stood_in_headers) add(name, toolkit_stand_in);
  add("cuda_fp16.h", fmt::format(narrow_float_stand_in, "__half", "half"));
  add("cuda_bf16.h", fmt::format(narrow_float_stand_in, "__nv_bfloat16", "nv_bfloat16"));
  add("thrust/detail/config/namespace.h", thrust_stand_in);
  for (const char* name : {"interlane/cuda.hpp", "interlane/kernels.hpp"})
    add(name, "#include <interlane/interlane.hpp>\n");
  return files;
}

/// Whether an error comes only from clang not being nvcc, and can have no effect on a type.
bool is_harmless(CXTranslationUnit unit, CXDiagnostic fault) {
  const CXSourceLocation place = clang().diagnostic_place(fault);
  CXFile file = nullptr;
  unsigned offset = 0;
  clang().expansion_place(place, &file, nullptr, nullptr, &offset);
  if (file == nullptr) return false;
  // Two folders declare functions in ways that only their own compilers take: the toolkit's crt,
  // and GCC's with its intrinsics.
  if (clang().is_in_system_header(place) != 0) {
    const fs::path folder = fs::path(clang().text(clang().file_name(file))).parent_path();
    if (folder.filename() == "crt" || folder == gcc_include_folder()) return true;
  }
  // Clang cannot skip the body of a lambda or an `auto` function, which may hold PTX or a launch.
  const std::string text = clang().text(clang().diagnostic_text(fault));
  if (text.ends_with(" in asm")) return true;
  // It complains of a launch at `<<<` and `>>>`, or at the name of a macro that holds them.
  std::size_t size = 0;
  const char* source = clang().file_contents(unit, file, &size);
  const auto first = static_cast<unsigned char>(offset < size ? source[offset] : 0);
  return text == "expected expression" &&
         (first == '<' || first == '>' || std::isalpha(first) != 0) &&
         clang().is_statement(clang().cursor_at(unit, place).kind) != 0;
}

std::string message_for(CXDiagnostic fault, const header_query& query, bool has_toolkit) {
  const CXSourceLocation place = clang().diagnostic_place(fault);
  if (clang().is_in_main_file(place) != 0) {
    return fmt::format("{}: cannot read the type {}: {}", query.path, query.type,
                       clang().text(clang().diagnostic_text(fault)));
  }
  std::string message =
      clang().text(clang().format_diagnostic(fault, CXDiagnostic_DisplaySourceLocation));
  if (message.ends_with("file not found")) {
    message += "; name its folder with -I";
    if (!has_toolkit) message += ", or a CUDA toolkit with CUDA_HOME";
  }
  if (!query.host_only && (!has_toolkit || clang().is_in_system_header(place) != 0))
    message += "; if nvcc is not its compiler, give --host";
  return message;
}

}  // namespace

parsed_header::parsed_header(const header_query& query, header_dialect dialect,
                             const std::string& appended)
    : dialect_(dialect),
      index_(clang().create_index(0, 0), clang().dispose_index),
      unit_(nullptr, clang().dispose_unit) {
  const input_file header(query.path);
  const std::string toolkit = toolkit_folder();
  const std::vector<std::string> arguments = clang_arguments(query, dialect.standard, toolkit);
  std::vector<const char*> pointers;
  pointers.reserve(arguments.size());
  for (const std::string& argument : arguments) pointers.push_back(argument.c_str());
  const std::vector<builtin_file> files = builtin_files(dialect, !toolkit.empty());
  std::vector<CXUnsavedFile> sources = {{"interlane_query.cpp", appended.data(), appended.size()}};
  for (const builtin_file& file : files)
    sources.push_back({file.path.c_str(), file.text.data(), file.text.size()});
  unit_.reset(clang().parse(
      index_.get(), sources[0].Filename, pointers.data(), static_cast<int>(pointers.size()),
      sources.data(), static_cast<unsigned>(sources.size()), CXTranslationUnit_SkipFunctionBodies));
  if (!unit_) header.fail("libclang cannot parse it");

  const unsigned count = clang().count_diagnostics(unit_.get());
  for (unsigned i = 0; i < count; ++i) {
    const std::unique_ptr<void, decltype(libclang::dispose_diagnostic)> fault(
        clang().diagnostic(unit_.get(), i), clang().dispose_diagnostic);
    const CXDiagnosticSeverity severity = clang().severity(fault.get());
    // After a fatal error, clang reports no others.
    if (severity == CXDiagnostic_Fatal ||
        (severity == CXDiagnostic_Error && !is_harmless(unit_.get(), fault.get()))) {
      errors_.push_back(message_for(fault.get(), query, !toolkit.empty()));
    }
  }
}

void parsed_header::check() const {
  if (!errors_.empty()) fail<file_error>("{}", errors_[0]);
}

std::vector<CXType> parsed_header::last_types(std::size_t count) const {
  const std::vector<CXCursor> all = clang().children(clang().root(unit_.get()));
  std::vector<CXType> types;
  for (std::size_t i = all.size() - count; i < all.size(); ++i)
    types.push_back(clang().plain_type_of(all.at(i)));
  return types;
}

}  // namespace interlane::detail
