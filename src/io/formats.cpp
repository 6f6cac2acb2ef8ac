#include "io/formats.hpp"

#include <algorithm>
#include <array>

#include "interlane/base/trace.hpp"
#include "io/omissions.hpp"
#include "io/origin.hpp"
#include "io/table_metadata.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

#define INTERLANE_ADDRESS_OF_TRAITS(name) &name##_format,
constexpr std::array format_table = {INTERLANE_FILE_FORMATS(INTERLANE_ADDRESS_OF_TRAITS)};
#undef INTERLANE_ADDRESS_OF_TRAITS

/// The table that a file of one table takes: the first with records, or else the first.
const table_info& first_filled_table(const contents& data) {
  const auto found = std::find_if(data.tables.begin(), data.tables.end(),
                                  [](const table_info& table) { return !table.empty(); });
  return found == data.tables.end() ? data.tables.front() : *found;
}

}  // namespace

std::span<const format_traits* const> all_formats() { return format_table; }

const format_traits& traits_of(file_format format) {
  const auto* found = std::ranges::find(format_table, format, &format_traits::id);
  if (found == format_table.end()) fail("{} is no file_format", static_cast<int>(format));
  return **found;
}

std::unique_ptr<source> inspect_source(const input_file& file, const load_options& options,
                                       reading way) {
  // Text and packed tables are parsed here, so this can be most of a load.
  const trace_range traced("open");
  const file_format format = input_format(file, options);
  if (file.size() == 0 && !traits_of(format).may_be_empty) file.fail("the file is empty");
  try {
    auto opened = traits_of(format).source_of(file, options, way);
    check_contents(opened->contents());
    if (opened->contents().tables.size() > 1 || opened->obstacle()) remember_origin(file);
    return opened;
  } catch (const argument_error& fault) {
    refuse_other_format(file, format);
    file.fail_with(hinted_text(fault));
  } catch (const file_error&) {
    refuse_other_format(file, format);
    throw;
  }
}

std::unique_ptr<sink> open_sink(output_file& file, file_format format, contents& data,
                                const save_options& options) {
  keep_tables_of_origin(file, format, data);
  try {
    narrow_metadata(data);
    note_omissions(file, traits_of(format), data);
    for (table_info& table : data.tables) {
      if (table.record && !traits_of(format).holds.byte_order)
        table.record = table.record->native();
    }
    return traits_of(format).sink_of(file, data, options);
  } catch (const argument_error& fault) {
    fail_with(file.path() + ": " + hinted_text(fault));
  }
}

const table_info& only_filled_table(std::string_view format, const contents& data) {
  if (data.tables.empty()) fail("there is no table to write");
  const table_info& table = first_filled_table(data);
  for (const table_info& other : data.tables) {
    if (&other == &table || other.empty()) continue;
    fail_with(fmt::format("{} files hold one table, and there are {}; choose one with ", format,
                          list_names(names_of(data.tables))) +
              hint(file_option::table) + ", or write a .safetensors file");
  }
  return table;
}

const table_info& only_table(file_format format, const contents& data) {
  const table_info& table = only_filled_table(format_name(format), data);
  if (!table.lists.empty()) {
    refuse_field(fmt::format("{} files cannot hold the list {} of {}", format_name(format),
                             excerpt(table.lists[0].name), table_label(table)));
  }
  if (!table.record) fail("{} has no fields to write", table_label(table));
  return table;
}

}  // namespace interlane::detail
