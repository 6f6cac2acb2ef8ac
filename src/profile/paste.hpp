#pragma once

// The C++ that the advice gives to paste. Nothing else from a trace may become code.

#include "profile/program_model.hpp"

namespace interlane::detail {

/// The name, or `Record` if no type can have it.
std::string type_to_paste(const std::string& name);

/// The lines for each family, none for one that stays `aos`. Pasted in the order of `shown`, they
/// compile together: a macro stands once, and every split before the first record.
std::vector<std::vector<std::string>> code_to_paste(std::span<const array_family> families,
                                                    const layout_choice& advised,
                                                    std::span<const std::size_t> shown);

}  // namespace interlane::detail
