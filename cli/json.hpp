#pragma once

// What the commands print for --json.

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace interlane::cli {

/// Its strings may hold any bytes.
using json = nlohmann::ordered_json;

/// A measured number, without the digits that are noise.
double rounded(double value, int digits = 6);

/// With its quotes. It is ASCII, so a terminal obeys none of it. Bytes that are not UTF-8 are read
/// as Latin-1.
std::string json_string(std::string_view bytes);

/// Prints one line, with each string as json_string() gives it.
void print_json(const json& value);

}  // namespace interlane::cli
