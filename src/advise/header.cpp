#include "advise/header.hpp"

#include <algorithm>
#include <map>

#include "advise/header_macro.hpp"
#include "advise/header_parser.hpp"
#include "advise/header_struct.hpp"
#include "advise/type_name.hpp"

namespace interlane {
namespace detail {
namespace {

/// Our lines after the header. They end with a declaration for each question.
std::string asking(const header_query& query, const std::vector<std::string>& questions) {
  std::string source = fmt::format("using interlane_wanted = {};\n{}", query.type, shape_templates);
  for (std::size_t i = 0; i < questions.size(); ++i)
    source += fmt::format("using interlane_answer_{} = {};\n", i, questions[i]);
  return source;
}

parsed_header parse_for_type(const header_query& query, header_dialect dialect) {
  // Its size needs the whole type, and so instantiates a template.
  return {query, dialect,
          asking(query, {"interlane_wanted[sizeof(interlane_wanted) > 0]",
                         "interlane_shape<interlane_wanted>"})};
}

header_record read_without_macro(const header_query& query, header_dialect dialect, CXType type,
                                 bool may_have_macros) {
  const std::vector<std::string> questions = questions_on(type, may_have_macros);
  std::map<std::string, std::vector<std::size_t>> answers;
  if (!questions.empty()) {
    const parsed_header header(query, dialect, asking(query, questions));
    header.check();
    const std::vector<CXType> types = header.last_types(questions.size());
    for (std::size_t i = 0; i < types.size(); ++i) answers[questions[i]] = numbers_in(types[i]);
  }
  return read_struct(type, [&](const std::string& question) { return answers[question]; });
}

/// `header` is from `parse_for_type`.
header_record record_in(const header_query& query, const parsed_header& header) {
  header.check();
  const std::vector<CXType> answers = header.last_types(2);
  const CXType type = clang().canonical(clang().element_type(answers[0]));
  const std::vector<std::size_t> shape = numbers_in(answers[1]);
  try {
    if (type.kind != CXType_Record) fail("it is no struct");
    check_packing(type);
    if (const std::optional<schema> described = record_of_shape(shape)) return {*described};
    if (clang().declaration(type).kind == CXCursor_UnionDecl) fail("it is no struct");
    return read_without_macro(query, header.dialect(), type, !shape.empty());
  } catch (const argument_error& fault) {
    fail<file_error>("{}: {} is no record: {}", query.path, query.type, fault.what());
  }
}

/// The first way to read the header that has no errors, or else the one with the fewest.
parsed_header best_parse(const header_query& query) {
  const bool nvcc = !query.host_only;
  // A container needs C++20, but nvcc's default is C++17. Much CUDA code needs that: the `lerp` of
  // NVIDIA's helper_math.h clashes with C++20's.
  std::vector<header_dialect> dialects = {{.nvcc = nvcc, .runtime_included = nvcc, .standard = 20},
                                          {.nvcc = nvcc, .runtime_included = nvcc, .standard = 17}};
  // A header that has never met nvcc may have a float3 of its own.
  if (nvcc) dialects.push_back({.nvcc = true, .runtime_included = false});
  std::vector<parsed_header> attempts;
  for (const header_dialect dialect : dialects) {
    attempts.push_back(parse_for_type(query, dialect));
    if (attempts.back().error_count() == 0) break;
  }
  return std::move(*std::ranges::min_element(attempts, {}, &parsed_header::error_count));
}

/// Types of one size may differ, as where the host has a `uint16_t` for the device's `__half`, or
/// a struct of its own for `float2`.
bool are_placed_alike(const schema& a, const schema& b) {
  const auto same_place = [&](const field& x, const field& y) {
    const schema* in_x = std::get_if<schema>(&x.element);
    const schema* in_y = std::get_if<schema>(&y.element);
    return x.name == y.name && x.offset == y.offset && x.size() == y.size() &&
           (in_x == nullptr || in_y == nullptr || are_placed_alike(*in_x, *in_y));
  };
  return a.size() == b.size() && a.alignment() == b.alignment() &&
         std::ranges::equal(a.fields(), b.fields(), same_place);
}

/// nvcc reads a file twice, and does not notice if a struct differs between the two.
void check_device_pass(const header_query& query, header_dialect dialect, const schema& on_host) {
  dialect.device_pass = true;
  const parsed_header header = parse_for_type(query, dialect);
  // Code for the device alone may use more of nvcc than clang can follow.
  if (header.error_count() > 0) return;
  const schema on_device = record_in(query, header).record;
  if (are_placed_alike(on_host, on_device)) return;
  fail<file_error>(
      "{}: {} is '{}' on the host but '{}' on the device, so kernels would misread it; make it "
      "depend on __CUDACC__ instead of __CUDA_ARCH__, or choose a side with --host or "
      "-D __CUDA_ARCH__=900",
      query.path, query.type, on_host.text(), on_device.text());
}

}  // namespace
}  // namespace detail

header_record record_from_header(const std::filesystem::path& path, const std::string& type,
                                 const header_options& options) {
  using namespace detail;
  check_type_name(type);
  const header_query query{options, path.string(), type};
  const parsed_header header = best_parse(query);
  header_record found = record_in(query, header);
  if (!query.host_only) check_device_pass(query, header.dialect(), found.record);
  return found;
}

}  // namespace interlane
