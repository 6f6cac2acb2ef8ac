#include "interlane/io/writer.hpp"

#include <algorithm>
#include <utility>

#include "interlane/base/trace.hpp"
#include "io/formats.hpp"
#include "io/memory.hpp"
#include "io/reader.hpp"
#include "io/saving.hpp"
#include "io/spool.hpp"
#include "io/table_metadata.hpp"
#include "io/text.hpp"
#include "io/transfer.hpp"
#include "io/writing_back.hpp"

namespace interlane {
namespace detail {

/// What both kinds of writer share. They differ in where a batch goes.
class writer_state {
 public:
  writer_state(const std::filesystem::path& path, const save_options& options,
               metadata_map metadata)
      : file_(path.string(), options),
        steps_({.threads = options.threads, .stream = options.stream}),
        given_metadata_(std::move(metadata)) {}
  virtual ~writer_state() = default;

  void write(const csr_view& arrays, const std::string& name) {
    const trace_range traced("save");
    require_open();
    const save_options& options = file_.options();
    const std::string table = name.empty() ? default_table() : name;
    const shared_source rows = with_fields_to_save(
        memory_source({{table, {arrays}}}, one_key_of_table(given_metadata_, table, selection_key),
                      options.stream),
        options.fields, file_.format(), options.stream);
    const table_info& batch = rows->contents().tables[0];
    check(batch);
    is_open_ = false;
    table_writer* to = admit(batch);
    const std::size_t first = std::exchange(written_[table], written_[table] + batch.count);
    counting_in_file(file_.output().path(), batch, first, [&] {
      if (!batch.empty()) move_records(*rows->read(batch), *to, batch.count, steps_);
    });
    after(batch);
    is_open_ = true;
  }

  file_contents finish() {
    require_open();
    check_complete();
    is_open_ = false;
    complete();
    return file_.publish();
  }

 protected:
  /// The table of a batch that names none.
  virtual std::string default_table() const { return {}; }
  /// The checks throw argument_error, and change nothing.
  virtual void check(const table_info& batch) = 0;
  virtual void check_complete() const {}
  /// Counts a batch, and gives its destination unless it is empty.
  virtual table_writer* admit(const table_info& batch) = 0;
  virtual void after(const table_info& /*batch*/) {}
  virtual void complete() = 0;

  /// What was given, without what the options' selection outdates.
  metadata_map file_metadata() const {
    metadata_map kept = given_metadata_;
    outdate_metadata(kept, file_.options().fields);
    return kept;
  }

  file_in_progress file_;

 private:
  void require_open() {
    if (!is_open_) fail("{}: the writer has finished, or has failed", file_.output().path());
  }

  batch_plan steps_;
  metadata_map given_metadata_;
  std::map<std::string, std::size_t> written_;  ///< The records of each table.
  bool is_open_ = true;
};

namespace {

class direct_writer final : public writer_state {
 public:
  direct_writer(const std::filesystem::path& path, const save_options& options,
                std::vector<table_info> declared, metadata_map metadata)
      : writer_state(path, options, std::move(metadata)),
        sink_(file_.begin(checked({std::move(declared), file_metadata()}))) {
    for (const table_info& table : tables()) {
      indices_.emplace(table.name, indices_.size());
      total_bytes_ += table.data_bytes();
    }
    start_table(0);
  }

 private:
  static contents checked(contents data) {
    for (table_info& table : data.tables) {
      table.packed.reset();
      table.layout = fitting_layout(table.layout, table.record);
      for (list_info& list : table.lists) {
        const std::size_t longest = list.longest == 0 ? list.values : list.longest;
        const std::size_t values = list.values;
        list = list_info::of(list.name, list.values_schema().native());
        list.values = values;
        list.longest = longest;
      }
    }
    check_contents(data);
    return data;
  }

  const std::vector<table_info>& tables() const { return file_.declared().tables; }

  std::string default_table() const override {
    return tables().size() == 1 ? tables()[0].name : "";
  }

  /// Moves on to the first table from `index` on that has records.
  void start_table(std::size_t index) {
    rows_.reset();
    for (index_ = index; index_ < tables().size() && tables()[index_].empty();) ++index_;
    if (index_ == tables().size()) return;
    left_ = tables()[index_];
    rows_ = sink_.write(index_);
  }

  void check(const table_info& batch) override {
    const auto found = indices_.find(batch.name);
    if (found == indices_.end()) {
      fail("there is no table {}; the tables are {}", excerpt(batch.name),
           list_names(names_of(tables())));
    }
    require_same_fields(tables()[found->second], batch);
    if (batch.empty()) return;
    if (found->second > index_) check_complete();
    if (found->second != index_ || batch.count > left_.count) {
      fail("{} was declared with {}, and this batch would make more", table_label(batch),
           count_of(tables()[found->second].count, "record"));
    }
    for (std::size_t k = 0; k < batch.lists.size(); ++k) {
      const list_info& list = batch.lists[k];
      const std::size_t left = left_.lists[k].values;
      if (list.values > left || (batch.count == left_.count && list.values < left) ||
          list.longest > left_.lists[k].longest) {
        fail(
            "list {} was declared with {}, at most {} in a record, and this batch does not fit "
            "that",
            excerpt(list.name), count_of(tables()[index_].lists[k].values, "value"),
            left_.lists[k].longest);
      }
    }
  }

  void check_complete() const override {
    if (index_ == tables().size()) return;
    fail("{} was declared with {}, and still lacks {}", table_label(left_),
         count_of(tables()[index_].count, "record"), left_.count);
  }

  table_writer* admit(const table_info& /*batch*/) override { return rows_.get(); }

  void after(const table_info& batch) override {
    if (batch.empty()) return;
    left_.count -= batch.count;
    for (std::size_t k = 0; k < batch.lists.size(); ++k)
      left_.lists[k].values -= batch.lists[k].values;
    if (left_.count == 0) {
      finished_bytes_ += tables()[index_].data_bytes();
      start_table(index_ + 1);
    }
    if (const auto& progress = file_.options().progress) {
      const std::size_t begun = rows_ ? tables()[index_].data_bytes() - left_.data_bytes() : 0;
      progress(static_cast<double>(finished_bytes_ + begun) /
               static_cast<double>(std::max<std::size_t>(total_bytes_, 1)));
    }
  }

  void complete() override { sink_.finish(); }

  sink& sink_;
  std::map<std::string, std::size_t> indices_;
  std::size_t index_ = 0;  ///< Of the table that is being written.
  table_info left_;        ///< What that still lacks.
  std::unique_ptr<table_writer> rows_;
  std::size_t total_bytes_ = 0;
  std::size_t finished_bytes_ = 0;
};

class spooling_writer final : public writer_state {
 public:
  spooling_writer(const std::filesystem::path& path, const save_options& options,
                  std::map<std::string, std::string> metadata)
      : writer_state(path, options, std::move(metadata)), spool_(path.string(), file_metadata()) {}

 private:
  void check(const table_info& batch) override {
    const table_info* table = spool_.table_named(batch.name);
    if (table) require_same_fields(*table, batch);
    if (!table) check_totals(spool_.contents().tables.size() + 1, 0);
    if (batch.empty() || (table && !table->empty())) return;
    // What the format cannot hold is refused at a table's first records, and not after its last.
    const format_traits& format = traits_of(file_.format());
    contents trial{{batch}, spool_.contents().metadata};
    if (batch.record) trial.tables[0].record = batch.record->native();
    for (const table_info& other : spool_.contents().tables) {
      if (!format.holds.several_tables && !other.empty()) trial.tables.push_back(other);
    }
    output_file unpublished(file_.output().path());
    try {
      format.sink_of(unpublished, trial, file_.options());
    } catch (const argument_error& fault) {
      fail_with(unpublished.path() + ": " + hinted_text(fault));
    }
  }

  table_writer* admit(const table_info& batch) override {
    rows_ = spool_.append(batch);
    return rows_.get();
  }

  void complete() override {
    rows_.reset();
    check_contents(spool_.contents());
    file_.fill(spool_, spool_.contents());
  }

  spool spool_;
  std::unique_ptr<table_writer> rows_;
};

writer_state& state_of_writer(const std::unique_ptr<writer_state>& state) {
  if (!state) fail("the writer has been moved from");
  return *state;
}

}  // namespace
}  // namespace detail

writer::writer(const std::filesystem::path& path, const save_options& options,
               std::map<std::string, std::string> metadata)
    : state_(std::make_unique<detail::spooling_writer>(path, options, std::move(metadata))) {}

writer::writer(const std::filesystem::path& path, std::vector<table_info> tables,
               const save_options& options, std::map<std::string, std::string> metadata)
    : state_(std::make_unique<detail::direct_writer>(path, options, std::move(tables),
                                                     std::move(metadata))) {}

writer::writer(writer&& other) noexcept = default;
writer& writer::operator=(writer&& other) noexcept = default;
writer::~writer() = default;

void writer::write(const csr_view& batch, const std::string& table) {
  detail::state_of_writer(state_).write(batch, table);
}

file_contents writer::finish() { return detail::state_of_writer(state_).finish(); }

file_contents convert_file(const reader& from, const std::filesystem::path& to,
                           const save_options& options, device through) {
  using namespace detail;
  if (through == device::cuda) require_cuda();
  file_in_progress file(to.string(), options);
  const reader_state& whole = reader_access::state(from);
  const auto [fields, is_reversed] = naming_file(
      whole, [&] { return choose_direction(options.fields, whole.outlines(), file.format()); });
  const reader chosen = from.select(fields);
  const reader_state& input = reader_access::state(chosen);
  contents wanted = input.readable();
  if (!traits_of(*input.options.format).takes.layout) {
    for (table_info& table : wanted.tables) table.layout = fitting_layout("columns", table.record);
  }
  file.fill(*input.part, std::move(wanted), through, input.file->path());
  std::vector<std::string> notes = input.notes();
  if (is_reversed) {
    notes.push_back(fmt::format("{} has what the selection makes, so it was applied backwards",
                                input.file->path()));
  }
  return file.publish(std::move(notes));
}

}  // namespace interlane
