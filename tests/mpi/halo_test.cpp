#include "interlane/mpi/halo.hpp"

#include "mpi/ranks.hpp"
#include "support/errors.hpp"
#include "support/records.hpp"

namespace interlane::test {
namespace {

class halo_plan : public on_each_rank {
 protected:
  static std::size_t owned_on(int from) { return from == 2 ? 0 : 40 + from; }
  static std::vector<int> indices_on(int from) {
    return seeded_numbers(from, owned_on(from) * 2, owned_on(from));
  }
  std::vector<int> ranks_on(int from) const {
    return seeded_numbers(100 + from, owned_on(from) * 2, size);
  }
};
INTERLANE_TEST_ON_EACH_DEVICE(halo_plan);

TEST_P(halo_plan, refreshes_chosen_fields_in_any_layout) {
  const schema record = "a:u32 b:u8[3] c:f64";
  const mpi::halo plan(owned_on(rank), indices_on(rank), ranks_on(rank), MPI_COMM_WORLD);
  EXPECT_EQ(plan.owned_count(), owned_on(rank));
  for (std::size_t round = 0; round < 2 * sample_layouts.size(); ++round) {
    const bool whole = round % 2 == 0;
    const layout& rule = sample_layouts[(round + rank) % sample_layouts.size()];
    constexpr std::size_t enough = 400;
    auto [records, expected] = seeded(round + rank, record, rule, enough, place());
    std::size_t ghost = owned_on(rank);
    for (int from = 0; from < size; ++from) {
      const record_values theirs = seeded(round + from, record, "aos", enough, device::cpu).second;
      const std::vector<int> indices = indices_on(from);
      const std::vector<int> ranks = ranks_on(from);
      for (std::size_t i = 0; i < indices.size(); ++i) {
        if (ranks[i] != rank) continue;
        std::string value = theirs[indices[i]];
        if (!whole) value.replace(4, 3, expected.at(ghost), 4, 3);
        expected.at(ghost++) = value;
      }
    }
    EXPECT_EQ(plan.ghost_count(), ghost - owned_on(rank));
    const dynamic_view used = records.view().slice(0, ghost);
    whole ? plan.refresh(used) : plan.refresh(used, {"c", "a"});
    EXPECT_TRUE(values_of(records) == expected) << rule.text();
  }
}

TEST_P(halo_plan, refreshes_typed_records) {
  const mpi::halo plan(1, std::array{0}, std::array{(rank + 1) % size}, MPI_COMM_WORLD);
  std::vector<pair_record> records{{rank, 5}, {-1, -1}};
  plan.refresh(records, {"id"});
  EXPECT_EQ(records[1], (pair_record{(rank + size - 1) % size, -1}));
}

TEST_P(halo_plan, fails_alike_on_every_rank) {
  if (size < 2) GTEST_SKIP() << "it takes two ranks";
  const std::vector<int> next{(rank + 1) % size};
  EXPECT_EQ(message_of([&] { mpi::halo(2, std::vector{rank == 1 ? 2 : 0}, next, MPI_COMM_WORLD); }),
            "rank 1: index 2 at position 0 is out of range: there are 2 owned records");
  const mpi::halo plan(2, std::vector{0}, next, MPI_COMM_WORLD);
  const sample records(random, "a:u32 b:f32", "soa", 3, place());
  EXPECT_EQ(message_of([&] { plan.refresh(records.view().slice(0, rank == 1 ? 2 : 3)); }),
            "rank 1: there are 2 records, but the halo needs 2 owned ones and then 1 ghosts");
  EXPECT_EQ(message_of([&] { plan.refresh(records, {rank == 1 ? "b" : "a"}); }),
            "rank 1: the record is `b:f32`, but on rank 0 it is `a:u32`");
  EXPECT_THAT(message_of([&] { plan.refresh(records.view().select("a:f16")); }),
              testing::HasSubstr("changes values"));
  EXPECT_THAT(message_of([&] { plan.refresh(records, {rank == 0 ? "z" : "a"}); }),
              testing::StartsWith("rank 0: there is no field \"z\""));
  EXPECT_TRUE(records.is_unchanged());
}

}  // namespace
}  // namespace interlane::test
