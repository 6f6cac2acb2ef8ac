#include "io/ply_body.hpp"

#include <algorithm>
#include <exception>
#include <type_traits>
#include <utility>

#include "convert/cpu/column_change.hpp"
#include "device/host_memory.hpp"
#include "device/threads.hpp"
#include "interlane/container/dynamic_vector.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

/// A cursor takes in such a piece with one read, unless its last record is long.
constexpr std::size_t ply_piece_bytes = cursor_bytes - cursor_bytes / 16;
/// With hundreds of lists the pieces are longer, so that the marks stay a small part of the file.
constexpr std::size_t piece_bytes_for_list = 1024;
/// Each thread's heap takes 64 MiB of address space.
constexpr unsigned most_ply_threads = 8;

template <class Decoder>
class ply_reader final : public table_reader {
 public:
  ply_reader(const ply_table& table, std::span<const ply_mark> marks, const table_info& stored,
             const table_info& wanted, unsigned threads)
      : table_(table),
        marks_(marks),
        threads_(threads),
        in_(table.file, table.start, table.encoding),
        runs_(ply_runs(table.element)),
        lists_(stored.lists.size()),
        record_bytes_(stored.record ? stored.record->size() : 0),
        batch_bytes_(batch_bytes_with(wanted.lists.size())),
        capacity_(batch_capacity(record_bytes_ + lists_.size() * sizeof(std::size_t), stored.count,
                                 batch_bytes_)) {
    if (stored.record)
      records_.emplace(*ply_record(table.element, table.encoding), "aos", capacity_);
    // Each record writes to every list's lengths. As one block they get huge pages, and as an odd
    // number of words apart they do not crowd a few sets of the cache.
    const std::size_t pitch = capacity_ | 1;
    lengths_ =
        allocate_host(wanted.lists.size() * pitch * sizeof(std::size_t), alignof(std::size_t));
    for (const ply_run& run : runs_) {
      if (run.first->length_type) lists_[run.place].run = &run;
    }
    auto* lengths = reinterpret_cast<std::size_t*>(lengths_.get());
    for (const list_info& list : wanted.lists) {
      wanted_.push_back(&lists_[index_of(stored.lists, list.name)]);
      wanted_.back()->lengths = std::exchange(lengths, lengths + pitch);
    }
  }

  batch next(std::size_t most) override {
    for (list_buffer& list : lists_) list.clear();
    const std::size_t first = done_;
    const std::size_t end = first + std::min(most, capacity_);
    const auto next_mark = std::ranges::upper_bound(marks_, first, {}, &ply_mark::record);
    if (const auto marks = marks_in_batch({next_mark - 1, marks_.end()}, end); marks.size() > 2) {
      read_pieces(marks);
    } else if (first < end) {
      read_in_order(std::min(end, next_mark->record));
    }
    batch read{done_ - first};
    note_oddities_at_end();
    if (records_) read.records = records_->view().slice(0, read.count);
    for (list_buffer* list : wanted_) {
      if (list->used > 0) make_native(*list->run, {list->values.data(), list->used});
      read.lists.push_back(
          {{list->lengths, read.count}, [this, list](std::size_t n) { return take(*list, n); }});
    }
    return read;
  }

 private:
  struct list_buffer {
    const ply_run* run = nullptr;
    std::size_t* lengths = nullptr;  ///< Null unless the list is wanted.
    std::vector<std::byte> values;
    std::size_t used = 0;   ///< Bytes of `values`.
    std::size_t taken = 0;  ///< Likewise.
    /// The last record's values stay in the file if there are too many.
    std::size_t postponed = 0;
    ply_position postponed_at{};

    /// Returns where the next `bytes` go.
    std::byte* extend(std::size_t bytes) {
      if (used + bytes > values.size()) values.resize(2 * (used + bytes));
      return values.data() + std::exchange(used, used + bytes);
    }

    void clear() {
      // Lists that take turns at being long must not each keep a large buffer.
      if (values.size() > 4 * used) values = std::vector<std::byte>();
      used = taken = postponed = 0;
    }
  };

  /// `read_values(list, length)` reads or skips the values of each list that is wanted.
  template <class ReadValues>
  void read_record(Decoder& in, std::size_t index, const ReadValues& read_values) {
    std::byte* record = records_ ? records_->data() + index * record_bytes_ : nullptr;
    in.begin_record();
    for (const ply_run& run : runs_) {
      if (!run.first->length_type) {
        in.read(run, record + run.place, run.count);
        continue;
      }
      const std::size_t length = in.length(run);
      list_buffer& list = lists_[run.place];
      if (list.lengths) list.lengths[index] = length;
      if (list.lengths && length > 0) {
        read_values(list, length);
      } else {
        in.skip(run, length);
      }
    }
    in.end_record();
  }

  /// Stops sooner if the values of the lists fill the batch.
  void read_in_order(std::size_t end) {
    const std::size_t most_buffered = batch_bytes_ + batch_bytes;
    std::size_t buffered = 0;
    const auto read_values = [&](list_buffer& list, std::size_t length) {
      const ply_run& run = *list.run;
      if (length > batch_bytes || buffered + length * run.size > most_buffered) {
        list.postponed = length;
        list.postponed_at = in_.position();
        buffered = most_buffered;
        return in_.skip(run, length);
      }
      in_.read(run, list.extend(length * run.size), length);
      buffered += length * run.size;
    };
    table_.locate_faults(in_, done_, [&] {
      for (std::size_t index = 0; done_ < end && buffered < batch_bytes_; ++done_)
        read_record(in_, index++, read_values);
    });
  }

  /// The marks around the whole pieces that fit a batch. There are none unless it starts at one.
  std::span<const ply_mark> marks_in_batch(std::span<const ply_mark> marks, std::size_t end) const {
    if (marks[0].record != done_) return {};
    const auto is_too_far = [&](const ply_mark& mark) {
      std::size_t bytes = 0;
      for (const list_buffer* list : wanted_) bytes += bytes_between(*list, marks[0], mark);
      return mark.record > end || bytes > batch_bytes_;
    };
    return {marks.begin(), std::ranges::find_if(marks, is_too_far)};
  }

  static std::size_t bytes_between(const list_buffer& list, const ply_mark& from,
                                   const ply_mark& to) {
    return (to.values[list.run->place] - from.values[list.run->place]) * list.run->size;
  }

  void read_pieces(std::span<const ply_mark> marks) {
    for (list_buffer* list : wanted_)
      list->extend(bytes_between(*list, marks.front(), marks.back()));
    const std::size_t pieces = marks.size() - 1;
    std::vector<oddities> noticed(pieces);
    // Of several faults, the one nearest the start is reported.
    std::vector<std::exception_ptr> faults(pieces);
    run_chunks(threads_, pieces, 1, [&](std::size_t i, std::size_t /*one*/) {
      try {
        noticed[i] = read_piece(marks.front(), marks[i], marks[i + 1]);
      } catch (const file_error&) {
        faults[i] = std::current_exception();
      }
    });
    for (std::size_t i = 0; i < pieces; ++i) {
      if (faults[i]) std::rethrow_exception(faults[i]);
      noticed_.merge(noticed[i], 0);
    }
    noticed_.merge(in_.noticed(), 0);
    in_ = Decoder(table_.file, marks.back().at, table_.encoding);
    done_ = marks.back().record;
  }

  /// The batch starts at `origin`.
  oddities read_piece(const ply_mark& origin, const ply_mark& start, const ply_mark& end) {
    Decoder in(table_.file, start.at, table_.encoding);
    std::vector<std::span<std::byte>> rooms(lists_.size());
    for (list_buffer* list : wanted_) {
      rooms[list->run->place] =
          std::span(list->values)
              .subspan(bytes_between(*list, origin, start), bytes_between(*list, start, end));
    }
    const auto read_values = [&](const list_buffer& list, std::size_t length) {
      const ply_run& run = *list.run;
      std::span<std::byte>& room = rooms[run.place];
      if (length > room.size() || length * run.size > room.size()) table_.file.fail_as_changed();
      in.read(run, room.data(), length);
      room = room.subspan(length * run.size);
    };
    std::size_t record = start.record;
    table_.locate_faults(in, record, [&] {
      for (; record < end.record; ++record) read_record(in, record - origin.record, read_values);
    });
    if (!std::ranges::all_of(rooms, std::ranges::empty)) table_.file.fail_as_changed();
    return in.noticed();
  }

  std::span<const std::byte> take(list_buffer& list, std::size_t most) {
    const ply_run& run = *list.run;
    most = std::min(most, batch_bytes);
    if (list.taken < list.used) {
      const std::size_t bytes = std::min(most * run.size, list.used - list.taken);
      return std::span(list.values).subspan(std::exchange(list.taken, list.taken + bytes), bytes);
    }
    const std::size_t count = std::min({most, list.postponed, batch_bytes / run.size});
    Decoder in(table_.file, list.postponed_at, table_.encoding);
    piece_.resize(count * run.size);
    table_.locate_faults(in, done_ - 1, [&] { in.read(run, piece_.data(), count); });
    make_native(run, piece_);
    list.postponed -= count;
    list.postponed_at = in.position();
    noticed_.merge(in.noticed(), 0);
    note_oddities_at_end();
    return piece_;
  }

  void make_native(const ply_run& list, std::span<std::byte> values) const {
    cpu::reverse_numbers(ply_reversed_size(table_.encoding, list.size), values.data(),
                         values.data(), values.size());
  }

  void note_oddities_at_end() {
    const auto waits = [](const list_buffer& list) { return list.postponed > 0; };
    if (done_ < table_.element.count || std::any_of(lists_.begin(), lists_.end(), waits)) return;
    noticed_.merge(in_.noticed(), 0);
    noticed_.note(table_.file, [](std::size_t line) { return line; });
  }

  ply_table table_;
  std::span<const ply_mark> marks_;
  unsigned threads_;
  Decoder in_;
  std::vector<ply_run> runs_;
  std::vector<list_buffer> lists_;
  std::vector<list_buffer*> wanted_;
  std::size_t record_bytes_;
  std::size_t batch_bytes_;
  std::size_t capacity_;
  std::shared_ptr<std::byte> lengths_;
  std::optional<dynamic_vector> records_;
  std::vector<std::byte> piece_;  ///< Of a postponed list.
  std::size_t done_ = 0;
  oddities noticed_;
};

template <class Decoder>
std::vector<ply_mark> walk_table(const ply_table& table, std::vector<list_info>& lists) {
  Decoder in(table.file, table.start, table.encoding);
  const std::vector<ply_run> runs = ply_runs(table.element);
  // Lines need only be counted, unless the file is too short to hold a digit for every value.
  [[maybe_unused]] const bool plain_lines =
      lists.empty() && table.element.count <= table.file.size() / table.element.properties.size();
  const std::size_t piece_bytes = std::max(ply_piece_bytes, lists.size() * piece_bytes_for_list);
  std::size_t record = 0;
  std::vector<ply_mark> marks;
  const auto add_mark = [&] {
    ply_mark& mark = marks.emplace_back(ply_mark{record, in.position(), {}});
    for (const list_info& list : lists) mark.values.push_back(list.values);
  };
  table.locate_faults(in, record, [&] {
    for (std::size_t piece_end = 0; record < table.element.count; ++record) {
      if (in.position().offset >= piece_end) {
        add_mark();
        piece_end = in.position().offset + piece_bytes;
      }
      in.begin_record();
      if constexpr (std::is_same_v<Decoder, ply_text_decoder>) {
        in.check_separators(record == 0);
        // A wrong header shows in the first line, and a file cut short in the last.
        if (plain_lines && record > 0 && record + 1 < table.element.count) {
          in.skip_line();
          continue;
        }
      }
      for (const ply_run& run : runs) {
        const std::size_t count = run.first->length_type ? in.length(run) : run.count;
        in.skip(run, count);
        if (!run.first->length_type) continue;
        lists[run.place].values += count;
        lists[run.place].longest = std::max(lists[run.place].longest, count);
      }
      in.end_record();
    }
  });
  add_mark();
  return marks;
}

}  // namespace

std::vector<ply_mark> walk_ply_table(const ply_table& table, std::vector<list_info>& lists) {
  return table.encoding == ply_encoding::ascii ? walk_table<ply_text_decoder>(table, lists)
                                               : walk_table<ply_binary_decoder>(table, lists);
}

std::unique_ptr<table_reader> read_ply_table(const ply_table& table,
                                             std::span<const ply_mark> marks,
                                             const table_info& stored, const table_info& wanted,
                                             unsigned thread_limit) {
  const unsigned threads = std::min(threads_for(table.file.size(), thread_limit), most_ply_threads);
  if (table.encoding == ply_encoding::ascii)
    return std::make_unique<ply_reader<ply_text_decoder>>(table, marks, stored, wanted, threads);
  return std::make_unique<ply_reader<ply_binary_decoder>>(table, marks, stored, wanted, threads);
}

}  // namespace interlane::detail
