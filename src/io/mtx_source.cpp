// Entries become rows in two steps: count each row's, and then move each into its place, in the
// file's order. The three ways to read differ in what they keep between the steps:
//
//   at once        every parsed entry        for load(), which is then one parse
//   in row order   the entries of a few rows after a first pass that measures the matrix
//   in any order   only the counts           and the file is parsed again to place the entries

#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/interruption.hpp"
#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"
#include "io/formats.hpp"
#include "io/memory.hpp"
#include "io/mtx_entries.hpp"
#include "ragged/table.hpp"

namespace interlane::detail {
namespace {

/// The lists that a matrix of this kind has, without their sizes.
template <class Index>
std::vector<list_info> mtx_lists(mtx_field field) {
  std::vector<list_info> lists = {{"indices", type_of_leaf<Index>()}};
  if (field == mtx_field::pattern) return lists;
  lists.push_back({"values", leaf_type::of(field == mtx_field::integer            ? scalar::i64
                                           : field == mtx_field::unsigned_integer ? scalar::u64
                                                                                  : scalar::f64)});
  if (field == mtx_field::complex) lists.push_back({"imaginary", leaf_type::of(scalar::f64)});
  return lists;
}

/// An empty row takes memory but no text, so a tiny file could otherwise claim all there is.
void require_memory_for_rows(const input_file& file, std::size_t rows, std::size_t lists) {
  const auto memory = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (rows <= memory / sizeof(std::size_t) / lists) return;
  file.fail("the offsets of its {} rows alone need more memory than this machine has", rows);
}

/// Some neighbouring rows, made by count(), allocate(), place() and finish(). Entries of other rows
/// are passed over. Each thread takes a share of the rows.
template <class Index>
class row_band {
 public:
  using pieces = std::vector<mtx_piece<Index>>;

  row_band(const input_file& file, const mtx_header& header, std::size_t first, std::size_t count,
           unsigned threads)
      : file_(&file),
        field_(header.field),
        symmetry_(header.symmetry),
        first_(first),
        count_(count),
        threads_(threads) {
    const std::vector<list_info> lists = mtx_lists<Index>(field_);
    if (count > batch_bytes) require_memory_for_rows(file, count, lists.size());
    rows_.lists.reserve(lists.size());
    for (const list_info& list : lists)
      rows_.lists.push_back(make_list(list.name, list.type, rows_.lists.empty() ? count : 0, 0));
  }

  void count(const pieces& parts) {
    each_entry(parts, [counts = cursors()](std::size_t row, auto&&...) { ++counts[row]; });
  }

  /// Each row's number of entries, until allocate().
  std::span<const std::size_t> counts() { return {cursors(), count_}; }

  void allocate() {
    for (std::size_t& cursor : std::span(cursors(), count_))
      total_ += std::exchange(cursor, total_);
    for (list_field& list : rows_.lists)
      list.values = make_array(list.values.schema().leaves()[0].type, total_);
  }

  void place(const pieces& parts) {
    const auto values_of = [&](std::size_t k) {
      return k < rows_.lists.size() ? items_of<std::uint64_t>(rows_.lists[k].values) : nullptr;
    };
    each_entry(parts,
               [this, next = cursors(), total = total_,
                to_index = items_of<Index>(rows_.lists[0].values), to_value = values_of(1),
                to_imaginary = values_of(2), integer = field_ == mtx_field::integer,
                skew = symmetry_ == matrix_symmetry::skew_symmetric,
                conjugate = symmetry_ != matrix_symmetry::symmetric](
                   std::size_t row, Index column, const auto& part, std::size_t i, bool mirror) {
                 const std::size_t at = next[row]++;
                 if (at >= total) [[unlikely]]
                   file_->fail_as_changed();
                 to_index[at] = column;
                 if (!to_value) return;
                 const std::uint64_t value = part.entries[i].value;
                 to_value[at] = !(mirror && skew) ? value : integer ? 0 - value : value ^ sign_bit;
                 if (to_imaginary)
                   to_imaginary[at] = part.imaginary[i] ^ (mirror && conjugate ? sign_bit : 0);
               });
  }

  table finish() {
    if (!std::is_sorted(cursors(), cursors() + count_)) file_->fail_as_changed();
    for (std::size_t k = 1; k < rows_.lists.size(); ++k)
      rows_.lists[k].offsets = rows_.lists[0].offsets;
    return std::move(rows_);
  }

  table gather(const pieces& parts) {
    count(parts);
    allocate();
    place(parts);
    return finish();
  }

 private:
  /// Row r counts and then advances in offset r + 1, which ends as the start of the next row.
  std::size_t* cursors() { return items_of<std::size_t>(rows_.lists[0].offsets) + 1; }

  /// Calls `visit(row in the band, column, piece, number, is_mirror_image)`.
  template <class Visit>
  void each_entry(const pieces& parts, const Visit& visit) const {
    const bool mirrored = symmetry_ != matrix_symmetry::general;
    run_chunks(threads_, count_, divide_up<std::size_t>(count_, threads_),
               [&, band = first_](std::size_t share, std::size_t count) {
                 const std::size_t first = band + share;
                 for (const mtx_piece<Index>& part : parts) {
                   if (!mirrored && (part.most_row < first || part.least_row >= first + count))
                     continue;
                   poll_interruption();
                   for (std::size_t i = 0; i < part.entries.size(); ++i) {
                     const auto [row, column, value] = part.entries[i];
                     if (row - first < count) visit(row - band, column, part, i, false);
                     if (mirrored && column - first < count && row != column)
                       visit(column - band, row, part, i, true);
                   }
                 }
               });
  }

  const input_file* file_;
  mtx_field field_;
  matrix_symmetry symmetry_;
  std::size_t first_;
  std::size_t count_;
  unsigned threads_;
  std::size_t total_ = 0;
  table rows_;
};

/// The chunks of a general matrix whose entries come row by row.
template <class Index>
class ordered_chunks {
 public:
  ordered_chunks(const input_file& file, mtx_header header, mtx_parser<Index> parser)
      : file_(file), header_(std::move(header)), parser_(std::move(parser)) {}

  table operator()() {
    // A row is complete once a later one has begun.
    while (complete_ <= next_) {
      if (complete_ == header_.rows) file_.fail_as_changed();
      for (mtx_piece<Index>& part : parser_.step_again()) {
        complete_ = std::max(complete_, part.most_row);
        held_.push_back(std::move(part));
      }
      if (parser_.done()) complete_ = header_.rows;
    }
    constexpr std::size_t most_rows = 256 << 10;
    const std::size_t count = std::min(complete_ - next_, most_rows);
    table chunk = row_band<Index>(file_, header_, next_, count, parser_.threads()).gather(held_);
    next_ += count;
    std::erase_if(held_, [&](const mtx_piece<Index>& part) { return part.most_row < next_; });
    return chunk;
  }

 private:
  const input_file& file_;
  mtx_header header_;
  mtx_parser<Index> parser_;
  std::vector<mtx_piece<Index>> held_;
  std::size_t next_ = 0;
  std::size_t complete_ = 0;
};

template <class Index>
class mtx_opener {
 public:
  mtx_opener(const input_file& file, const mtx_header& header, unsigned threads)
      : file_(file), header_(header), threads_(threads) {}

  std::unique_ptr<source> at_once() {
    parser text = start(text_pieces::pace::at_once);
    const pieces parts = first_step(text);
    if (has_both_halves()) refuse_mirror_images(parts);
    text.note_oddities();
    dataset data{.tables = {}, .metadata = std::move(metadata_)};
    data.tables.push_back(all_rows(text).gather(parts));
    return owning_source(std::move(data));
  }

  std::unique_ptr<source> in_steps() {
    if (auto ordered = mirrored_ ? nullptr : in_row_order()) return ordered;
    // With fewer entries, the memory that a second parse saves is not worth its time.
    constexpr std::size_t few_entries = std::size_t{1} << 20;
    return header_.entries < few_entries ? at_once() : in_any_order();
  }

 private:
  using parser = mtx_parser<Index>;
  using pieces = std::vector<mtx_piece<Index>>;

  /// Begins a first pass.
  parser start(text_pieces::pace speed) {
    metadata_ = {{columns_key, std::to_string(header_.columns)}};
    keep_comments(header_.comments, metadata_);
    return {file_, header_, threads_, speed};
  }

  /// A step of the first pass.
  pieces first_step(parser& text) {
    pieces parts = text.step();
    for (const mtx_piece<Index>& part : parts) {
      keep_comments(part.comments, metadata_);
      above_ |= part.above;
      below_ |= part.below;
    }
    return parts;
  }

  bool has_both_halves() const { return mirrored_ && above_ && below_; }

  row_band<Index> all_rows(const parser& text) const {
    return {file_, header_, 0, header_.rows, text.threads()};
  }

  contents measured(std::size_t entries, std::size_t longest) {
    table_info rows{.name = "", .count = header_.rows, .lists = mtx_lists<Index>(header_.field)};
    for (list_info& list : rows.lists) {
      list.values = entries;
      list.longest = longest;
    }
    return {{std::move(rows)}, std::move(metadata_)};
  }

  /// Null, as soon as an entry is out of order.
  std::unique_ptr<source> in_row_order() {
    const parser unread = start(text_pieces::pace::in_steps);
    parser text = unread;
    text.pass_over_reals();
    std::size_t row = 0;
    std::size_t length = 0;
    std::size_t longest = 0;
    do {
      for (const mtx_piece<Index>& part : first_step(text)) {
        for (const auto& next : part.entries) {
          if (next.row < row) return nullptr;
          length = std::exchange(row, next.row) == next.row ? length + 1 : 1;
          longest = std::max(longest, length);
        }
      }
    } while (!text.done());
    text.note_oddities();
    return chunked_source(file_, measured(header_.entries, longest),
                          ordered_chunks<Index>(file_, header_, unread));
  }

  std::unique_ptr<source> in_any_order() {
    const parser unread = start(text_pieces::pace::in_steps);
    parser text = unread;
    text.pass_over_reals();
    row_band<Index> counted = all_rows(text);
    do {
      counted.count(first_step(text));
      if (has_both_halves()) return at_once();
    } while (!text.done());
    text.note_oddities();
    const auto counts = counted.counts();
    contents held = measured(std::reduce(counts.begin(), counts.end()),
                             *std::max_element(counts.begin(), counts.end()));
    return chunked_source(file_, std::move(held),
                          [band = std::move(counted), again = unread]() mutable {
                            band.allocate();
                            while (!again.done()) band.place(again.step_again());
                            return band.finish();
                          });
  }

  /// Mirroring an entry whose mirror image is listed too would silently double it.
  void refuse_mirror_images(const pieces& parts) const {
    std::vector<std::pair<Index, Index>> above;
    for (const mtx_piece<Index>& part : parts) {
      for (const auto& next : part.entries) {
        if (next.row < next.column) above.emplace_back(next.column, next.row);
      }
    }
    std::sort(above.begin(), above.end());
    for (const mtx_piece<Index>& part : parts) {
      poll_interruption();
      for (const auto& next : part.entries) {
        if (!std::binary_search(above.begin(), above.end(), std::pair(next.row, next.column)))
          continue;
        file_.fail(
            "a {0} file lists one half, but this has both ({1}, {2}) and ({2}, {1}); if it "
            "lists every entry, write general in its banner",
            symmetry_name(header_.symmetry), next.row + 1, next.column + 1);
      }
    }
  }

  const input_file& file_;
  const mtx_header& header_;
  unsigned threads_;
  bool mirrored_ = header_.symmetry != matrix_symmetry::general;
  bool above_ = false;
  bool below_ = false;
  std::map<std::string, std::string> metadata_;
};

/// The field to try when a value does not fit the one tried last.
mtx_field wider_field(const mtx_header& tried, mtx_field declared, mtx_misfit value) {
  // The mirror images of a skew-symmetric matrix need a sign.
  if (!value.is_integer || tried.field != declared ||
      tried.symmetry == matrix_symmetry::skew_symmetric) {
    return mtx_field::real;
  }
  return declared == mtx_field::integer ? mtx_field::unsigned_integer : mtx_field::integer;
}

/// Calls `open` with an opener whose indices are as narrow as the matrix allows.
template <class Open>
std::unique_ptr<source> open_mtx(const input_file& file, unsigned threads, const Open& open) {
  mtx_header header = read_mtx_header(file);
  const mtx_field declared = header.field;
  std::unique_ptr<source> opened;
  while (!opened) {
    try {
      opened = std::max(header.rows, header.columns) > UINT32_MAX
                   ? open(mtx_opener<std::uint64_t>(file, header, threads))
                   : open(mtx_opener<std::uint32_t>(file, header, threads));
    } catch (const mtx_misfit& value) {
      header.field = wider_field(header, declared, value);
    }
  }
  if (header.field != declared) {
    file.note(fmt::format("the banner says {}, but not every value is one; they are read as {}",
                          field_name(declared), field_name(header.field)));
  }
  return opened;
}

}  // namespace

std::unique_ptr<source> mtx_source(const input_file& file, const load_options& options,
                                   reading way) {
  return open_mtx(file, options.threads, [way](auto opener) {
    return way == reading::whole ? opener.at_once() : opener.in_steps();
  });
}

}  // namespace interlane::detail
