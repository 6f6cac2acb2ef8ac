#pragma once

// What the commands print for --json.

#include <nlohmann/json.hpp>

namespace interlane::cli {

/// Its strings may hold any bytes.
using json = nlohmann::ordered_json;

/// A measured number, without the digits that are noise.
double rounded(double value, int digits = 6);

/// Prints one line. Unlike dump(), it reads bytes that are not UTF-8 as Latin-1, and escapes every
/// character that a terminal would obey.
void print_json(const json& value);

}  // namespace interlane::cli
