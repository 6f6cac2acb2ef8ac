#include "io/json.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.hpp"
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
  constexpr std::size_t most_values = 12 * max_file_leaves;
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

}  // namespace interlane::detail
