#pragma once

// The part of libclang that reads a struct. Only a build that found it may include this.

#include <clang-c/Index.h>

#include <string>
#include <vector>

#include "base/shared_library.hpp"

namespace interlane::detail {

/// The file that the build found, and then the names that distributions give to each version.
std::vector<std::string> libclang_files();

struct libclang {
  shared_library<error> library{libclang_files(), "reading a header needs libclang, so install it"};
  INTERLANE_LOADED(create_index, clang_createIndex);
  INTERLANE_LOADED(dispose_index, clang_disposeIndex);
  INTERLANE_LOADED(parse, clang_parseTranslationUnit);
  INTERLANE_LOADED(dispose_unit, clang_disposeTranslationUnit);
  INTERLANE_LOADED(count_diagnostics, clang_getNumDiagnostics);
  INTERLANE_LOADED(diagnostic, clang_getDiagnostic);
  INTERLANE_LOADED(severity, clang_getDiagnosticSeverity);
  INTERLANE_LOADED(diagnostic_place, clang_getDiagnosticLocation);
  INTERLANE_LOADED(diagnostic_text, clang_getDiagnosticSpelling);
  INTERLANE_LOADED(format_diagnostic, clang_formatDiagnostic);
  INTERLANE_LOADED(dispose_diagnostic, clang_disposeDiagnostic);
  INTERLANE_LOADED(characters, clang_getCString);
  INTERLANE_LOADED(dispose_string, clang_disposeString);
  INTERLANE_LOADED(root, clang_getTranslationUnitCursor);
  INTERLANE_LOADED(visit_children, clang_visitChildren);
  INTERLANE_LOADED(visit_fields, clang_Type_visitFields);
  INTERLANE_LOADED(spelling, clang_getCursorSpelling);
  INTERLANE_LOADED(place, clang_getCursorLocation);
  INTERLANE_LOADED(cursor_at, clang_getCursor);
  INTERLANE_LOADED(is_statement, clang_isStatement);
  INTERLANE_LOADED(expansion_place, clang_getExpansionLocation);
  INTERLANE_LOADED(file_name, clang_getFileName);
  INTERLANE_LOADED(file_contents, clang_getFileContents);
  INTERLANE_LOADED(is_in_main_file, clang_Location_isFromMainFile);
  INTERLANE_LOADED(is_in_system_header, clang_Location_isInSystemHeader);
  INTERLANE_LOADED(type_of, clang_getCursorType);
  INTERLANE_LOADED(canonical, clang_getCanonicalType);
  INTERLANE_LOADED(declaration, clang_getTypeDeclaration);
  INTERLANE_LOADED(type_spelling, clang_getTypeSpelling);
  INTERLANE_LOADED(template_of, clang_getSpecializedCursorTemplate);
  INTERLANE_LOADED(is_pod, clang_isPODType);
  INTERLANE_LOADED(size_of, clang_Type_getSizeOf);
  INTERLANE_LOADED(alignment_of, clang_Type_getAlignOf);
  INTERLANE_LOADED(bit_offset, clang_Cursor_getOffsetOfField);
  INTERLANE_LOADED(is_bit_field, clang_Cursor_isBitField);
  INTERLANE_LOADED(access, clang_getCXXAccessSpecifier);
  INTERLANE_LOADED(element_type, clang_getArrayElementType);
  INTERLANE_LOADED(template_argument, clang_Type_getTemplateArgumentAsType);
  INTERLANE_LOADED(enum_type, clang_getEnumDeclIntegerType);

  std::string text(CXString owned) const;
  std::string name_of(CXCursor cursor) const { return text(spelling(cursor)); }
  CXType plain_type_of(CXCursor cursor) const { return canonical(type_of(cursor)); }
  std::vector<CXCursor> children(CXCursor parent) const;
  bool has_child(CXCursor parent, CXCursorKind kind) const;
  /// Those of a struct or union, without its bases'.
  std::vector<CXCursor> fields(CXType type) const;
};

const libclang& clang();

}  // namespace interlane::detail
