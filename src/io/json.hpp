#pragma once

// Parsed JSON. nlohmann's own tree allocates in its destructor, and so ends the process when memory
// is short; only its parser is used.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace interlane::detail {

struct json_value {
  using array = std::vector<const json_value*>;
  /// Of two members with one name, the last counts.
  using object = std::map<std::string, const json_value*, std::less<>>;

  /// Null if it is something else.
  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&held);
  }

  /// A number is a double unless it is written as a whole number from 0 up, and fits.
  std::variant<std::nullptr_t, bool, std::uint64_t, double, std::string, array, object> held;
};

struct json_fault {
  std::size_t bytes_read;
  bool number_too_large;  ///< Or else the text is not JSON.
};

/// A parsed value takes up to a hundred times the bytes of its text, so this counts them first.
/// Throws argument_error if there are too many.
void check_json_size(std::string_view text, std::string_view subject);

/// Owns its values side by side, so that freeing them takes no stack however deep they nest.
class json_document {
 public:
  explicit json_document(std::string_view text);
  json_document(json_document&&) = default;

  const std::optional<json_fault>& fault() const { return fault_; }

  /// There is one if there is no fault.
  const json_value& root() const { return values_.front(); }

 private:
  std::deque<json_value> values_;
  std::optional<json_fault> fault_;
};

}  // namespace interlane::detail
