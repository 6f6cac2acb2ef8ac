#pragma once

// Has libclang parse a user's file as nvcc or a host compiler would. Clang's own CUDA mode is of no
// use here: it knows only toolkits older than itself, and its rules are not nvcc's. So the file is
// parsed as C++, with nvcc's macros and without its function bodies.

#include <memory>
#include <string>
#include <vector>

#include "advise/header.hpp"
#include "advise/libclang.hpp"

namespace interlane::detail {

struct header_dialect {
  bool nvcc = false;
  bool runtime_included = false;  ///< As nvcc includes `cuda_runtime.h` in every file.
  int standard = 20;
  bool device_pass = false;
};

/// A header, parsed with some lines of ours after it.
class parsed_header {
 public:
  parsed_header(const header_query& query, header_dialect dialect, const std::string& appended);

  header_dialect dialect() const { return dialect_; }
  std::size_t error_count() const { return errors_.size(); }

  /// Throws file_error with the first error. After one, clang guesses types and drops members.
  void check() const;

  /// The types of the last `count` declarations of our lines.
  std::vector<CXType> last_types(std::size_t count) const;

 private:
  header_dialect dialect_;
  std::unique_ptr<void, decltype(libclang::dispose_index)> index_;
  std::unique_ptr<CXTranslationUnitImpl, decltype(libclang::dispose_unit)> unit_;
  std::vector<std::string> errors_;
};

}  // namespace interlane::detail
