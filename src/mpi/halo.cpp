#include "interlane/mpi/halo.hpp"

#include <optional>
#include <utility>

#include "base/fail.hpp"
#include "base/lazy.hpp"
#include "device/cuda.hpp"
#include "interlane/base/trace.hpp"
#include "interlane/container/dynamic_vector.hpp"
#include "mpi/departure.hpp"
#include "mpi/exchange.hpp"

namespace interlane {
namespace detail {

struct halo_state {
  halo_state(MPI_Comm ranks, std::size_t own, held_records listed, rank_parts offsets)
      : comm(ranks), owned(own), indices(std::move(listed)), parts(std::move(offsets)) {}

  MPI_Comm comm;
  std::size_t owned;
  held_records indices;  ///< On the host, in the order of the ranks.
  rank_parts parts;
  lazy<dynamic_vector> indices_on_gpu;

  dynamic_view indices_for(const processor& on) const {
    if (on.where == device::cpu) return indices.view;
    const dynamic_view kept = indices_on_gpu.get([&] {
      dynamic_vector copy(indices.view.schema(), "soa", indices.view.size(), device::cuda);
      convert(indices.view, copy, on.options);
      synchronize(on.options.stream);
      return copy;
    });
    // Records on a second GPU get a copy for each call.
    const int gpu = gpu_of_records(kept);
    return gpu == any_gpu || gpu == current_gpu() ? kept : indices.view;
  }
};

namespace {
constexpr number_role ghost_index_role{"index", "indices"};
}

}  // namespace detail

mpi::halo::halo(std::size_t owned, const dynamic_view& indices, const dynamic_view& ranks,
                MPI_Comm comm, const convert_options& options) {
  using namespace detail;
  const team& all = team::of(comm);
  const auto on = make_cpu_processor(options);
  std::optional<departure> packed;
  all.together([&] {
    const held_numbers held(indices, ghost_index_role, *on);
    held.require_below(owned, "owned records");
    packed.emplace(held.view(), "indices", ranks, all.size(), std::nullopt, *on);
  });
  const rank_parts parts{packed->offsets(), all.trade_offsets(packed->offsets())};
  state_ = std::make_shared<const halo_state>(comm, owned, packed->rows(), parts);
}

std::size_t mpi::halo::owned_count() const noexcept { return state_->owned; }

std::size_t mpi::halo::ghost_count() const noexcept { return state_->parts.received.back(); }

void mpi::halo::refresh(const dynamic_view& records, const std::vector<std::string>& fields,
                        const convert_options& options) const {
  const trace_range traced("refresh");
  using namespace detail;
  const team& all = team::of(state_->comm);
  dynamic_view chosen = records;
  std::unique_ptr<const processor> on;
  std::optional<held_records> rows;
  std::optional<exchange> messages;
  all.agree_on_record([&] {
    if (records.size() != owned_count() + ghost_count()) {
      fail("there are {} records, but the halo needs {} owned ones and then {} ghosts",
           records.size(), owned_count(), ghost_count());
    }
    if (!fields.empty()) chosen = records.select(fields);
    check_writable(chosen, "records");
    // Here every rank learns of it, before any message is on its way.
    if (chosen.changes_values()) refuse_changing_view();
    on = processor_for(chosen, options);
    const held_numbers indices(state_->indices_for(*on), ghost_index_role, *on);
    rows = borrow_rows(row_geometry(chosen), indices.list().count, *on);
    gather_unchecked(chosen, indices.list(), rows->view, *on);
    messages.emplace(all, rows->view, state_->parts, *on);
    return chosen.schema().text();
  });
  messages->run([&] { return chosen.slice(owned_count(), ghost_count()); });
}

}  // namespace interlane
