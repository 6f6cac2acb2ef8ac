#pragma once

// The part of libclang that reads a struct. Only a build that found it may include this.

#include <clang-c/Index.h>

#include <memory>
#include <string>
#include <vector>

#include "advise/found.hpp"
#include "advise/header.hpp"
#include "advise/shared_library.hpp"

namespace interlane::detail {

struct libclang {
  shared_library<error> library{{INTERLANE_LIBCLANG_FILE, "libclang.so", "libclang.so.1"},
                                "reading a header needs libclang, so install it"};
  INTERLANE_LOADED(create_index, clang_createIndex);
  INTERLANE_LOADED(dispose_index, clang_disposeIndex);
  INTERLANE_LOADED(parse, clang_parseTranslationUnit);
  INTERLANE_LOADED(dispose_unit, clang_disposeTranslationUnit);
  INTERLANE_LOADED(count_diagnostics, clang_getNumDiagnostics);
  INTERLANE_LOADED(diagnostic, clang_getDiagnostic);
  INTERLANE_LOADED(severity, clang_getDiagnosticSeverity);
  INTERLANE_LOADED(diagnostic_place, clang_getDiagnosticLocation);
  INTERLANE_LOADED(format_diagnostic, clang_formatDiagnostic);
  INTERLANE_LOADED(dispose_diagnostic, clang_disposeDiagnostic);
  INTERLANE_LOADED(characters, clang_getCString);
  INTERLANE_LOADED(dispose_string, clang_disposeString);
  INTERLANE_LOADED(root, clang_getTranslationUnitCursor);
  INTERLANE_LOADED(visit_children, clang_visitChildren);
  INTERLANE_LOADED(visit_fields, clang_Type_visitFields);
  INTERLANE_LOADED(spelling, clang_getCursorSpelling);
  INTERLANE_LOADED(place, clang_getCursorLocation);
  INTERLANE_LOADED(is_in_main_file, clang_Location_isFromMainFile);
  INTERLANE_LOADED(is_in_system_header, clang_Location_isInSystemHeader);
  INTERLANE_LOADED(type_of, clang_getCursorType);
  INTERLANE_LOADED(canonical, clang_getCanonicalType);
  INTERLANE_LOADED(declaration, clang_getTypeDeclaration);
  INTERLANE_LOADED(size_of, clang_Type_getSizeOf);
  INTERLANE_LOADED(alignment_of, clang_Type_getAlignOf);
  INTERLANE_LOADED(bit_offset, clang_Cursor_getOffsetOfField);
  INTERLANE_LOADED(is_bit_field, clang_Cursor_isBitField);
  INTERLANE_LOADED(access, clang_getCXXAccessSpecifier);
  INTERLANE_LOADED(element_type, clang_getArrayElementType);
  INTERLANE_LOADED(template_argument, clang_Type_getTemplateArgumentAsType);
  INTERLANE_LOADED(enum_type, clang_getEnumDeclIntegerType);
  INTERLANE_LOADED(enum_value, clang_getEnumConstantDeclUnsignedValue);

  std::string text(CXString owned) const;
  std::string name_of(CXCursor cursor) const { return text(spelling(cursor)); }
  std::vector<CXCursor> children(CXCursor parent) const;
  /// Those of a struct or union, without its bases'.
  std::vector<CXCursor> fields(CXType type) const;
};

const libclang& clang();

/// A header, parsed with some lines of ours after it.
class parsed_header {
 public:
  /// Throws file_error with clang's first complaint.
  parsed_header(const header_query& query, const std::string& appended);

  /// The last declaration of those lines.
  CXCursor last() const;

 private:
  std::unique_ptr<void, decltype(libclang::dispose_index)> index_;
  std::unique_ptr<CXTranslationUnitImpl, decltype(libclang::dispose_unit)> unit_;
};

}  // namespace interlane::detail
