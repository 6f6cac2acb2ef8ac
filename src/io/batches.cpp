// Batches are filled a *round* at a time. For the host a round is one batch, which is read when it
// is asked for. For a GPU it is enough batches to keep several threads busy, and the next round
// is read while the caller uses this one.

#include "io/batches.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <future>
#include <system_error>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "container/block_to_fill.hpp"
#include "device/sharing.hpp"
#include "interlane/base/interruption.hpp"
#include "interlane/base/trace.hpp"
#include "interlane/device/gpu_scope.hpp"
#include "interlane/ragged/rows.hpp"
#include "io/memory.hpp"
#include "io/text.hpp"
#include "io/transfer.hpp"

namespace interlane {
namespace detail {

// The first batch should come soon, but starting and ending a round takes as long as uploading
// 40 MB. So each round is twice as large as the one before.
constexpr std::size_t first_round_bytes = std::size_t{16} << 20;
constexpr std::size_t largest_round_bytes = std::size_t{256} << 20;
// A smaller table is there before a thread would have started.
constexpr std::size_t least_bytes_ahead = std::size_t{1} << 20;
// Each batch is an allocation, so with more of them the first would keep its caller waiting.
constexpr std::size_t most_round_batches = 128;

/// Fills one batch. How many values its lists have shows only as they come.
class batch_writer final : public table_writer {
 public:
  batch_writer(const table_info& rows, table& made)
      : rows_(rows), made_(made), lists_(rows.lists.size()) {}

  std::optional<dynamic_view> room() override {
    if (!made_.records) return std::nullopt;
    return made_.records->view().slice(done_, made_.records->size() - done_);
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

  void add_lists(device where, const convert_options& options) {
    for (std::size_t k = 0; k < lists_.size(); ++k) {
      const auto& [offsets, values] = lists_[k];
      const csr_list list(rows_.lists[k].name, view_of_array(offsets, device::cpu),
                          {rows_.lists[k].values_schema(), "aos", values.data(), offsets.back()});
      made_.lists.push_back(concat({&list, 1}, where, options));
    }
  }

 private:
  struct growing_list {
    std::vector<std::size_t> offsets = {0};
    std::vector<std::byte> values = {};
  };

  const table_info& rows_;
  table& made_;
  std::vector<growing_list> lists_;
  std::size_t done_ = 0;
};

struct batch_round {
  std::deque<table> batches;
  std::exception_ptr failure;  ///< It comes after those batches.
};

/// Reads one round after another, on any thread.
class round_reader {
 public:
  round_reader(batch_origin from, const table_info& wanted, std::size_t count, device where)
      : from_(std::move(from)),
        rows_(wanted),
        shape_(wanted.record ? arrange(wanted.record->native(), wanted.layout) : nullptr),
        batch_size_(std::min(count, wanted.count)),
        where_(where),
        gpu_(where == device::cuda ? current_gpu() : any_gpu),
        stream_(where == device::cuda ? make_side_stream() : nullptr),
        options_{from_.threads, stream_.get()},
        stored_(wanted.empty() ? nullptr : from_.rows->read(wanted)) {}

  bool is_finished() const { return stored_ == nullptr || done_ == rows_.count; }

  batch_round next() {
    const trace_range traced("load");
    batch_round made;
    const std::size_t start = done_;
    try {
      const gpu_scope scope(gpu_);
      counting_in_file(from_.path, rows_, from_.rows->contents().first_record + start,
                       [&] { fill(made.batches); });
    } catch (...) {
      made.failure = std::current_exception();
      made.batches.resize((done_ - start) / batch_size_);
    }
    if (where_ == device::cuda) {
      const gpu_scope scope(gpu_);
      synchronize(options_.stream);
    }
    return made;
  }

 private:
  std::size_t round_size() const {
    if (where_ == device::cpu) return batch_size_;
    const std::size_t record_bytes = rows_.data_bytes() / rows_.count + 1;
    const std::size_t round_bytes =
        std::min(first_round_bytes + done_ * record_bytes, largest_round_bytes);
    return batch_size_ *
           std::clamp<std::size_t>(round_bytes / record_bytes / batch_size_, 1, most_round_batches);
  }

  /// `done_` follows the batches that are whole.
  void fill(std::deque<table>& batches) {
    const std::size_t start = done_;
    const std::size_t end = std::min(start + round_size(), rows_.count);
    std::vector<dynamic_view> rooms;
    for (std::size_t first = start; first < end; first += batch_size_) {
      table& made = batches.emplace_back(table{rows_.name, std::nullopt});
      if (!shape_) continue;
      rooms.push_back(made.records.emplace(
          vector_to_fill(shape_, std::min(batch_size_, end - first), where_, options_.stream)));
    }
    if (rows_.lists.empty() && is_read_in_parts(rooms)) {
      done_ = end;
      return;
    }
    for (table& made : batches) {
      const std::size_t count = std::min(batch_size_, end - done_);
      batch_writer filling(rows_, made);
      counting_from(done_ - start, [&] { move_records(*stored_, filling, count, steps_); });
      filling.add_lists(where_, options_);
      done_ += count;
    }
  }

  /// If a value does not fit, the round is read again in order, for the batches before that one.
  bool is_read_in_parts(std::span<const dynamic_view> rooms) {
    try {
      if (!read_in_parts(*stored_, done_, rooms, options_)) return false;
    } catch (const value_error&) {
      return false;
    }
    for (const dynamic_view& room : rooms) stored_->skip(room.size());
    return true;
  }

  batch_origin from_;
  table_info rows_;
  shared_geometry shape_;
  std::size_t batch_size_;
  device where_;
  int gpu_;
  std::shared_ptr<CUstream_st> stream_;
  convert_options options_;
  batch_plan steps_{options_};
  std::unique_ptr<table_reader> stored_;
  std::size_t done_ = 0;
};

class batch_state {
 public:
  batch_state(batch_origin from, const table_info& wanted, std::size_t count, device where)
      : rounds_(std::move(from), wanted, count, where),
        reads_ahead_(where == device::cuda && wanted.data_bytes() >= least_bytes_ahead) {
    read_ahead();
  }
  batch_state(const batch_state&) = delete;
  batch_state& operator=(const batch_state&) = delete;
  ~batch_state() {
    // A forked child does not have the thread, and would wait for it for ever.
    if (ahead_ && getpid() != process_) std::ignore = ahead_.release();
  }

  static batch_reader reader_of(std::unique_ptr<batch_state> state) {
    return batch_reader(std::move(state));
  }

  std::optional<table> next() {
    if (current_.batches.empty() && !current_.failure) take_round();
    if (current_.batches.empty()) {
      if (current_.failure) std::rethrow_exception(current_.failure);
      return std::nullopt;
    }
    table made = std::move(current_.batches.front());
    current_.batches.pop_front();
    return made;
  }

 private:
  void read_ahead() {
    if (!reads_ahead_ || current_.failure || rounds_.is_finished()) return;
    try {
      ahead_ = std::make_unique<std::future<batch_round>>(
          std::async(std::launch::async, [this] { return rounds_.next(); }));
    } catch (const std::system_error&) {
      reads_ahead_ = false;  // No thread can start, so each round is read when it is asked for.
    }
  }

  void take_round() {
    if (!ahead_) {
      if (!rounds_.is_finished()) current_ = rounds_.next();
      return;
    }
    if (getpid() != process_) fail("these batches belong to the process that this was forked from");
    constexpr std::chrono::milliseconds poll_period{20};
    while (ahead_->wait_for(poll_period) != std::future_status::ready) poll_interruption();
    current_ = std::exchange(ahead_, nullptr)->get();
    read_ahead();
  }

  round_reader rounds_;
  bool reads_ahead_;
  pid_t process_ = reads_ahead_ ? getpid() : 0;
  batch_round current_;
  std::unique_ptr<std::future<batch_round>> ahead_;  ///< Last, so that its thread ends first.
};

batch_reader read_in_batches(batch_origin from, const table_info& wanted, std::size_t count,
                             device where) {
  if (count == 0) fail("a batch needs at least one record");
  return batch_state::reader_of(
      std::make_unique<batch_state>(std::move(from), wanted, count, where));
}

}  // namespace detail

batch_reader batches(const table_view& rows, std::size_t count, const read_options& options,
                     unsigned threads) {
  using namespace detail;
  if (options.device == device::cuda) require_cuda();
  if (!rows.null_masks.empty())
    fail("field {} has nulls; select it with `missing`", excerpt(rows.null_masks[0].from));
  const shared_source source = memory_source({rows}, {}, nullptr);
  contents wanted = source->contents();
  if (options.layout) set_layout(wanted, *options.layout);
  return read_in_batches({nullptr, source, {}, threads}, wanted.tables[0], count, options.device);
}

batch_reader::batch_reader(std::unique_ptr<detail::batch_state> state) : state_(std::move(state)) {}
batch_reader::batch_reader(batch_reader&& other) noexcept = default;
batch_reader& batch_reader::operator=(batch_reader&& other) noexcept = default;
batch_reader::~batch_reader() = default;

std::optional<table> batch_reader::next() {
  // It is put back only on success, since a failure leaves the file at an unknown place.
  std::unique_ptr<detail::batch_state> state = std::move(state_);
  std::optional<table> made = state ? state->next() : std::nullopt;
  if (made) state_ = std::move(state);
  return made;
}

}  // namespace interlane
