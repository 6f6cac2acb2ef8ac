// mpirun -n 2 migrate_bench   times migrate on 256 MB a rank, each record to a random rank

#include "interlane/mpi/migrate.hpp"

#include <algorithm>
#include <exception>
#include <numeric>
#include <random>

#include "algorithm/subjects.hpp"

namespace interlane::bench {
namespace {

/// Until the last rank is done.
double all_ranks_stopwatch(const action& work, std::size_t repeats) {
  MPI_Barrier(MPI_COMM_WORLD);
  double microseconds = wall_stopwatch(work, repeats);
  MPI_Allreduce(MPI_IN_PLACE, &microseconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return microseconds;
}

/// What a careful user writes. The send buffer is the caller's, to keep from step to step.
/// Returns the records that stayed.
template <class Record>
std::span<Record> migrate_by_hand(std::vector<Record>& records, const std::vector<int>& ranks,
                                  int rank, int size, std::vector<Record>& packed) {
  std::vector<int> sent(size);
  std::vector<int> received(size);
  std::vector<int> sent_at(size);
  std::vector<int> received_at(size);
  for (const int each : ranks) ++sent[each];
  MPI_Alltoall(sent.data(), 1, MPI_INT, received.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::exclusive_scan(sent.begin(), sent.end(), sent_at.begin(), 0);
  std::exclusive_scan(received.begin(), received.end(), received_at.begin(), 0);
  packed.resize(records.size());
  std::vector<int> next = sent_at;
  for (std::size_t i = 0; i < records.size(); ++i) packed[next[ranks[i]]++] = records[i];
  records.resize(received_at.back() + received.back());
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(sizeof(Record), MPI_BYTE, &type);
  MPI_Type_commit(&type);
  MPI_Alltoallv(packed.data(), sent.data(), sent_at.data(), type, records.data(), received.data(),
                received_at.data(), type, MPI_COMM_WORLD);
  MPI_Type_free(&type);
  return std::span(records).subspan(received_at[rank], received[rank]);
}

template <std::size_t Count>
void time_migration(const char* name, int rank, int size) {
  using record = floats<Count>;
  const std::size_t count = 256'000'000 / sizeof(record) | 1;
  std::vector<record> original(count);
  fill_randomly(reinterpret_cast<std::byte*>(original.data()), count * sizeof(record));
  std::vector<int> ranks(count);
  std::mt19937 random(rank);
  for (int& each : ranks) each = static_cast<int>(random() % size);

  std::vector<record> structs;
  std::vector<record> packed;
  structs.reserve(count + count / 8);
  const action by_hand = [&] { migrate_by_hand(structs, ranks, rank, size, packed); };
  if (rank == 0) std::printf("%-10s", name);
  const auto time_layout = [&]<class Layout>(Layout) {
    vector<record, Layout> records;
    records.reserve(structs.capacity());
    const action restore = [&] {
      structs.assign(original.begin(), original.end());
      records.resize(count, uninitialized);
      convert(original, records, {.threads = 1});
    };
    const action ours = [&] { mpi::migrate(records, ranks, MPI_COMM_WORLD, {.threads = 1}); };
    const auto seconds = median_seconds({by_hand, ours}, restoring(restore, all_ranks_stopwatch));
    const std::span stayed = migrate_by_hand(structs, ranks, rank, size, packed);
    std::rotate(structs.data(), stayed.data(), stayed.data() + stayed.size());
    std::vector<record> arrived(structs.size());
    convert(records, arrived);
    require_same(arrived.data(), structs.data(), structs.size() * sizeof(record), "migrate");
    if (rank == 0) std::printf(" %5.2f (%3.0f ms)", *seconds[1] / *seconds[0], *seconds[0] * 1e3);
  };
  time_layout(aos());
  time_layout(soa());
  time_layout(aosoa<>());
  if (rank == 0) std::printf("\n");
}

}  // namespace
}  // namespace interlane::bench

int main(int argc, char** argv) try {
  int granted = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &granted);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == 0) {
    std::printf("%s, %d ranks\n\nmigrate's time over that of MPI_Alltoallv by hand (which takes)\n",
                interlane::bench::processor_name().c_str(), size);
    std::printf("%-10s %14s %14s %14s\n", "record", "aos", "soa", "aosoa");
  }
  interlane::bench::time_migration<7>("particle", rank, size);
  interlane::bench::time_migration<62>("splat", rank, size);
  return MPI_Finalize();
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
