#include "io/transfer.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "base/interruption.hpp"
#include "device/cuda.hpp"
#include "device/sharing.hpp"
#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {

bool read_in_parts(const table_reader& reader, std::size_t start,
                   std::span<const dynamic_view> rooms, const convert_options& options) {
  const dynamic_view& room = rooms[0];
  const std::size_t count = (rooms.size() - 1) * room.size() + rooms.back().size();
  // Their buffers take up to 256 MiB in all.
  const unsigned most_threads = room.device() == device::cuda ? 16 : 8;
  // Whole tiles of the usual widths, and whole cache lines of any column, unless records are large.
  const std::size_t unit = std::bit_floor(batch_capacity(room.schema().size(), 1024));
  const std::size_t bytes = count * room.schema().size();
  if (bytes < 2 * batch_bytes) return false;
  const unsigned threads = std::min(threads_for(bytes, options.threads), most_threads);
  const std::size_t each = round_up(divide_up<std::size_t>(count, threads), unit);
  std::vector<std::unique_ptr<table_reader>> parts;
  for (std::size_t first = 0; first < count; first += each) {
    parts.push_back(reader.part(start + first, std::min(each, count - first), room.device()));
    if (!parts.back()) return false;
  }
  const int gpu = room.device() == device::cuda ? current_gpu() : -1;
  // Only the caller's thread learns of an interruption, and the others must stop with it.
  std::atomic<bool> abandoned = false;
  // The parts before one with a value that does not fit go on, since they may have an earlier one.
  std::vector<std::optional<value_error>> faults(parts.size());
  std::atomic<std::size_t> faulty_part = parts.size();
  const auto read_part = [&](unsigned index) {
    const gpu_scope scope(gpu);
    const std::size_t end = std::min((index + 1) * each, count);
    batch_plan steps({.threads = 1, .stream = options.stream, .whole_count = count});
    for (std::size_t first = index * each; first < end && !abandoned && index < faulty_part;) {
      poll_interruption();
      counting_from(first, [&] {
        const std::size_t inside = first % room.size();
        const dynamic_view to =
            rooms[first / room.size()].slice(inside, std::min(end - first, room.size() - inside));
        std::size_t taken = parts[index]->read_as_it_is(to);
        if (taken == 0) {
          const dynamic_view from = *parts[index]->next(to.size()).records;
          taken = from.size();
          steps.run(from, to.slice(0, taken));
        }
        first += taken;
      });
    }
  };
  run_parallel(static_cast<unsigned>(parts.size()), [&](unsigned index) {
    try {
      read_part(index);
    } catch (const value_error& fault) {
      faults[index] = fault;
      faulty_part = index;
    } catch (...) {
      abandoned = true;
      throw;
    }
  });
  for (const std::optional<value_error>& fault : faults) {
    if (fault) throw value_error(*fault);
  }
  return true;
}

void counting_in_file(const std::string& path, const table_info& table, std::size_t first,
                      function_ref<void()> action) {
  try {
    action();
  } catch (const value_error& fault) {
    if (path.empty()) throw fault.at(first + fault.record());
    throw fault.at(first + fault.record(),
                   path + ": " + (table.name.empty() ? "" : table_label(table) + ": "));
  }
}

void batch_plan::run(const dynamic_view& from, const dynamic_view& to) {
  if (!direct_ || !direct_->fits(from, to)) {
    through_gpu_.reset();
    direct_ = kept_plan(from, to);
  }
  if (through_ == device::cpu) return direct_->run_fitting(from, to, options_);
  if (!through_gpu_) through_gpu_ = std::make_unique<staged_plan>(direct_->in_order().routes());
  const bool all_fit =
      through_gpu_->run(view_access::stored(from), view_access::stored(to), device::cuda, options_);
  synchronize(options_.stream);
  if (!all_fit) direct_->check(from, to, options_);
}

void move_records(table_reader& from, table_writer& to, std::size_t count, batch_plan& steps,
                  const std::function<void(std::size_t)>& moved) {
  for (std::size_t left = count; left > 0;) {
    poll_interruption();
    const std::optional<dynamic_view> room = to.room();
    std::size_t taken = 0;
    counting_from(count - left, [&] {
      const std::size_t most = room ? std::min(left, room->size()) : left;
      const bool may_skip_plan = room && steps.is_direct();
      if (may_skip_plan) taken = from.read_as_it_is(room->slice(0, most));
      if (taken != 0) return to.commit({taken});
      const batch read = from.next(most);
      taken = read.count;
      if (may_skip_plan && to.write_as_it_is(read)) return;
      if (room) steps.run(*read.records, room->slice(0, read.count));
      to.commit(read);
    });
    left -= taken;
    if (moved) moved(taken);
  }
}

void transfer(const source& from, const contents& wanted, sink& to,
              const transfer_options& options) {
  double total_bytes = 0;
  for (const table_info& table : wanted.tables) {
    total_bytes += static_cast<double>(table.data_bytes());
  }
  double fraction = 0;
  for (std::size_t index = 0; index < wanted.tables.size(); ++index) {
    const table_info& table = wanted.tables[index];
    if (table.empty() || table.packed) continue;
    const double share_of_record = static_cast<double>(table.data_bytes()) /
                                   std::max(total_bytes, 1.0) / static_cast<double>(table.count);
    const auto reader = from.read(table);
    const auto writer = to.write(index);
    counting_in_file(options.path, table, from.contents().first_record, [&] {
      if (const auto room = writer->room();
          room && room->size() == table.count && table.lists.empty() && !options.progress &&
          options.through == device::cpu &&
          read_in_parts(*reader, 0, {&*room, 1}, options.convert)) {
        writer->commit({table.count});
        return;
      }
      batch_plan steps(options.convert, options.through);
      move_records(*reader, *writer, table.count, steps, [&](std::size_t count) {
        fraction += share_of_record * static_cast<double>(count);
        if (options.progress) options.progress(std::min(fraction, 1.0));
      });
    });
  }
  to.finish();
}

}  // namespace interlane::detail
