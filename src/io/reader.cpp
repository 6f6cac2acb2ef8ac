#include "io/reader.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "interlane/base/trace.hpp"
#include "interlane/device/streams.hpp"
#include "io/batches.hpp"
#include "io/formats.hpp"
#include "io/memory.hpp"
#include "io/table_choice.hpp"
#include "io/text.hpp"
#include "io/transfer.hpp"

namespace interlane {
namespace detail {

std::vector<std::string> reader_state::notes() const {
  std::vector<std::string> all = file->notes();
  if (note) all.insert(all.begin(), *note);
  for (const auto& next : followers) std::ranges::move(next->notes(), std::back_inserter(all));
  return all;
}

void reader_state::require_readable() const {
  if (is_spent) file->fail("its rows have been handed over");
  if (obstacle) file->fail_with(*obstacle);
}

std::vector<table_outline> reader_state::outlines() const {
  if (obstacle && whole->contents().tables.empty()) return {{.untyped = whole->loose_tensors()}};
  return outlines_of(part->contents());
}

contents reader_state::readable() const {
  require_readable();
  contents data = part->contents();
  for (table_info& table : data.tables) table.packed.reset();
  return data;
}

namespace {

std::shared_ptr<reader_state> open_file(const std::string& path, const open_options& given) {
  load_options options{.record = given.record, .threads = given.threads, .format = given.format};
  check_input_options(path, options);
  const auto file = std::make_shared<const input_file>(path);
  options.format = input_format(*file, options);
  const std::shared_ptr<source> whole =
      inspect_source(*file, options, given.hold_sparse_rows ? reading::whole : reading::streamed);
  return std::make_shared<reader_state>(reader_state{
      file, options, whole, with_unpacking(whole, given.threads), true, whole->obstacle()});
}

std::shared_ptr<reader_state> narrowed(const reader_state& state, shared_source part) {
  auto made = std::make_shared<reader_state>(state);
  made->part = std::move(part);
  made->is_whole = false;
  return made;
}

/// Whether the file has only tensors that do not make one table.
bool has_only_loose_tensors(const reader_state& state) {
  return state.obstacle && state.whole->contents().tables.empty();
}

shared_source only_table_of(const reader_state& state) {
  if (state.is_spent || has_only_loose_tensors(state)) state.require_readable();
  const contents& held = state.part->contents();
  return with_tables(state.part, {held.tables[only_table_in(held)].name});
}

contents in_layout(const reader_state& state, const read_options& options) {
  if (options.device == device::cuda) require_cuda();
  contents wanted = state.readable();
  if (options.layout) naming_file(state, [&] { set_layout(wanted, *options.layout); });
  return wanted;
}

}  // namespace
}  // namespace detail

using detail::naming_file;

reader::reader(const std::filesystem::path& path, const open_options& options)
    : state_(detail::open_file(path.string(), options)) {}

reader::reader(std::shared_ptr<const detail::reader_state> state) : state_(std::move(state)) {}

file_contents reader::contents() const {
  const detail::contents& held = state_->part->contents();
  file_contents made{
      state_->file->path(), *state_->options.format, state_->file->size(),    held.tables,
      held.metadata,        state_->notes(),         state_->whole->tensors()};
  if (state_->obstacle) {
    const detail::hinted_text text = made.path + ": " + *state_->obstacle;
    made.obstacle.emplace(text.text, text.hints);
  }
  return made;
}

reader reader::select_tables(const std::vector<std::string>& names) const {
  // Loose tensors, once selected, are the fields of a table without a name.
  const auto& tables = state_->part->contents().tables;
  const bool is_lone = tables.size() == 1 || detail::has_only_loose_tensors(*state_);
  if (names.empty() || (is_lone && names == std::vector{tables.empty() ? "" : tables[0].name}))
    return *this;
  return naming_file(*state_, [&] {
    return reader(detail::narrowed(*state_, detail::with_tables(state_->part, names)));
  });
}

reader reader::select(const selection& fields) const {
  using namespace detail;
  if (fields.empty()) return *this;
  // Only names leave out the tensors that belong to no table.
  if (fields.entries().empty()) state_->require_readable();
  return naming_file(*state_, [&] {
    shared_source part = state_->part;
    if (has_only_loose_tensors(*state_)) {
      // Choosing tensors changes a source, so this reader gets one of its own.
      std::shared_ptr<source> chosen = inspect_source(*state_->file, state_->options);
      chosen->choose_fields(fields.needs(chosen->loose_tensors()));
      part = std::move(chosen);
    }
    const auto made = narrowed(*state_, with_fields(std::move(part), fields));
    made->obstacle.reset();
    return reader(made);
  });
}

reader reader::main_table(const selection& fields) const {
  using namespace detail;
  if (has_only_loose_tensors(*state_)) {
    if (fields.empty()) state_->require_readable();
    return select(fields);
  }
  const std::string name = naming_file(*state_, [&] {
    const detail::contents& held = state_->part->contents();
    return held.tables[main_table_in(held, fields)].name;
  });
  const reader chosen = select_tables({name}).select(fields);
  std::vector<std::string> others;
  for (const table_info& table : state_->whole->contents().tables) {
    if (fields.entries().empty() && table.name != name && table.count > 0)
      others.push_back(table.name);
  }
  if (others.empty()) return chosen;
  const auto noted = std::make_shared<reader_state>(*chosen.state_);
  noted->note =
      fmt::format("{}: read the table {} and left out {}; name the table, or load all tables",
                  state_->file->path(), excerpt(name), list_names(others));
  return reader(noted);
}

reader reader::slice(std::size_t first, std::size_t count) const {
  using namespace detail;
  return naming_file(*state_, [&] {
    const shared_source one = only_table_of(*state_);
    const table_info& table = one->contents().tables[0];
    if (first > table.count) {
      fail("there is no record {}: {} has {}", first, table_label(table),
           count_of(table.count, "record"));
    }
    return reader(narrowed(*state_, with_rows(one, first, std::min(count, table.count - first),
                                              state_->file->path())));
  });
}

reader reader::followed_by(const reader& next) const {
  using namespace detail;
  const auto only_table = [](const reader_state& state) {
    state.require_readable();
    return naming_file(state, [&] { return only_table_of(state); });
  };
  const shared_source first = only_table(*state_);
  const shared_source second = only_table(*next.state_);
  const auto made =
      narrowed(*state_, naming_file(*next.state_, [&] { return joined(first, second); }));
  made->followers.push_back(next.state_);
  const auto& kept = first->contents().metadata;
  for (const auto& [key, value] : second->contents().metadata) {
    if (!describes_origin(key) && (!kept.contains(key) || kept.at(key) != value))
      next.state_->file->note("its metadata " + excerpt(key) + " is left out");
  }
  return reader(made);
}

dataset reader::read(const read_options& options) const& {
  using namespace detail;
  const trace_range traced("load");
  const detail::contents wanted = in_layout(*state_, options);
  dataset data = allocate_dataset(wanted, options.device);
  transfer(*state_->part, wanted, *memory_sink(data, wanted),
           {.convert = {.threads = state_->options.threads}, .path = state_->file->path()});
  if (options.device == device::cuda) synchronize(nullptr);
  data.notes = state_->notes();
  return data;
}

dataset reader::read(const read_options& options) && {
  // Rows are handed over only if no other reader can see them. A lone state holds `whole` twice:
  // directly, and through its `part`.
  const bool is_alone = state_.use_count() == 1 && state_->whole.use_count() == 2;
  if (!is_alone || state_->is_spent || !state_->is_whole || options.layout ||
      options.device != device::cpu)
    return read(options);
  const auto spent = std::make_shared<detail::reader_state>(*state_);
  spent->is_spent = true;
  std::vector<std::string> notes = state_->notes();
  std::optional<dataset> held = state_->whole->release();
  if (!held) return read(options);
  state_ = spent;
  held->notes = std::move(notes);
  return *std::move(held);
}

batch_reader reader::batches(std::size_t count, const read_options& options) const {
  using namespace detail;
  const auto one = narrowed(*state_, naming_file(*state_, [&] { return only_table_of(*state_); }));
  return read_in_batches({one, one->part, one->file->path(), one->options.threads},
                         in_layout(*one, options).tables[0], count, options.device);
}

table_view reader::map() const {
  using namespace detail;
  state_->require_readable();
  if (!state_->followers.empty())
    fail("the records of several files cannot be mapped as one; map each file");
  const std::shared_ptr<std::byte> pages = state_->file->map();
  return naming_file(*state_, [&] {
    const shared_source one = only_table_of(*state_);
    const table_info& table = one->contents().tables[0];
    const std::optional<csr_view> rows = one->mapped(table.name, pages.get());
    if (!rows) {
      fail(
          "{} cannot be mapped, since it has to be decoded; only records of binary files can, and "
          "unpacked lists of a .safetensors file in their own type",
          table_label(table));
    }
    return table_view{table.name, {*rows}, one->contents().metadata, pages};
  });
}

}  // namespace interlane
