#pragma once

// A file's ending chooses its format: .ply, .npy, .safetensors, .libsvm or .svm, .mtx, or .bin and
// .raw for raw bytes. Under any other name the content does, and the option `format` overrules
// both.

#include <array>
#include <string>
#include <vector>

/// The table of formats. Each line gives `file_format` an enumerator, and the library, the command
/// line and Python a format.
// clang-format off
#define INTERLANE_FILE_FORMATS(format) \
  format(ply)                          \
  format(npy)                          \
  format(safetensors)                  \
  format(raw)                          \
  format(libsvm)                       \
  format(mtx)
// clang-format on

namespace interlane {

#define INTERLANE_ENUMERATOR(name) name,
/// The formats that the library reads and writes.
enum class file_format { INTERLANE_FILE_FORMATS(INTERLANE_ENUMERATOR) };
#undef INTERLANE_ENUMERATOR

/// How a PLY stores its numbers.
enum class ply_encoding { ascii, binary_little_endian, binary_big_endian };

/// The symmetry that a Matrix Market file declares. With any but `general` it stores one half.
enum class matrix_symmetry { general, symmetric, skew_symmetric, hermitian };

/// Every value of each, for a program that offers the choice.
std::vector<file_format> file_formats();
inline constexpr std::array ply_encodings = {
    ply_encoding::ascii, ply_encoding::binary_little_endian, ply_encoding::binary_big_endian};
inline constexpr std::array matrix_symmetries = {
    matrix_symmetry::general, matrix_symmetry::symmetric, matrix_symmetry::skew_symmetric,
    matrix_symmetry::hermitian};

/// Their names on the command line and in Python, such as `npy` and `skew-symmetric`.
std::string to_string(file_format format);
std::string to_string(ply_encoding encoding);
std::string to_string(matrix_symmetry symmetry);

/// Like `.libsvm` and `.svm`.
std::vector<std::string> file_endings(file_format format);

}  // namespace interlane
