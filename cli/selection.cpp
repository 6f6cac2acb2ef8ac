// The options that make a selection together.

#include <fmt/core.h>

#include <utility>

#include "commands.hpp"
#include "interlane/io/text.hpp"

namespace interlane::cli {
namespace {

scalar type_named(const std::string& name) {
  if (const auto type = scalar_named(name)) return *type;
  // `i8` and `u8` were taken above, so this never turns bits into bytes.
  const auto in_numpy = scalar_named(name, &scalar_traits::numpy);
  throw usage_error(fmt::format(
      "--dtype: there is no type {}; {}", in_quotes(name),
      in_numpy ? fmt::format("types count bits, so NumPy's is {}", traits_of(*in_numpy).name)
               : "give f16, bf16, f32, f64, i8 to i64, or u8 to u64"));
}

template <class Value>
void set_once(std::optional<Value>& place, Value value, const char* flag) {
  if (place && place != value) throw usage_error(fmt::format("{} contradicts --fields", flag));
  place = value;
}

}  // namespace

selection joined_selection(const std::vector<std::string>& texts) {
  std::vector<selection_entry> entries;
  selection_defaults defaults;
  for (const std::string& text : texts) {
    const selection next = text;
    entries.insert(entries.end(), next.entries().begin(), next.entries().end());
    if (next.defaults() == selection_defaults()) continue;
    if (defaults != selection_defaults()) throw usage_error("only one entry can hold the defaults");
    defaults = next.defaults();
  }
  return selection(std::move(entries), std::move(defaults));
}

selection selection_of(const selection_arguments& arguments) {
  selection_defaults defaults = arguments.fields.defaults();
  if (!arguments.dtype.empty()) set_once(defaults.type, type_named(arguments.dtype), "--dtype");
  if (!arguments.overflow.empty()) {
    set_once(defaults.overflow, arguments.overflow == "clamp" ? overflow::clamp : overflow::error,
             "--overflow");
  }
  if (arguments.matrix) {
    defaults.type = defaults.type.value_or(scalar::f32);
    if (defaults.matrix.empty()) defaults.matrix = "value";
  }
  const auto entries = arguments.fields.entries();
  return as_usage([&] { return selection({entries.begin(), entries.end()}, defaults); });
}

}  // namespace interlane::cli
