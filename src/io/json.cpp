#include "io/json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "io/contents.hpp"

namespace interlane::detail {
namespace {

/// Takes the events of nlohmann's SAX parser.
class json_builder {
 public:
  explicit json_builder(std::deque<json_value>& values) : values_(values) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& value) { return add(value); }
  bool binary(nlohmann::json::binary_t& /*value*/) { return add(nullptr); }

  bool start_array(std::size_t /*size*/) { return enter(json_value::array()); }
  bool start_object(std::size_t /*size*/) { return enter(json_value::object()); }
  bool end_array() { return leave(); }
  bool end_object() { return leave(); }

  bool key(std::string& name) {
    key_ = name;
    return true;
  }

  bool parse_error(std::size_t bytes_read, const std::string& /*token*/,
                   const nlohmann::json::exception& cause) {
    constexpr int number_overflow = 406;
    fault = {bytes_read, cause.id == number_overflow};
    return false;
  }

  std::optional<json_fault> fault;

 private:
  template <class Kind>
  bool add(Kind value) {
    json_value& added = values_.emplace_back(json_value{std::move(value)});
    if (open_.empty()) return true;
    if (auto* items = std::get_if<json_value::array>(&open_.back()->held)) {
      items->push_back(&added);
    } else {
      std::get<json_value::object>(open_.back()->held)[key_] = &added;
    }
    return true;
  }

  template <class Kind>
  bool enter(Kind empty) {
    add(std::move(empty));
    open_.push_back(&values_.back());
    return true;
  }

  bool leave() {
    open_.pop_back();
    return true;
  }

  std::deque<json_value>& values_;
  std::vector<json_value*> open_;
  std::string key_;
};

}  // namespace

void check_json_size(std::string_view text, std::string_view subject) {
  constexpr std::size_t most_values = 12 * max_file_parts;
  std::size_t values = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      in_string = !in_string;
    } else if (!in_string && (text[i] == ',' || text[i] == '[' || text[i] == '{')) {
      ++values;
    }
  }
  if (values > most_values) fail("{} has more than {} values", subject, most_values);
}

json_document::json_document(std::string_view text) {
  json_builder builder(values_);
  nlohmann::json::sax_parse(text.begin(), text.end(), &builder);
  fault_ = builder.fault;
}

json_document parse_json(std::string_view text, std::string_view subject) {
  check_json_size(text, subject);
  json_document parsed(text);
  if (const auto& fault = parsed.fault()) {
    if (fault->number_too_large) fail("{} has a number that is too large", subject);
    const std::size_t at = std::clamp<std::size_t>(fault->bytes_read, 1, text.size() + 1) - 1;
    fail("{} is not valid JSON, at its byte {} ({})", subject, at, excerpt(text.substr(at)));
  }
  return parsed;
}

json_members::json_members(const json_value& object, std::string owner)
    : object_(object.as<json_value::object>()), owner_(std::move(owner)) {
  if (object_ == nullptr) fail("{} must be a JSON object", owner_);
}

std::vector<std::string> json_members::keys() const {
  std::vector<std::string> names;
  names.reserve(object_->size());
  for (const auto& [key, value] : *object_) names.push_back(key);
  return names;
}

bool json_members::is_true(const std::string& key) const {
  if (has(key) && !at(key).as<bool>()) reject(key, "true or false");
  return has(key) && *at(key).as<bool>();
}

json_members json_members::object(const std::string& key) const {
  return {at(key), fmt::format("{} in {}", excerpt(key), owner_)};
}

const json_value::array& json_members::array(const std::string& key) const {
  if (!at(key).as<json_value::array>()) reject(key, "an array");
  return *at(key).as<json_value::array>();
}

std::vector<std::size_t> json_members::numbers(const std::string& key) const {
  std::vector<std::size_t> values;
  for (const json_value* item : array(key)) values.push_back(as_number(*item, key));
  return values;
}

std::vector<std::string> json_members::strings(const std::string& key) const {
  std::vector<std::string> values;
  for (const json_value* item : array(key)) values.push_back(as_string(*item, key));
  return values;
}

std::map<std::string, std::string> json_members::named_strings() const {
  std::map<std::string, std::string> values;
  for (const auto& [key, value] : *object_) values[key] = as_string(*value, key);
  return values;
}

const json_value& json_members::at(const std::string& key) const {
  const auto found = object_->find(key);
  if (found == object_->end()) fail("{} lacks {}", owner_, excerpt(key));
  return *found->second;
}

std::string json_members::as_string(const json_value& value, const std::string& key) const {
  if (!value.as<std::string>()) reject(key, "text");
  return *value.as<std::string>();
}

std::size_t json_members::as_number(const json_value& value, const std::string& key) const {
  if (!value.as<std::uint64_t>()) reject(key, "whole numbers from 0 up");
  return *value.as<std::uint64_t>();
}

void json_members::reject(const std::string& key, std::string_view wanted) const {
  fail("{} must have {} in {}", owner_, wanted, excerpt(key));
}

}  // namespace interlane::detail
