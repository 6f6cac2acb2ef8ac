#include "fuzz/targets.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <string>

#include "interlane/advise/advise.hpp"
#include "interlane/base/error.hpp"
#include "interlane/convert/convert.hpp"
#include "interlane/io/file.hpp"
#include "interlane/io/reader.hpp"
#include "interlane/profile/program_advice.hpp"
#include "interlane/record/selection.hpp"
#include "io/json.hpp"
#include "io/mtx_header.hpp"
#include "record/pieces.hpp"

namespace interlane::test {
namespace {

void ensure(bool condition, const char* property) {
  if (!condition) throw std::logic_error(property);
}

/// Nothing if the call throws `Refusal`.
template <class Refusal, class Call>
auto unless_refused(const Call& call) -> std::optional<decltype(call())> {
  try {
    return call();
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

class temporary_file {
 public:
  explicit temporary_file(const std::string& ending, std::string_view content = {})
      : path(std::filesystem::temp_directory_path() /
             ("interlane-fuzz-" + std::to_string(getpid()) + ending)) {
    if (!content.empty()) std::ofstream(path, std::ios::binary) << content;
  }
  temporary_file(const temporary_file&) = delete;
  temporary_file& operator=(const temporary_file&) = delete;
  ~temporary_file() { unlink(path.c_str()); }

  const std::filesystem::path path;
};

/// Every value's bytes, without padding.
std::string leaf_bytes(const dynamic_vector& records) {
  dynamic_vector structs(records.schema(), "aos", records.size());
  convert(records, structs, {.threads = 1});
  const auto* start = reinterpret_cast<const char*>(structs.data());
  std::string bytes;
  for (std::size_t i = 0; i < structs.size(); ++i) {
    for (const field& member : structs.schema().fields()) {
      detail::for_each_leaf(member, i * structs.schema().size() + *member.offset,
                            [&](const leaf_type& type, std::size_t offset) {
                              bytes.append(start + offset, type.size);
                            });
    }
  }
  return bytes;
}

void ensure_same_types(const table& a, const table& b) {
  ensure(!a.records || a.records->schema() == b.records->schema(), "fields keep their types");
  for (std::size_t i = 0; i < a.lists.size(); ++i)
    ensure(a.lists[i].values.schema() == b.lists[i].values.schema(), "lists keep their types");
}

void ensure_equal(const table& a, const table& b) {
  ensure(a.size() == b.size() && a.lists.size() == b.lists.size() &&
             a.records.has_value() == b.records.has_value(),
         "a table keeps its shape");
  ensure(!a.records || leaf_bytes(*a.records) == leaf_bytes(*b.records), "fields keep their bits");
  for (std::size_t i = 0; i < a.lists.size(); ++i) {
    ensure(a.lists[i].name == b.lists[i].name &&
               leaf_bytes(a.lists[i].offsets) == leaf_bytes(b.lists[i].offsets) &&
               leaf_bytes(a.lists[i].values) == leaf_bytes(b.lists[i].values),
           "lists keep their bits");
  }
}

bool fuzz_file(const std::string& ending, std::string_view content) {
  const temporary_file given(ending, content);
  // A few bytes may declare billions of empty rows.
  const auto rows = [&] { return detail::read_mtx_header(detail::input_file(given.path)).rows; };
  if (ending == ".mtx" && unless_refused<error>(rows) > 100'000U) return true;
  const auto data = unless_refused<file_error>([&] { return load(given.path, {.threads = 1}); });
  if (!data) return false;
  // So many records would only slow the search.
  if (std::any_of(data->tables.begin(), data->tables.end(),
                  [](const table& held) { return held.size() > 100'000; }))
    return true;
  const dataset streamed = reader(given.path, {.threads = 1}).read();
  for (std::size_t i = 0; i < data->tables.size(); ++i)
    ensure_equal(data->tables[i], streamed.tables.at(i));
  for (const std::string& format : {ending, std::string(".safetensors")}) {
    const temporary_file saved("-again" + format);
    // Text has no digits for a NaN's payload, for one.
    const auto written = unless_refused<argument_error>([&] { return save(saved.path, *data), 0; });
    if (!written) continue;
    const dataset again = load(saved.path, {.threads = 1});
    ensure(again.tables.size() == data->tables.size(), "a file keeps its tables");
    for (std::size_t i = 0; i < again.tables.size(); ++i) {
      ensure_equal(data->tables[i], again.tables[i]);
      if (format == ".safetensors") ensure_same_types(data->tables[i], again.tables[i]);
    }
  }
  return true;
}

/// Input that starts with a brace is a header, a zero byte and a body, and gets `magic` and the
/// header's length in front. Few mutations would keep that length right.
std::string framed(std::string_view input, std::string_view magic, std::size_t length_bytes) {
  if (!input.starts_with('{')) return std::string(input);
  const std::uint64_t length = std::min(input.find('\0'), input.size());
  return std::string(magic)
      .append(reinterpret_cast<const char*>(&length), length_bytes)
      .append(input.substr(0, length))
      .append(input.substr(std::min<std::size_t>(length + 1, input.size())));
}

/// unpack() reads every word that a kernel could reach.
bool fuzz_packed(std::string_view input) {
  const temporary_file given(".safetensors", framed(input, "", 8));
  const auto packed = unless_refused<error>([&] { return load_packed(given.path); });
  if (!packed) return false;
  const table rows = unpack(*packed);
  ensure(rows.size() == packed->size(), "every packed record comes back");
  ensure(packed->tile_offsets().back() == packed->bytes().size(), "the tiles fill their memory");
  if (rows.records || !rows.lists.empty())
    ensure_equal(rows, unpack(pack(rows, {.lanes = packed->lanes(), .threads = 1})));
  return true;
}

bool fuzz_record(std::string_view input) {
  const auto record = unless_refused<argument_error>([&] { return schema(input); });
  if (!record) return false;
  const schema again(record->text());
  ensure(again.text() == record->text() && again.size() == record->size() &&
             again.alignment() == record->alignment() && again.leaf_count() == record->leaf_count(),
         "a record's text parses back to it");
  const schema native = record->native();
  ensure(native.is_native() && native.size() == record->size(), "byte order moves no field");
  // Of a long array, some leaves must do.
  for (std::size_t i = 0; i < again.leaf_count(); i += 1 + again.leaf_count() / 1000) {
    const leaf before = record->leaf_at(i);
    const leaf after = again.leaf_at(i);
    ensure(after.name == before.name && after.type == before.type && after.offset == before.offset,
           "a leaf keeps its name, type and place");
    ensure(before.offset + before.type.size <= record->size(), "a leaf lies in its record");
    ensure(leaf_type::parse(to_string(before.type)) == before.type, "a type's text parses back");
  }
  return true;
}

const schema& fuzzed_record() {
  static const schema record = R"(x:f32 y:u8[3] pos:{x:f64 y:f64}[2] "a b":bytes3)";
  return record;
}

/// A selection with a NaN equals none, so only its text is compared.
bool parses_back(const selection& chosen) {
  const selection again = chosen.text();
  return again == chosen || (again.text() == chosen.text() && again != selection(again.text()));
}

/// Nothing if a value does not fit.
std::optional<std::string> changed_bytes(const dynamic_view& changing, const layout& rule) {
  return unless_refused<value_error>([&] {
    dynamic_vector made(changing.schema().native(), rule, changing.size());
    convert(changing, made);
    return leaf_bytes(made);
  });
}

void check_changing_selection(const selection& chosen, const selected& resolved,
                              const dynamic_view& structs) {
  dynamic_vector tiles(structs.schema(), "aosoa:4", structs.size());
  convert(structs, tiles);
  const auto bytes = changed_bytes(structs.select(resolved), "aos");
  ensure(bytes == changed_bytes(tiles.view().select(resolved), "columns"),
         "values change alike in any layout");
  if (const auto inverse = unless_refused<argument_error>([&] { return chosen.inverse(); }))
    ensure(parses_back(*inverse), "an inverse's text parses back to it");
  if (!resolved.lists().empty()) return;

  const temporary_file file(".safetensors");
  save(file.path, structs);
  const auto loaded =
      unless_refused<argument_error>([&] { return load(file.path, {.fields = chosen}); });
  if (!loaded) return;
  ensure(bytes == leaf_bytes(*loaded->tables.at(0).records), "a file's values change alike");
  unless_refused<argument_error>([&] { return save(file.path, *loaded, {.fields = chosen}); });
}

bool fuzz_selection(std::string_view input) {
  const auto chosen = unless_refused<argument_error>([&] { return selection(input); });
  if (!chosen) return false;
  ensure(parses_back(*chosen), "a selection's text parses back to it");
  static const schema record =
      R"(x:f32 y:f32 z:>f32 f_0:u8 f_1:u8 m:i16[2][3] pos:{x:f64 y:u8}[2] "a b":string3)";
  const auto resolved =
      unless_refused<argument_error>([&] { return chosen->resolve(record, {.lists = {"near"}}); });
  if (!resolved) return false;
  if (!resolved->record()) return true;
  // Each byte holds its offset, so a selected leaf tells where it came from.
  dynamic_vector structs(record, "aos", 1);
  for (std::size_t i = 0; i < record.size(); ++i) structs.data()[i] = std::byte(i);
  if (resolved->changes_values()) {
    check_changing_selection(*chosen, *resolved, structs);
    return true;
  }
  dynamic_vector taken(*resolved->record(), "aos", 1);
  convert(structs.view().select(*resolved), taken);
  for (const leaf& value : taken.schema().leaves()) {
    const auto is_its_source = [&](const leaf& source) {
      return source.type.kind == value.type.kind && source.type.order == value.type.order &&
             std::memcmp(structs.data() + source.offset, taken.data() + value.offset,
                         source.type.size) == 0;
    };
    ensure(std::ranges::any_of(record.leaves(), is_its_source), "a selection takes whole leaves");
  }
  return true;
}

bool fuzz_layout(std::string_view input) {
  const auto rule = unless_refused<argument_error>([&] { return layout(input); });
  if (!rule) return false;
  ensure(layout(rule->text()) == *rule, "a layout's text parses back to it");
  const auto bytes =
      unless_refused<argument_error>([&] { return rule->size_bytes(fuzzed_record(), 5); });
  if (!bytes || *bytes > 1'000'000) return true;
  dynamic_vector structs(fuzzed_record(), "aos", 5);
  for (std::size_t i = 0; i < structs.size_bytes(); ++i) structs.data()[i] = std::byte(i);
  dynamic_vector arranged(fuzzed_record(), *rule, 5);
  convert(structs, arranged);
  ensure(leaf_bytes(arranged) == leaf_bytes(structs), "any layout holds the records");
  return true;
}

void ensure_times_are_numbers(const advice& given) {
  ensure(given.best().predicted_us >= 0 && given.layouts.back().predicted_us <= 1e300,
         "a predicted time is a number");
}

bool fuzz_kernel(std::string_view input) {
  const auto kernel = unless_refused<argument_error>([&] { return kernel_pattern(input); });
  if (!kernel) return false;
  ensure(kernel_pattern(kernel->text()) == *kernel, "a kernel's text parses back to it");
  if (const auto given = unless_refused<argument_error>(
          [&] { return advise(fuzzed_record(), 1'000'000, {*kernel}); }))
    ensure_times_are_numbers(*given);
  return true;
}

bool fuzz_gpu_model(std::string_view input) {
  const temporary_file given(".json", input);
  const auto model = unless_refused<file_error>([&] { return gpu_model::load(given.path); });
  if (!model) return false;
  ensure_times_are_numbers(
      advise("x:f32 y:u8", 1'000'000, {"read=x write=y order=random"}, {.gpu = *model}));
  model->save(given.path);
  ensure(gpu_model::load(given.path).name() == model->name(), "a model keeps its name");
  return true;
}

bool fuzz_trace(std::string_view input) {
  const temporary_file given(".json", input);
  const auto traced = unless_refused<file_error>([&] { return trace::load(given.path); });
  if (!traced) return false;
  traced->save(given.path);
  ensure(trace::load(given.path).json() == traced->json(), "a trace survives saving");
  const program_advice advised = advise(*traced);
  ensure(advised.predicted_speedup >= 1 && advised.predicted_speedup < 1e300, "advice is no loss");
  ensure(!detail::json_document(advised.json()).fault(), "advice is JSON");
  ensure(advised.text().find('\x1b') == std::string::npos, "names do not reach the terminal");
  ensure(advised.html().find("<script") == std::string::npos, "names stay text");
  return true;
}

using namespace std::string_view_literals;

constexpr std::array<fuzz_target, 12> all_targets{{
    {"record", fuzz_record},
    {"selection", fuzz_selection},
    {"layout", fuzz_layout},
    {"kernel", fuzz_kernel},
    {"ply", [](std::string_view input) { return fuzz_file(".ply", input); }},
    {"npy",
     [](std::string_view input) { return fuzz_file(".npy", framed(input, "\x93NUMPY\3\0"sv, 4)); }},
    {"safetensors",
     [](std::string_view input) { return fuzz_file(".safetensors", framed(input, "", 8)); }},
    {"packed", fuzz_packed},
    {"libsvm", [](std::string_view input) { return fuzz_file(".libsvm", input); }},
    {"mtx", [](std::string_view input) { return fuzz_file(".mtx", input); }},
    {"gpu_model", fuzz_gpu_model},
    {"trace", fuzz_trace},
}};

}  // namespace

std::span<const fuzz_target> fuzz_targets() { return all_targets; }

}  // namespace interlane::test
