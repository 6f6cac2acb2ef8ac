#include "advise/libclang.hpp"

#include <filesystem>

#include "io/input_file.hpp"

namespace interlane::detail {
namespace {

/// Our own headers, which a user's may include for INTERLANE_RECORD, if they lie near this code.
std::string own_include_folder() {
  static const char marker = 0;
  Dl_info found{};
  if (dladdr(&marker, &found) == 0) return {};
  std::error_code ignored;
  const std::filesystem::path folder =
      std::filesystem::canonical(found.dli_fname, ignored).parent_path();
  for (const char* way : {"../include", "../../include"}) {
    if (std::filesystem::exists(folder / way / "interlane", ignored)) return folder / way;
  }
  return {};
}

std::vector<std::string> clang_arguments(const header_query& query) {
  std::vector<std::string> arguments = {"-xc++", "-std=c++20", "-w", "-fspell-checking"};
  // It is read as host code, to which CUDA's marks mean nothing.
  for (const char* mark : {"__host__=", "__device__=", "__global__=", "__constant__=",
                           "__forceinline__=inline", "__align__(n)=__attribute__((aligned(n)))"}) {
    arguments.insert(arguments.end(), {"-D", mark});
  }
  for (const std::string& macro : query.macros) arguments.insert(arguments.end(), {"-D", macro});
  for (const std::string& folder : query.include_folders) {
    arguments.insert(arguments.end(), {"-I", folder});
  }
  for (const std::string& folder :
       {own_include_folder(), std::string(INTERLANE_CUDA_INCLUDE_FOLDER)}) {
    if (!folder.empty()) arguments.insert(arguments.end(), {"-idirafter", folder});
  }
  arguments.insert(arguments.end(), {"-include", std::filesystem::absolute(query.path)});
  return arguments;
}

}  // namespace

std::string libclang::text(CXString owned) const {
  const char* held = characters(owned);
  std::string copy = held != nullptr ? held : "";
  dispose_string(owned);
  return copy;
}

std::vector<CXCursor> libclang::children(CXCursor parent) const {
  std::vector<CXCursor> found;
  const auto collect = [](CXCursor child, CXCursor, CXClientData list) {
    static_cast<std::vector<CXCursor>*>(list)->push_back(child);
    return CXChildVisit_Continue;
  };
  visit_children(parent, collect, &found);
  return found;
}

std::vector<CXCursor> libclang::fields(CXType type) const {
  std::vector<CXCursor> found;
  const auto collect = [](CXCursor member, CXClientData list) {
    static_cast<std::vector<CXCursor>*>(list)->push_back(member);
    return CXVisit_Continue;
  };
  visit_fields(type, collect, &found);
  return found;
}

const libclang& clang() {
  static const libclang loaded;
  return loaded;
}

parsed_header::parsed_header(const header_query& query, const std::string& appended)
    : index_(clang().create_index(0, 0), clang().dispose_index),
      unit_(nullptr, clang().dispose_unit) {
  const input_file header(query.path);
  const std::vector<std::string> arguments = clang_arguments(query);
  std::vector<const char*> pointers;
  pointers.reserve(arguments.size());
  for (const std::string& argument : arguments) pointers.push_back(argument.c_str());
  CXUnsavedFile source{"interlane_query.cpp", appended.data(), appended.size()};
  // Function bodies may hold device code, and add nothing to a struct.
  unit_.reset(clang().parse(index_.get(), source.Filename, pointers.data(),
                            static_cast<int>(pointers.size()), &source, 1,
                            CXTranslationUnit_SkipFunctionBodies));
  if (!unit_) header.fail("libclang cannot parse it");

  for (unsigned i = 0; i < clang().count_diagnostics(unit_.get()); ++i) {
    const std::unique_ptr<void, decltype(libclang::dispose_diagnostic)> fault(
        clang().diagnostic(unit_.get(), i), clang().dispose_diagnostic);
    if (clang().severity(fault.get()) < CXDiagnostic_Error) continue;
    const bool ours = clang().is_in_main_file(clang().diagnostic_place(fault.get())) != 0;
    const std::string message = clang().text(
        clang().format_diagnostic(fault.get(), ours ? 0 : CXDiagnostic_DisplaySourceLocation));
    if (ours)
      header.fail("cannot read the type {}: {}", query.type, message.substr(message.find(' ') + 1));
    fail<file_error>("{}{}", message,
                     message.ends_with("file not found") ? "; name its folder with -I" : "");
  }
}

CXCursor parsed_header::last() const { return clang().children(clang().root(unit_.get())).back(); }

}  // namespace interlane::detail
