// A program's advice as JSON. docs/profiling.md lists the keys.

#include "interlane/profile/program_advice.hpp"
#include "profile/json_list.hpp"

namespace interlane {
namespace detail {
namespace {

std::string text_or_null(const std::string& text) {
  return text.empty() ? "null" : json_string(text);
}

std::string field_json(const field& each) {
  return fmt::format(R"({{"name": {}, "offset": {}, "bytes": {}, "type": {}}})",
                     json_string(each.name), *each.offset, each.size(),
                     json_string(type_text(each)));
}

std::string layout_json(const layout_advice& each) {
  return fmt::format(
      R"({{"layout": {}, "predicted_us": {}, "ties_with_best": {}, "reason": {}, "cpp_type": {}}})",
      json_string(each.layout.text()), each.predicted_us, each.ties_with_best,
      json_string(each.reason), json_string(each.cpp_type));
}

std::string array_json(const array_advice& array, const program_advice& given) {
  const auto use_json = [&](const array_use& use) {
    return fmt::format(
        R"({{"kernel": {}, "read": {}, "written": {}, "order": "{}", "stride": {}, "visits": {}, "lines": {}}})",
        json_string(given.kernels.at(use.kernel).name), json_list(use.read, json_string),
        json_list(use.written, json_string), to_string(use.order), use.stride, use.visits,
        json_list(use.lines, json_string));
  };
  return fmt::format(
      R"({{"type_name": {}, "record_bytes": {}, "count": {}, "record": {}, "has_names": {}, "fields": {},
"family": {}, "traffic_share": {}, "uses": {},
"best": {}, "predicted_speedup": {}, "code": {}, "layouts": {}}})",
      text_or_null(array.type_name), array.record.size(), array.count,
      json_string(array.record.text()), array.has_names,
      json_list(array.record.fields(), field_json), array.family, array.traffic_share,
      json_list(array.uses, use_json), json_string(array.best.text()), array.predicted_speedup,
      json_list(array.code, json_string), json_list(array.layouts, layout_json));
}

std::string kernel_advice_json(const kernel_advice& each) {
  return fmt::format(
      R"({{"name": {}, "signature": {}, "calls": {}, "measured_us": {}, "predicted_us": {}, "limit": {}, "through_update_us": {}}})",
      json_string(each.name), json_string(each.signature), each.calls, each.measured_us,
      each.predicted_us, text_or_null(each.limit),
      each.through_update_us ? fmt::format("{}", *each.through_update_us) : "null");
}

}  // namespace
}  // namespace detail

std::string program_advice::json() const {
  using namespace detail;
  return fmt::format(
      R"({{"program": {}, "gpu": {}, "partial": {}, "arrays": {},
"kernels": {},
"predicted_speedup": {}, "verdict": {}, "notes": {}}}
)",
      json_string(program), json_string(gpu), partial,
      json_list(arrays, [&](const array_advice& each) { return array_json(each, *this); }),
      json_list(kernels, kernel_advice_json), predicted_speedup, json_string(verdict),
      json_list(notes, json_string));
}

}  // namespace interlane
