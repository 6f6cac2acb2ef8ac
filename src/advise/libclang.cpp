#include "advise/libclang.hpp"

#include <algorithm>

#include "advise/found.hpp"

namespace interlane::detail {

std::vector<std::string> libclang_files() {
  constexpr int oldest = 14;
  constexpr int newest = 30;
  // The names without a version come only with the headers.
  std::vector<std::string> files = {INTERLANE_LIBCLANG_FILE, "libclang.so", "libclang.so.1"};
  for (int version = newest; version >= oldest; --version) {
    // Version 14 kept the interface, and so the suffix, of 13.
    const int suffix = version == 14 ? 13 : version;
    files.insert(files.end(),
                 {fmt::format("libclang-{}.so.{}", version, suffix),
                  fmt::format("libclang-{}.so.1", version), fmt::format("libclang.so.{}", suffix),
                  fmt::format("libclang.so.{}.1", suffix)});
  }
  return files;
}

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

bool libclang::has_child(CXCursor parent, CXCursorKind kind) const {
  return std::ranges::count(children(parent), kind, &CXCursor::kind) > 0;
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

}  // namespace interlane::detail
