#include "io/transfer.hpp"

#include <algorithm>
#include <atomic>

#include "base/interruption.hpp"
#include "convert/staged_plan.hpp"
#include "device/cuda.hpp"
#include "device/sharing.hpp"
#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {
namespace {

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
  const int gpu = room.device() == device::cuda ? current_gpu() : -1;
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
    std::optional<plan> direct;
    std::optional<staged_plan> through_gpu;
    for (std::size_t left = table.count; left > 0;) {
      poll_interruption();
      const std::optional<dynamic_view> room = writer->room();
      const batch read = reader->next(room ? std::min(left, room->size()) : left);
      if (room && options.through == device::cuda) {
        if (!through_gpu)
          through_gpu.emplace(
              find_routes(view_access::shape(*read.records), view_access::shape(*room)));
        through_gpu->run(*read.records, room->slice(0, read.count), device::cuda, options.convert);
        synchronize(options.convert.stream);
      } else if (room) {
        if (!direct) direct.emplace(*read.records, *room);
        direct->run(*read.records, room->slice(0, read.count), options.convert);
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
