#pragma once

// Makes a record of a struct that has no INTERLANE_RECORD, from clang's list of its members.

#include <functional>
#include <string>
#include <vector>

#include "advise/header.hpp"
#include "advise/libclang.hpp"

namespace interlane::detail {

/// The numbers of an `interlane_numbers` type that is given as source text, in which the struct is
/// called `interlane_wanted`. They are for what libclang cannot tell, but the compiler can.
using compiler_answers = std::function<std::vector<std::size_t>(const std::string& question)>;

/// Every question that `read_struct` will ask. With `may_have_macros`, these include the shapes of
/// the struct's members.
std::vector<std::string> questions_on(CXType type, bool may_have_macros);

/// A question without an answer must give no numbers. Throws argument_error if it is no record.
header_record read_struct(CXType type, const compiler_answers& answers);

/// Throws argument_error if GCC, and so nvcc, would lay out the type otherwise than clang has.
void check_packing(CXType type);

}  // namespace interlane::detail
