#include "interlane/mpi/migrate.hpp"

#include <optional>
#include <utility>

#include "interlane/base/trace.hpp"
#include "mpi/departure.hpp"
#include "mpi/exchange.hpp"

namespace interlane {

void detail::migrate_records(const dynamic_view& records, const dynamic_view& ranks, MPI_Comm comm,
                             const room_maker& reserve, const resizer& resize,
                             const convert_options& options) {
  const trace_range traced("migrate");
  const team& all = team::of(comm);
  std::unique_ptr<const processor> on;
  std::optional<departure> leaving;
  all.agree_on_record([&] {
    on = processor_for(records, options);
    leaving.emplace(records, "records", ranks, all.size(), all.rank(), *on);
    return records.schema().text();
  });
  const rank_parts parts{leaving->offsets(), all.trade_offsets(leaving->offsets())};
  const std::size_t staying = records.size() - parts.sent.back();
  const std::size_t arriving = parts.received.back();
  std::optional<exchange> messages;
  dynamic_view present = records;
  all.together([&] {
    messages.emplace(all, leaving->rows().view, parts, *on);
    present = reserve(staying + arriving);
  });
  messages->run([&] {
    leaving->finish(present);
    return resize(staying, staying + arriving).slice(staying, arriving);
  });
}

void mpi::migrate(dynamic_vector& records, const dynamic_view& ranks, MPI_Comm comm,
                  const convert_options& options) {
  std::optional<dynamic_vector> moved;
  const auto reserve = [&](std::size_t count) {
    moved.emplace(records.schema(), records.layout(), count, records.device());
    return records.view();
  };
  const auto resize = [&](std::size_t kept, std::size_t /*count*/) {
    convert(records.view().slice(0, kept), moved->view().slice(0, kept), options);
    return moved->view();
  };
  detail::migrate_records(records, ranks, comm, reserve, resize, options);
  records = std::move(*moved);
}

}  // namespace interlane
