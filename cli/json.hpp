#pragma once

// What the commands print for --json.

#include <nlohmann/json.hpp>

namespace interlane::cli {

/// Its strings may hold any bytes.
using json = nlohmann::ordered_json;

/// A measured number, without the digits that are noise.
double rounded(double value, int digits = 6);

/// One line of ASCII. Unlike dump(), it reads bytes that are not UTF-8 as Latin-1.
std::string json_text(const json& value);
void print_json(const json& value);

}  // namespace interlane::cli
