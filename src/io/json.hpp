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
  json_document(json_document&&) noexcept = default;

  const std::optional<json_fault>& fault() const { return fault_; }

  /// There is one if there is no fault.
  const json_value& root() const { return values_.front(); }

 private:
  std::deque<json_value> values_;
  std::optional<json_fault> fault_;
};

/// Throws argument_error, naming the `subject`, if the text is no JSON or is too large.
json_document parse_json(std::string_view text, std::string_view subject);

/// The members of a JSON object, each checked for its type. Failures are argument_error.
class json_members {
 public:
  /// `owner` names the object in messages.
  json_members(const json_value& object, std::string owner);

  bool has(const std::string& key) const { return object_->contains(key); }
  std::vector<std::string> keys() const;

  bool is_true(const std::string& key) const;
  std::string string(const std::string& key) const { return as_string(at(key), key); }
  std::size_t number(const std::string& key) const { return as_number(at(key), key); }
  json_members object(const std::string& key) const;
  const json_value::array& array(const std::string& key) const;
  std::vector<std::size_t> numbers(const std::string& key) const;
  std::vector<std::string> strings(const std::string& key) const;
  /// All members, which must be text.
  std::map<std::string, std::string> named_strings() const;

 private:
  const json_value& at(const std::string& key) const;
  std::string as_string(const json_value& value, const std::string& key) const;
  std::size_t as_number(const json_value& value, const std::string& key) const;
  [[noreturn]] void reject(const std::string& key, std::string_view wanted) const;

  const json_value::object* object_;
  std::string owner_;
};

}  // namespace interlane::detail
