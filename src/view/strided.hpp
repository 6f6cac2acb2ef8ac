#pragma once

#include <cstdint>
#include <vector>

#include "view/storage.hpp"

namespace interlane::detail {

/// Bytes of a record in someone's memory.
struct located_run {
  std::size_t offset;  ///< In the record.
  std::size_t size;
  std::uintptr_t address;  ///< In the first record.
  std::ptrdiff_t stride;
};

/// Appends the runs of a field of `record`, at any depth, which starts at `offset` in it.
void locate_field(std::vector<located_run>& located, const schema& record, const field& member,
                  std::size_t offset, const strided& part);

/// A view of runs that hold every leaf once.
dynamic_view describe(const schema& record, const std::vector<located_run>& at, std::size_t count,
                      device where, bool writable);

/// A view of memory described by a pointer and a stride for each field or each leaf. Leaves that
/// interleave with one stride become one group, so the engine sees a user's structs as structs.
dynamic_view describe(const schema& record, const std::vector<strided>& parts, std::size_t count,
                      device where);

}  // namespace interlane::detail
