#include "mpi/departure.hpp"

#include <numeric>

#include "algorithm/cpu/sweep.hpp"
#include "interlane/algorithm/arguments.hpp"

namespace interlane::detail {

departure::departure(const dynamic_view& all, const char* counted, const dynamic_view& ranks,
                     std::size_t rank_count, std::optional<std::size_t> home, const processor& on)
    : on_(on),
      ranks_(ranks, {"destination", "destinations"}, on, &all),
      home_(home),
      offsets_(rank_count + 1) {
  ranks_.require_count(all.size(), counted);
  if (home) wave_ = borrow_wave(all, on);
  if (home && on.where == device::cpu && cpu::should_sweep(all, on.options.threads)) {
    auto counts = cpu::count_bins(ranks_.list(), rank_count);
    if (!counts) ranks_.require_below(rank_count, "ranks");
    (*counts)[*home] = 0;
    std::partial_sum(counts->begin(), counts->end(), offsets_.begin() + 1);
  } else if (all.empty()) {
    staying_.emplace();
  } else {
    pack_by_sorting(all, ranks_.range_below(rank_count, "ranks"));
    return;
  }
  rows_ = borrow_rows(row_geometry(all), offsets_.back(), on);
}

void departure::pack_by_sorting(const dynamic_view& all, const key_range& range) {
  const ordering order = on_.sort(ranks_.list(), range);
  const held_numbers starts(view_of_numbers(offsets_.data(), offsets_.size(), device::cpu),
                            {.one = "offset", .many = "offsets", .written_back = true}, on_);
  on_.find_offsets(order, range.least - ranks_.list().code.encode(0), starts.list());
  starts.write_back();

  const std::size_t before = home_ ? offsets_[*home_] : all.size();
  const std::size_t staying = home_ ? offsets_[*home_ + 1] - before : 0;
  const std::size_t after = all.size() - before - staying;
  for (std::size_t rank = home_.value_or(0) + 1; rank < offsets_.size(); ++rank)
    offsets_[rank] -= staying;
  rows_ = borrow_rows(row_geometry(all), before + after, on_);
  gather_unchecked(all, order.indices.slice(0, before), rows_->view, on_);
  gather_unchecked(all, order.indices.slice(before + staying, after),
                   rows_->view.slice(before, after), on_);
  staying_ = {order.indices.slice(before, staying), order.memory};
}

void departure::finish(const dynamic_view& all) const {
  staying_ ? keep_only(all, staying_->indices, *wave_, on_)
           : cpu::sweep_bins(all, ranks_.list(), *home_, rows_->view, offsets_, wave_->view);
}

}  // namespace interlane::detail
