#include "io/notebook.hpp"

#include <algorithm>
#include <utility>

namespace interlane::detail {

void notebook::add(std::string note) {
  constexpr std::size_t most_notes = 32;
  const std::scoped_lock lock(mutex_);
  if (notes_.size() > most_notes || std::find(notes_.begin(), notes_.end(), note) != notes_.end())
    return;
  notes_.push_back(notes_.size() < most_notes ? std::move(note) : "further notes are left out");
}

std::vector<std::string> notebook::notes() const {
  const std::scoped_lock lock(mutex_);
  return notes_;
}

}  // namespace interlane::detail
