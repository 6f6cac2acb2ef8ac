#include "io/transfer.hpp"

#include <algorithm>
#include <atomic>

#include "base/interruption.hpp"
#include "device/cuda.hpp"
#include "device/sharing.hpp"
#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/container/dynamic_vector.hpp"

namespace interlane::detail {
namespace {

/// The plans that take a table's batches from its reader's buffer to its writer's.
class batch_converter {
 public:
  batch_converter(const dynamic_view& from, const dynamic_view& room, device through)
      : stop_(through == device::cuda
                  ? std::optional(dynamic_vector(room.schema(), room.layout().value_or("columns"),
                                                 room.size(), device::cuda))
                  : std::nullopt),
        first_(from, stop_ ? stop_->view() : room),
        second_(stop_ ? std::optional(plan(stop_->view(), room)) : std::nullopt) {}

  void run(const dynamic_view& from, const dynamic_view& to, const convert_options& options) {
    if (!stop_) return first_.run(from, to, options);
    const dynamic_view on_gpu = stop_->view().slice(0, from.size());
    first_.run(from, on_gpu, options);
    second_->run(on_gpu, to, options);
    synchronize(options.stream);
  }

 private:
  std::optional<dynamic_vector> stop_;
  plan first_;
  std::optional<plan> second_;
};

/// Fills `room`, which is for the whole table, with each thread reading a part of the file. Copying
/// from the page cache is half the work, and one thread would do all of that. Returns false, with
/// nothing done, if the reader has no parts.
bool read_in_parts(const table_reader& reader, const dynamic_view& room,
                   const convert_options& options) {
  // Each has a buffer of up to 32 MiB.
  constexpr unsigned most_threads = 8;
  // Whole tiles of the usual widths, and whole cache lines of any column.
  constexpr std::size_t unit = 1024;
  const std::size_t bytes = room.size() * room.schema().size();
  if (bytes < 2 * batch_bytes) return false;
  const unsigned threads = std::min(threads_for(bytes, options.threads), most_threads);
  const std::size_t each = round_up(divide_up<std::size_t>(room.size(), threads), unit);
  std::vector<std::unique_ptr<table_reader>> parts;
  for (std::size_t first = 0; first < room.size(); first += each) {
    parts.push_back(reader.part(first, std::min(each, room.size() - first)));
    if (!parts.back()) return false;
  }
  const int gpu = room.device() == device::cuda ? current_cuda_device() : -1;
  // Only the caller's thread learns of an interruption, and the others must stop with it.
  std::atomic<bool> abandoned = false;
  const auto read_part = [&](unsigned index) {
    const gpu_scope scope(gpu);
    const std::size_t end = std::min((index + 1) * each, room.size());
    std::optional<plan> steps;
    for (std::size_t first = index * each; first < end && !abandoned;) {
      const dynamic_view from = *parts[index]->next(end - first).records;
      const dynamic_view to = room.slice(first, from.size());
      if (!steps) steps.emplace(from, to);
      steps->run(from, to, {.threads = 1, .stream = options.stream});
      first += from.size();
    }
  };
  run_parallel(static_cast<unsigned>(parts.size()), [&](unsigned index) {
    try {
      read_part(index);
    } catch (...) {
      abandoned = true;
      throw;
    }
  });
  return true;
}

}  // namespace

void transfer(const source& from, const contents& wanted, sink& to,
              const transfer_options& options) {
  double total_bytes = 1;  // Never zero: it divides.
  for (const table_info& table : wanted.tables) {
    total_bytes += static_cast<double>(table.data_bytes());
  }
  double fraction = 0;
  for (std::size_t index = 0; index < wanted.tables.size(); ++index) {
    const table_info& table = wanted.tables[index];
    if (table.empty() || table.packed) continue;
    const double share_of_record =
        static_cast<double>(table.data_bytes()) / total_bytes / static_cast<double>(table.count);
    const auto reader = from.read(table);
    const auto writer = to.write(index);
    if (const auto room = writer->room(); room && room->size() == table.count &&
                                          !options.progress && options.through == device::cpu &&
                                          read_in_parts(*reader, *room, options.convert)) {
      writer->commit({table.count});
      continue;
    }
    std::optional<batch_converter> converter;
    for (std::size_t left = table.count; left > 0;) {
      poll_interruption();
      const std::optional<dynamic_view> room = writer->room();
      const batch read = reader->next(room ? std::min(left, room->size()) : left);
      if (room) {
        if (!converter) converter.emplace(*read.records, *room, options.through);
        converter->run(*read.records, room->slice(0, read.count), options.convert);
      }
      writer->commit(read);
      left -= read.count;
      fraction += share_of_record * static_cast<double>(read.count);
      if (options.progress) options.progress(fraction);
    }
  }
  to.finish();
}

}  // namespace interlane::detail
