// Raw bytes: one whole record after another, and nothing else.

#include "interlane/base/arithmetic.hpp"
#include "io/block.hpp"
#include "io/formats.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

class raw_file final : public source {
 public:
  raw_file(const input_file& file, const schema& record)
      : file_(file), block_{arrange(record, "aos"), file.size() / record.size(), {0}} {
    if (const std::size_t rest = file.size() % record.size(); rest != 0) {
      file.fail(
          "its {} bytes are {} of {} bytes and {} left over; is the file cut short, or does "
          "the record text lack a leading `packed`?",
          file.size(), count_of(block_.count, "record"), record.size(), rest);
    }
    contents_.tables.push_back({"", block_.count, record.native()});
  }

  std::unique_ptr<table_reader> read(const table_info& wanted) const override {
    return read_block(file_, block_, *wanted.record);
  }

  std::optional<csr_view> mapped(const std::string& /*table*/, std::byte* file) const override {
    return csr_view{view_of_block(block_, file)};
  }

 private:
  const input_file& file_;
  file_block block_;
};

std::unique_ptr<source> raw_source(const input_file& file, const load_options& options,
                                   reading /*way*/) {
  return std::make_unique<raw_file>(file, *options.record);
}

std::unique_ptr<sink> raw_sink(output_file& file, const contents& data,
                               const save_options& /*options*/) {
  const table_info& table = only_table(file_format::raw, data);
  const std::size_t start = file.extend(checked_multiply(table.count, table.record->size()));
  return block_sink(file, {arrange(*table.record, "aos"), table.count, {start}});
}

}  // namespace

constinit const format_traits raw_format = {
    .id = file_format::raw,
    .name = "raw",
    .endings = ".bin .raw",
    .may_be_empty = true,
    .source_of = raw_source,
    .sink_of = raw_sink,
    .holds = {.schema = false},
};

}  // namespace interlane::detail
