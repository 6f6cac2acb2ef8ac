#pragma once

#include <functional>
#include <memory>
#include <numeric>
#include <optional>

#include "convert/plan_state.hpp"
#include "interlane/base/device.hpp"
#include "interlane/convert/convert.hpp"
#include "io/stream.hpp"

namespace interlane::detail {

struct transfer_options {
  convert_options convert = {};
  /// With `cuda`, each batch changes its layout on the GPU on its way from host to host.
  device through = device::cpu;
  /// Told the fraction that is done, after each batch.
  std::function<void(double)> progress = {};
  /// Of the file that a value_error names.
  std::string path = {};
};

/// Runs `action`, which counts records from `first`, and adds that to the index of its value_error.
template <class Action>
void counting_from(std::size_t first, const Action& action) {
  try {
    action();
  } catch (const value_error& fault) {
    throw fault.at(first + fault.record());
  }
}

/// The same, and the error also names the file and the table.
void counting_in_file(const std::string& path, const table_info& table, std::size_t first,
                      function_ref<void()> action);

/// Converts one batch after another, and plans again only when they are arranged otherwise. A value
/// that does not fit may leave the destination half written.
class batch_plan {
 public:
  /// `through` is as in transfer_options.
  explicit batch_plan(const convert_options& options, device through = device::cpu)
      : options_(options), through_(through) {
    options_.keeps_destination = false;
  }

  void run(const dynamic_view& from, const dynamic_view& to);

  bool is_direct() const { return through_ == device::cpu; }

 private:
  convert_options options_;
  device through_;
  shared_plan direct_;
  std::unique_ptr<staged_plan> through_gpu_;
};

/// Moves the next `count` records, among which a value_error counts. `moved` is told the size of
/// each batch.
void move_records(table_reader& from, table_writer& to, std::size_t count, batch_plan& steps,
                  const std::function<void(std::size_t)>& moved = {});

/// Fills `rooms` with the records from `start` on, with each thread reading a part of the file.
/// Copying from the page cache is half the work, and one thread would do all of that. All rooms but
/// the last are equally long. Returns false, with nothing done, if they are small or the reader has
/// no parts.
bool read_in_parts(const table_reader& reader, std::size_t start,
                   std::span<const dynamic_view> rooms, const convert_options& options);

/// Passes all values of a batch's list to `use`, some at a time. Each has `size` bytes.
template <class Use>
void take_values(const list_batch& list, std::size_t size, const Use& use) {
  for (std::size_t left = std::reduce(list.lengths.begin(), list.lengths.end()); left > 0;) {
    const std::span<const std::byte> bytes = list.take(left);
    use(bytes);
    left -= bytes.size() / size;
  }
}

/// Moves `wanted`, which is some of what `from` holds and all that `to` was made for.
void transfer(const source& from, const contents& wanted, sink& to,
              const transfer_options& options);

}  // namespace interlane::detail
