#include "interlane/mpi/migrate.hpp"

#include <optional>
#include <utility>

#include "mpi/exchange.hpp"
#include "mpi/outgoing.hpp"

namespace interlane {

void detail::migrate_records(const dynamic_view& records, const dynamic_view& ranks, MPI_Comm comm,
                             const std::function<void(std::size_t)>& reserve,
                             const room_maker& resize, const algorithm_options& options) {
  team& all = team::of(comm);
  std::unique_ptr<const processor> on;
  std::optional<outgoing_rows> packed;
  all.agree_on_record([&] {
    on = processor_for(records, options);
    packed = pack_for_ranks(records, "records", ranks, all.size(), *on);
    return records.schema().text();
  });
  const traffic parts{packed->offsets, all.trade_offsets(packed->offsets)};
  std::optional<exchange> messages;
  all.together([&] {
    messages.emplace(all, packed->rows.view, parts, *on);
    reserve(parts.received.back());
  });
  messages->run(resize(parts.received.back()));
}

void mpi::migrate(dynamic_vector& records, const dynamic_view& ranks, MPI_Comm comm,
                  const algorithm_options& options) {
  std::optional<dynamic_vector> arrived;
  const auto reserve = [&](std::size_t count) {
    arrived.emplace(records.schema(), records.layout(), count, records.device());
  };
  detail::migrate_records(
      records, ranks, comm, reserve, [&](std::size_t) { return arrived->view(); }, options);
  records = std::move(*arrived);
}

}  // namespace interlane
