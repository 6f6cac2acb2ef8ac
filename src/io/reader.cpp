#include "io/reader.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "interlane/base/trace.hpp"
#include "interlane/device/gpu_scope.hpp"
#include "interlane/device/streams.hpp"
#include "io/formats.hpp"
#include "io/list_arrays.hpp"
#include "io/memory.hpp"
#include "io/table_choice.hpp"
#include "io/text.hpp"
#include "io/transfer.hpp"
#include "ragged/table.hpp"

namespace interlane {
namespace detail {

std::vector<std::string> reader_state::notes() const {
  std::vector<std::string> all = file->notes();
  if (note) all.insert(all.begin(), *note);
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

struct batch_state {
  std::shared_ptr<const reader_state> file;
  table_info rows;  ///< Its count is that of the records that are left.
  std::size_t batch_size;
  device where;
  int gpu;
  batch_plan steps;
  std::unique_ptr<table_reader> stored = nullptr;
};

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

/// Fills one batch. How many values its lists have shows only as they come.
class batch_writer final : public table_writer {
 public:
  batch_writer(const table_info& rows, std::size_t count, device where)
      : rows_(rows), where_(where), lists_(rows.lists.size()) {
    if (rows.record) records_.emplace(rows.record->native(), rows.layout, count, where);
  }

  std::optional<dynamic_view> room() override {
    if (!records_) return std::nullopt;
    return records_->view().slice(done_, records_->size() - done_);
  }

  void commit(const batch& read) override {
    done_ += read.count;
    for (std::size_t k = 0; k < lists_.size(); ++k) {
      growing_list& list = lists_[k];
      for (const std::size_t length : read.lists[k].lengths)
        list.offsets.push_back(list.offsets.back() + length);
      take_values(read.lists[k], rows_.lists[k].type.size, [&](std::span<const std::byte> bytes) {
        list.values.insert(list.values.end(), bytes.begin(), bytes.end());
      });
    }
  }

  table finish() && {
    table made{rows_.name, std::move(records_)};
    for (std::size_t k = 0; k < lists_.size(); ++k) {
      list_info info = rows_.lists[k];
      info.values = lists_[k].offsets.back();
      list_field& list = made.lists.emplace_back(make_list(info, done_, where_));
      vector_writer(list.offsets)(0, std::as_bytes(std::span(lists_[k].offsets)));
      vector_writer(list.values)(0, lists_[k].values);
    }
    if (where_ == device::cuda) synchronize(nullptr);
    return made;
  }

 private:
  struct growing_list {
    std::vector<std::size_t> offsets = {0};
    std::vector<std::byte> values = {};
  };

  const table_info& rows_;
  device where_;
  std::optional<dynamic_vector> records_;
  std::vector<growing_list> lists_;
  std::size_t done_ = 0;
};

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
  if (count == 0) fail("a batch needs at least one record");
  const auto one = narrowed(*state_, naming_file(*state_, [&] { return only_table_of(*state_); }));
  auto state = std::make_unique<batch_state>(
      batch_state{one, in_layout(*one, options).tables[0], count, options.device,
                  options.device == device::cuda ? current_gpu() : any_gpu,
                  batch_plan({.threads = one->options.threads})});
  if (!state->rows.empty()) state->stored = one->part->read(state->rows);
  return batch_reader(std::move(state));
}

batch_reader::batch_reader(std::unique_ptr<detail::batch_state> state) : state_(std::move(state)) {}
batch_reader::batch_reader(batch_reader&& other) noexcept = default;
batch_reader& batch_reader::operator=(batch_reader&& other) noexcept = default;
batch_reader::~batch_reader() = default;

std::optional<table> batch_reader::next() {
  // It is put back only on success, since a failure leaves the file at an unknown place.
  std::unique_ptr<detail::batch_state> state = std::move(state_);
  if (!state || state->rows.empty()) return std::nullopt;
  const trace_range traced("load");
  const gpu_scope scope(state->gpu);
  const std::size_t count = std::min(state->batch_size, state->rows.count);
  detail::batch_writer filling(state->rows, count, state->where);
  const detail::contents& held = state->file->part->contents();
  const std::size_t first = held.first_record + held.tables[0].count - state->rows.count;
  detail::counting_in_file(state->file->file->path(), state->rows, first, [&] {
    detail::move_records(*state->stored, filling, count, state->steps);
  });
  table made = std::move(filling).finish();
  state->rows.count -= count;
  state_ = std::move(state);
  return made;
}

}  // namespace interlane
