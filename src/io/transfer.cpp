#include "io/transfer.hpp"

#include <algorithm>

#include "device/cuda.hpp"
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
    std::optional<batch_converter> converter;
    for (std::size_t left = table.count; left > 0;) {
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
