// mpirun -n 2 migrate_bench   times migrate and halos beside MPI_Alltoallv on packed structs

#include "interlane/mpi/migrate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <functional>
#include <numeric>
#include <random>

#include "algorithm/subjects.hpp"
#include "interlane/mpi/halo.hpp"

namespace interlane::bench {

struct particle {
  std::array<float, 3> pos;
  std::array<float, 3> vel;
  float mass;
};
INTERLANE_RECORD(particle, pos, vel, mass);

namespace {

/// Until the last rank is done.
double all_ranks_stopwatch(const action& work, std::size_t repeats) {
  MPI_Barrier(MPI_COMM_WORLD);
  double microseconds = wall_stopwatch(work, repeats);
  MPI_Allreduce(MPI_IN_PLACE, &microseconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return microseconds;
}

/// What a careful user keeps from step to step.
template <class Item>
struct exchange_by_hand {
  explicit exchange_by_hand(int size)
      : sent(size), received(size), sent_at(size), received_at(size) {
    MPI_Type_contiguous(sizeof(Item), MPI_BYTE, &type);
    MPI_Type_commit(&type);
  }
  exchange_by_hand(const exchange_by_hand&) = delete;
  exchange_by_hand& operator=(const exchange_by_hand&) = delete;
  ~exchange_by_hand() { MPI_Type_free(&type); }

  /// Returns how many items will arrive.
  std::size_t plan(const std::vector<int>& ranks) {
    std::ranges::fill(sent, 0);
    for (const int each : ranks) ++sent[each];
    MPI_Alltoall(sent.data(), 1, MPI_INT, received.data(), 1, MPI_INT, MPI_COMM_WORLD);
    std::exclusive_scan(sent.begin(), sent.end(), sent_at.begin(), 0);
    std::exclusive_scan(received.begin(), received.end(), received_at.begin(), 0);
    packed.resize(ranks.size());
    return received_at.back() + received.back();
  }

  void run(Item* arrived) {
    MPI_Alltoallv(packed.data(), sent.data(), sent_at.data(), type, arrived, received.data(),
                  received_at.data(), type, MPI_COMM_WORLD);
  }

  std::vector<int> sent;
  std::vector<int> received;
  std::vector<int> sent_at;
  std::vector<int> received_at;
  std::vector<Item> packed;
  MPI_Datatype type = MPI_DATATYPE_NULL;
};

/// Times the calls on `count` records a rank, and prints a row for each.
template <class Record>
class timer {
 public:
  timer(const char* name, std::size_t count) : name_(name), original_(count) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    fill_randomly(reinterpret_cast<std::byte*>(original_.data()), count * sizeof(Record));
  }

  /// Each record goes to a random rank.
  void time_migration() {
    const std::size_t count = original_.size();
    std::vector<int> ranks(count);
    std::mt19937 random(rank_);
    for (int& each : ranks) each = static_cast<int>(random() % size_);
    std::vector<Record> structs;
    structs.reserve(count + count / 4);
    exchange_by_hand<Record> messages(size_);
    std::vector<int> next;
    const action by_hand = [&] {
      const std::size_t arriving = messages.plan(ranks);
      next = messages.sent_at;
      for (std::size_t i = 0; i < count; ++i) messages.packed[next[ranks[i]]++] = structs[i];
      structs.resize(arriving);
      messages.run(structs.data());
    };
    print_row("migrate", [&](auto& records) {
      records.reserve(structs.capacity());
      const action restore = [&] {
        structs.assign(original_.begin(), original_.end());
        records.resize(count, uninitialized);
        convert(original_, records, {.threads = 1});
      };
      const action ours = [&] { mpi::migrate(records, ranks, MPI_COMM_WORLD, {.threads = 1}); };
      auto seconds = median_seconds({by_hand, ours}, restoring(restore, all_ranks_stopwatch));
      restore(), by_hand(), ours();
      Record* stayed = structs.data() + messages.received_at[rank_];
      std::rotate(structs.data(), stayed, stayed + messages.received[rank_]);
      require_equal(records, structs, "migrate");
      return seconds;
    });
  }

  /// A random tenth of the records have a ghost on the next rank. `part(record)` is what the
  /// `fields` name.
  template <class Part>
  void time_halo(const char* call, const std::vector<std::string>& fields, Part part) {
    const std::size_t owned = original_.size();
    std::vector<int> indices;
    std::mt19937 random(rank_);
    for (std::size_t i = 0; i < owned; ++i) {
      if (random() % 10 == 0) indices.push_back(static_cast<int>(i));
    }
    const std::vector<int> ranks(indices.size(), (rank_ + 1) % size_);
    const mpi::halo halo(owned, indices, ranks, MPI_COMM_WORLD, {.threads = 1});
    using item = std::remove_cvref_t<std::invoke_result_t<Part, Record&>>;
    exchange_by_hand<item> messages(size_);
    std::vector<item> inbox(messages.plan(ranks));
    std::vector<Record> structs = original_;
    structs.resize(owned + inbox.size());
    const action by_hand = [&] {
      for (std::size_t i = 0; i < indices.size(); ++i)
        messages.packed[i] = part(structs[indices[i]]);
      if constexpr (std::is_same_v<item, Record>) {
        messages.run(structs.data() + owned);
      } else {
        messages.run(inbox.data());
        for (std::size_t i = 0; i < inbox.size(); ++i) part(structs[owned + i]) = inbox[i];
      }
    };
    print_row(call, [&](auto& records) {
      records.resize(structs.size());
      convert(original_, records.view().slice(0, owned), {.threads = 1});
      const action ours = [&] { halo.refresh(records, fields, {.threads = 1}); };
      auto seconds = median_seconds({by_hand, ours}, all_ranks_stopwatch);
      require_equal(records, structs, "refresh");
      return seconds;
    });
  }

 private:
  /// `time(records)` gives the seconds by hand, and then ours.
  template <class Time>
  void print_row(const char* call, const Time& time) const {
    double by_hand = HUGE_VAL;
    const auto time_layout = [&]<class Layout>(Layout) {
      vector<Record, Layout> records;
      const auto seconds = time(records);
      by_hand = std::min(by_hand, *seconds[0] * 1e6);
      return *seconds[1] * 1e6;
    };
    const double ours[] = {time_layout(aos()), time_layout(soa()), time_layout(aosoa<>())};
    if (rank_ != 0) return;
    std::printf("%-12s %-9s %9zu %11.1f %11.1f %11.1f %11.1f\n", call, name_, original_.size(),
                by_hand, ours[0], ours[1], ours[2]);
    std::fflush(stdout);
  }

  const char* name_;
  std::vector<Record> original_;
  int rank_ = 0;
  int size_ = 0;
};

template <class Record>
void time_calls(const char* name) {
  for (const std::size_t count :
       {std::size_t{100}, std::size_t{50'000}, 256'000'000 / sizeof(Record) | 1}) {
    timer<Record> calls(name, count);
    calls.time_migration();
    calls.time_halo("halo", {}, std::identity());
    if constexpr (std::is_same_v<Record, particle>)
      calls.time_halo("halo of pos", {"pos"}, [](particle& each) -> auto& { return each.pos; });
  }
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
    std::printf("%s, %d ranks, in us\n\n", interlane::bench::processor_name().c_str(), size);
    std::printf("%-12s %-9s %9s %11s %11s %11s %11s\n", "call", "record", "count", "by hand", "aos",
                "soa", "aosoa");
  }
  interlane::bench::time_calls<interlane::bench::particle>("particle");
  interlane::bench::time_calls<interlane::bench::floats<62>>("splat");
  return MPI_Finalize();
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
