#include "interlane/mpi/migrate.hpp"

#include <memory_resource>

#include "mpi/ranks.hpp"
#include "support/errors.hpp"
#include "support/records.hpp"

namespace interlane::test {
namespace {

class migration : public on_each_rank {
 protected:
  /// Rank `r` starts with `count_on(r)` records, for the first `receivers` ranks.
  void check(int round, const schema& record, const std::function<std::size_t(int)>& count_on,
             int receivers) {
    const layout& rule = sample_layouts[(round + rank) % sample_layouts.size()];
    record_values expected;
    for (int from = 0; from < size; ++from) {
      const auto values = seeded(round + from, record, "aos", count_on(from), device::cpu).second;
      const std::vector<int> ranks = seeded_numbers(round + from, values.size(), receivers);
      record_values arriving;
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (ranks[i] == rank) arriving.push_back(values[i]);
      }
      expected.insert(from == rank ? expected.begin() : expected.end(), arriving.begin(),
                      arriving.end());
    }
    dynamic_vector records = seeded(round + rank, record, rule, count_on(rank), place()).first;
    mpi::migrate(records, seeded_numbers(round + rank, records.size(), receivers), MPI_COMM_WORLD,
                 {.threads = rank % 2 == 0 ? 4U : 1U});
    EXPECT_TRUE(values_of(records) == expected) << record.text() << " " << rule.text();
  }
};
INTERLANE_TEST_ON_EACH_DEVICE(migration);

TEST_P(migration, delivers_in_order_between_any_layouts) {
  for (int round = 0; round < 18; ++round) {
    const auto count_on = [=](int from) {
      return (round + from) % 3 * 50 * static_cast<std::size_t>(round % 5);
    };
    check(round, sample_records[round % sample_records.size()], count_on, 1 + round % size);
  }
}

TEST_P(migration, delivers_in_several_rounds) {
  check(
      0, "a:u32 b:bytes25000[4]", [](int from) { return from == 0 ? 220UL : 4UL; },
      std::min(size, 2));
}

TEST_P(migration, fails_alike_on_every_rank) {
  if (size < 3) GTEST_SKIP() << "it takes three ranks";
  auto [records, before] = seeded(rank, "a:u32 b:f32", "soa", 3, place());
  const auto sending = [&, &all = records](const std::vector<int>& ranks) {
    return message_of([&] { mpi::migrate(all, ranks, MPI_COMM_WORLD); });
  };
  EXPECT_EQ(sending({0, rank >= 2 ? -1 : 1, 0}),
            "rank 2: destination -1 at position 1 is out of range: there are " +
                std::to_string(size) + " ranks");
  EXPECT_THAT(sending({0, 0, rank == 0 ? size : 0}), testing::StartsWith("rank 0: destination"));
  EXPECT_EQ(sending(std::vector(rank == 1 ? 2 : 3, 0)),
            "rank 1: there are 2 destinations for 3 records");
  EXPECT_EQ(values_of(records), before);

  dynamic_vector none(rank == 2 ? "a:u32 b:i32" : "a:u32 b:f32", "aos", 0, place());
  EXPECT_EQ(message_of([&] { mpi::migrate(none, std::vector<int>(), MPI_COMM_WORLD); }),
            "rank 2: the record is `a:u32 b:i32`, but on rank 0 it is `a:u32 b:f32`");
  EXPECT_THAT(message_of([&] { mpi::migrate(none, std::vector<int>(), MPI_COMM_NULL); }),
              testing::HasSubstr("MPI_COMM_NULL"));
}

TEST(typed_migration, keeps_the_records_if_one_rank_lacks_memory) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size < 2) GTEST_SKIP() << "it takes two ranks";
  std::byte room[1200];
  std::pmr::monotonic_buffer_resource little(room, sizeof room, std::pmr::null_memory_resource());
  std::pmr::vector<pair_record> records(100, {rank, 0}, &little);
  EXPECT_THROW(mpi::migrate(records, std::vector(100, 1), MPI_COMM_WORLD), std::bad_alloc);
  EXPECT_EQ(records, (std::pmr::vector<pair_record>(100, {rank, 0})));
}

TEST(typed_migration, no_rank_succeeds_if_one_fails_with_the_records_under_way) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  dynamic_vector records("a:u32", "aos", 10);
  dynamic_vector ranks("rank:i32", "aos", 10);
  dynamic_vector room("a:u32", "aos", 10 * static_cast<std::size_t>(size));
  const auto reserve = [&](std::size_t) { return records.view(); };
  const auto resize = [&](std::size_t, std::size_t) {
    if (rank == size - 1) throw device_error("the GPU has failed");
    return room.view();
  };
  EXPECT_THROW(detail::migrate_records(records, ranks, MPI_COMM_WORLD, reserve, resize, {}),
               device_error);
}

TEST(typed_migration, leaves_the_callers_messages_alone) {
  MPI_Comm pairs = MPI_COMM_NULL;
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pairs);
  MPI_Comm_rank(pairs, &rank);
  MPI_Comm_size(pairs, &size);
  const int other = size - 1 - rank;
  int letter = -1;
  MPI_Request waiting = MPI_REQUEST_NULL;
  MPI_Irecv(&letter, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, pairs, &waiting);
  vector<pair_record, soa> records(1 + rank, {rank, 5});
  mpi::migrate(records, std::vector(records.size(), other), pairs);
  EXPECT_TRUE(records == (vector<pair_record, soa>(1 + other, {other, 5})));
  MPI_Send(&rank, 1, MPI_INT, other, 0, pairs);
  MPI_Wait(&waiting, MPI_STATUS_IGNORE);
  EXPECT_EQ(letter, other);
  MPI_Comm_free(&pairs);
}

// It takes 7 GB, so it runs only with --gtest_also_run_disabled_tests.
TEST(typed_migration, DISABLED_sends_more_than_2_gib) {
  constexpr int count = (1 << 28) + 1000;
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  vector<pair_record, aos> records(rank == size - 1 ? count : 0, uninitialized);
  pair_record* structs = records.view().as_span().data();
  for (int i = 0, end = static_cast<int>(records.size()); i < end; ++i) structs[i] = {i, ~i};
  mpi::migrate(records, std::vector<std::uint8_t>(records.size()), MPI_COMM_WORLD);
  EXPECT_EQ(records.size(), rank == 0 ? std::size_t{count} : 0);
  structs = records.view().as_span().data();
  int faults = 0;
  for (int i = 0, end = static_cast<int>(records.size()); i < end; ++i)
    faults += structs[i].id == i && structs[i].twice == ~i ? 0 : 1;
  EXPECT_EQ(faults, 0);
}

}  // namespace
}  // namespace interlane::test
