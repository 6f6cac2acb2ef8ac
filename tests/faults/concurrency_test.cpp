// Calls from several threads at once, on whatever they may share. Every build compares the results,
// and `./dev threads` also looks for races.

#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <functional>
#include <latch>
#include <numeric>
#include <thread>
#include <utility>
#include <vector>

#include "interlane/advise/advise.hpp"
#include "interlane/algorithm/compact.hpp"
#include "interlane/algorithm/for_each.hpp"
#include "interlane/algorithm/in_place.hpp"
#include "interlane/algorithm/reorder.hpp"
#include "interlane/convert/convert.hpp"
#include "interlane/io/file.hpp"
#include "interlane/record/record.hpp"
#include "support/scratch_folder.hpp"

namespace interlane::concurrency {

struct counter {
  std::uint32_t value;
};
INTERLANE_RECORD(counter, value);

namespace {

constexpr unsigned callers = 3;
constexpr convert_options pooled{.threads = 3};

/// The first calls come at the same moment, so that they also race for what is set up on first use.
void at_once(const std::function<void(unsigned)>& work) {
  std::latch start(callers);
  std::vector<std::thread> threads;
  threads.reserve(callers);
  for (unsigned caller = 0; caller < callers; ++caller) {
    threads.emplace_back([&, caller] {
      start.arrive_and_wait();
      work(caller);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

/// Records whose keys fall to 0, and of which every second is marked.
dynamic_vector falling_records(std::size_t count) {
  dynamic_vector rows("key:u32 mark:u32 x:f64 y:f64 rest:bytes40", "aos", count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t words[] = {(count - 1 - i) | (i % 2) << 32, i, ~i, 3 * i};
    std::memcpy(rows.data() + i * rows.schema().size(), words, sizeof words);
  }
  return rows;
}

bool equal_rows(const dynamic_view& records, const dynamic_vector& rows) {
  dynamic_vector copy(rows.schema(), "aos", records.size());
  convert(records, copy, pooled);
  return copy.size() == rows.size() &&
         std::memcmp(copy.data(), rows.data(), rows.size_bytes()) == 0;
}

TEST(concurrency, a_plan_its_schema_and_its_source_are_shared) {
  const dynamic_vector rows = falling_records(30'000);
  const layout tiles = "groups:key,x@8";
  const plan shared(rows.schema(), "aos", tiles);
  at_once([&](unsigned) {
    dynamic_vector own(rows.schema(), tiles, rows.size());
    shared.run(rows, own, pooled);
    EXPECT_TRUE(equal_rows(own, rows));
    EXPECT_EQ(schema(rows.schema().text()).find_leaf("y"), rows.schema().find_leaf("y"));
  });
}

TEST(concurrency, neighbouring_slices_are_filled_side_by_side) {
  const dynamic_vector rows = falling_records(callers * 1001);
  for (const char* rule : {"aos", "soa", "aosoa:8"}) {
    dynamic_vector columns(rows.schema(), "soa", rows.size());
    dynamic_vector shared(rows.schema(), rule, rows.size());
    at_once([&](unsigned caller) {
      const auto own = [&](const dynamic_view& all) { return all.slice(caller * 1001, 1001); };
      convert(own(rows), own(columns));
      convert(own(columns), own(shared));
    });
    EXPECT_TRUE(equal_rows(shared, rows));
  }
}

TEST(concurrency, for_each_shares_the_pool_with_calls_inside_it) {
  at_once([](unsigned) {
    const auto count_up = [](std::uint32_t& total) {
      vector<counter, soa> inner(200);
      for_each(inner, [](auto r) { ++r.value; }, {.threads = 2});
      total = inner[0].value + inner[199].value;
    };
    vector<counter, soa> outer(130);
    for_each(outer, [&](auto r) { count_up(r.value); }, {.threads = 3});
    for (const auto& r : outer) EXPECT_EQ(r.value, 2U);
  });
}

TEST(concurrency, algorithms_hand_their_scratch_memory_on) {
  // From 4 MiB on, scratch memory is kept for the next call.
  const dynamic_vector rows = falling_records(66'000);
  const dynamic_view keys = rows.view().select({"key"});
  at_once([&](unsigned) {
    dynamic_vector own(rows.schema(), "soa", rows.size());
    gather(rows, keys, own, pooled);
    sort_by_key(keys, own, pooled);
    convert_in_place(own, "aos", pooled);
    EXPECT_TRUE(equal_rows(own, rows));
    EXPECT_EQ(bin_by_key(own.view().select({"mark"}), own, 2, pooled)[1], rows.size() / 2);
    EXPECT_EQ(remove_if(own, rows.view().select({"mark"}), pooled), rows.size() / 2);
  });
}

TEST(concurrency, packed_records_are_overwritten_once_their_copies_are_gone) {
  std::vector<std::int64_t> offsets(2000);
  std::iota(offsets.begin(), offsets.end(), 0);
  const std::vector<float> values(offsets.size() - 1, 1);
  const csr_view source{.lists = {{"values", offsets, values}}};
  std::vector<dynamic_packed> copies(callers, pack(source));
  // Relaxed, so that it gives the library no ordering to lean on.
  std::atomic<unsigned> readers = callers - 1;
  at_once([&](unsigned caller) {
    if (caller == 0) {
      while (readers.load(std::memory_order_relaxed) > 0) std::this_thread::yield();
      copies[0].assign(source, {.lanes = 8});
      return;
    }
    const table rows = unpack(std::exchange(copies[caller], {}));
    EXPECT_EQ(std::memcmp(rows.lists.at(0).values.data(), values.data(), 4 * values.size()), 0);
    readers.fetch_sub(1, std::memory_order_relaxed);
  });
  EXPECT_EQ(copies[0].lanes(), 8U);
}

TEST(concurrency, one_file_is_saved_and_loaded_by_all) {
  const test::scratch_folder folder;
  // Large enough to be read in parts.
  const dynamic_vector rows = falling_records(132'000);
  at_once([&](unsigned) {
    save(folder / "a.safetensors", rows, {.threads = 2});
    const dataset data = load(folder / "a.safetensors", {.threads = 2});
    EXPECT_TRUE(equal_rows(*data.tables.at(0).records, rows));
  });
  EXPECT_EQ(folder.entries(), 1);
}

TEST(concurrency, text_is_parsed_and_packed_on_pooled_threads) {
  const test::scratch_folder folder;
  constexpr std::size_t count = 4000;
  const std::string blanks(300, ' ');
  std::string libsvm;
  std::string mtx = "%%MatrixMarket matrix coordinate real general\n4000 1 4000\n";
  for (std::size_t row = count; row > 0; --row) {
    libsvm += "1 7:0.5" + blanks + '\n';
    mtx += std::to_string(row) + " 1 0.5" + blanks + '\n';
  }
  const std::filesystem::path paths[] = {folder.write("a.libsvm", libsvm),
                                         folder.write("a.mtx", mtx)};
  at_once([&](unsigned caller) {
    const dataset data = load(paths[caller % 2], {.threads = 2});
    EXPECT_EQ(pack(data.tables.at(0), {.threads = 2}).lists()[1].values, count);
  });
}

TEST(concurrency, advice_is_the_same_for_all) {
  const schema record = "pos:f32[3] mass:f32";
  const std::vector<kernel_pattern> kernels = {"read=pos write=pos", "read=mass order=random"};
  const advise_options options;
  std::vector<double> times(callers);
  at_once([&](unsigned caller) {
    times[caller] = advise(record, 100'000, kernels, options).best().predicted_us;
  });
  EXPECT_EQ(times, std::vector(callers, advise(record, 100'000, kernels).best().predicted_us));
}

}  // namespace
}  // namespace interlane::concurrency
