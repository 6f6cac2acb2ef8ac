#pragma once

// Checks the arguments of an algorithm, and puts them in the form that a processor takes.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "algorithm/processor.hpp"
#include "algorithm/ready_plan.hpp"

namespace interlane::detail {

/// The processor of the device that the records are on.
std::unique_ptr<const processor> processor_for(const dynamic_view& all,
                                               const convert_options& options);
/// Both must be on one device, and `to` writable.
std::unique_ptr<const processor> processor_for(const dynamic_view& from, const dynamic_view& to,
                                               const convert_options& options);

/// The same for the containers of a zip, which must be equally long. Each of `written` is checked
/// as by check_writable(), and each of `from` goes with one of `to`.
std::unique_ptr<const processor> processor_for_zip(std::span<const dynamic_view> written,
                                                   const convert_options& options);
std::unique_ptr<const processor> processor_for_zip(std::span<const dynamic_view> from,
                                                   std::span<const dynamic_view> to,
                                                   const convert_options& options);

void check_one_device(const dynamic_view& first, std::span<const dynamic_view> all);
void check_one_count(std::span<const dynamic_view> all);

/// One of `written` that may share memory with `read`, or null.
const dynamic_view* find_overlap(const dynamic_view& read, std::span<const dynamic_view> written);

void check_writable(const dynamic_view& all, const char* name);

/// Records in borrowed memory.
struct held_records {
  dynamic_view view;
  std::shared_ptr<std::byte> memory;
};

/// Whole records one after another, which is what a random access reads fastest.
shared_geometry row_geometry(const schema& record);
shared_geometry row_geometry(const dynamic_view& all);
held_records borrow_rows(const shared_geometry& rows, std::size_t count, const processor& on);
held_records copy_as_rows(const dynamic_view& all, const processor& on);

/// Those of plan_state::by_index().
routing routes_between(const dynamic_view& from, const dynamic_view& to);

/// Into a new destination, which a value that does not fit leaves half written.
void gather_unchecked(const dynamic_view& from, const number_list& indices, const dynamic_view& to,
                      const processor& on);

/// Moves between pairs of views by the same indices. Whatever can fail for lack of memory comes
/// before the first write, so that no container of a zip moves without the others.
class zipped_move {
 public:
  /// Takes a copy of each source that may share memory with one of `written`.
  zipped_move(std::span<const dynamic_view> from, std::span<const dynamic_view> written,
              const processor& on);

  void run(const number_list& from_indices, std::span<const dynamic_view> to,
           const number_list& to_indices, std::size_t count, bool is_checked = false) const;

  /// Throws value_error now, if run() would and the options keep the destination.
  void check(const number_list& from_indices, std::span<const dynamic_view> to,
             std::size_t count) const;

 private:
  const processor& on_;
  std::vector<held_records> sources_;
};

/// A buffer of a few megabytes of rows. Compaction moves the kept records through it, one bufferful
/// (a wave) at a time.
held_records borrow_wave(const dynamic_view& all, const processor& on);

/// Moves the records at ascending indices to the front.
void keep_only(const dynamic_view& all, const number_list& indices, const held_records& buffer,
               const processor& on);

/// The same for the containers of a zip, each with its buffer.
void keep_only(std::span<const dynamic_view> all, const number_list& indices,
               std::span<const held_records> buffers, const processor& on);

/// What a view of numbers is for: its name in errors, and the types that it may have.
struct number_role {
  const char* one;
  const char* many;
  bool takes_floats = false;
  bool takes_bools = false;
  bool written_back = false;  ///< Unless the view is read-only.
};

inline constexpr number_role index_role{"index", "indices"};

/// A caller's numbers, where they are if the processor can use them there, or else as a copy.
class held_numbers {
 public:
  /// They are copied too if they might change while `written` does.
  held_numbers(const dynamic_view& given, const number_role& role, const processor& on,
               const dynamic_view* written = nullptr);

  const number_list& list() const { return list_; }
  const dynamic_view& view() const { return held_.view; }

  std::vector<std::uint64_t> bits_on_host() const;

  void require_count(std::size_t count, const char* counted) const;

  /// Throws unless each is at least 0 and below `limit`, which is a count of `counted`.
  void require_below(std::size_t limit, const char* counted) const;
  /// The same, and returns their range.
  key_range range_below(std::size_t limit, const char* counted) const;
  void require_distinct(std::size_t limit, const char* counted) const;

  /// Gives the caller's view what was written to list(). The role must say so. It allocates
  /// nothing on the GPU and pins nothing, so it may follow the move of the records.
  void write_back() const;

 private:
  void prepare_way_back();
  [[noreturn]] void refuse_outside(std::size_t limit, const char* counted) const;

  dynamic_view given_;
  number_role role_;
  const processor& on_;
  held_records held_;
  number_list list_;
  std::optional<held_records> landing_;  ///< A plain array on `given_`'s device, or `given_`.
  std::optional<ready_plan> way_back_;
};

}  // namespace interlane::detail
