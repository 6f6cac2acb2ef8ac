// Calls that name no stream follow each other, whichever of their arguments have streams.

#include <thrust/device_vector.h>

#include "support/gpu.cuh"
#include "support/scratch_folder.hpp"

namespace interlane::test {

struct ticket {
  int number;
  short seat;
};
INTERLANE_RECORD(ticket, number, seat);

namespace {

using tickets = device_vector<ticket, soa>;

constexpr int ticket_count = 1000;

template <class Records>
int last_number(const Records& records) {
  std::vector<ticket> all(records.size());
  convert(records, all);
  return all.back().number;
}

// The tests take two rounds, since loading a kernel in the first may wait for the GPU.
class stream_order : public needs_gpu {
 protected:
  void SetUp() override {
    needs_gpu::SetUp();
    if (IsSkipped()) return;
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  }
  void TearDown() override {
    needs_gpu::TearDown();
    if (stream != nullptr) cudaStreamDestroy(stream);
  }

  static dynamic_vector blank() { return {schema_of<ticket>(), "aos", ticket_count, device::cuda}; }

  cudaStream_t stream = nullptr;
};

TEST_F(stream_order, a_copy_of_run_time_records_follows_any_stream) {
  dynamic_vector records = blank();
  for (const int round : {1, 2}) {
    const tickets source(ticket_count, {round, 0});
    keep_busy(stream);
    convert(source, records, {.stream = stream});
    EXPECT_EQ(last_number(dynamic_vector(records)), round);
  }
}

struct double_the_number {
  template <class Ticket>
  __device__ void operator()(Ticket&& each) const {
    each.number *= 2;
  }
};

TEST_F(stream_order, views_follow_the_stream_of_their_vector) {
  tickets held(ticket_count, stream);
  const dynamic_view numbers = as_dynamic(held).select({"number"});
  dynamic_vector on_host(numbers.schema(), "aos", ticket_count);
  const std::vector<int> first_record(ticket_count);
  for (const int round : {1, 2}) {
    const tickets source(ticket_count, {round, 0}, stream);
    const auto fill_late = [&] {
      for_each(held, double_the_number());
      keep_busy(stream);
      convert(source, held);
    };
    fill_late();
    EXPECT_EQ(last_number(held.view().slice(1, 5)), round);
    fill_late();
    for_each(held.view(), double_the_number());
    EXPECT_EQ(last_number(held), 2 * round);
    fill_late();
    convert(numbers, on_host);
    EXPECT_EQ(*static_cast<int*>(on_host.view().address(0, 0)), round);
    dynamic_vector gathered = blank();
    fill_late();
    gather(as_dynamic(held), first_record, gathered);
    EXPECT_EQ(last_number(gathered), round);
    fill_late();
    EXPECT_EQ(last_number(*unpack(pack(csr_view{.records = as_dynamic(held)})).records), round);

    // The vector's stream follows a call on its view in turn.
    const tickets later(ticket_count, {-round, 0});
    keep_busy(nullptr);
    convert(as_dynamic(later), as_dynamic(held));
    for_each(held, double_the_number());
    EXPECT_EQ(last_number(held), -2 * round);
  }
}

TEST_F(stream_order, a_file_gets_the_work_of_any_stream) {
  const scratch_folder folder;
  tickets target(ticket_count, stream);
  for (const int round : {1, 2}) {
    const tickets source(ticket_count, {round, 0}, stream);
    keep_busy(stream);
    convert(source, target);
    save(folder / "tickets.npy", as_dynamic(target));
    EXPECT_EQ(last_number(*load(folder / "tickets.npy").tables[0].records), round);
  }
}

TEST_F(stream_order, records_without_a_stream_are_read_after_the_default_one) {
  dynamic_vector records = blank();
  tickets target(ticket_count, stream);
  for (const int round : {1, 2}) {
    const tickets first(ticket_count, {round, 0});
    const tickets second(ticket_count, {-round, 0});
    keep_busy(nullptr);
    convert(first, records);
    convert(records, target);
    EXPECT_EQ(last_number(target), round);
    keep_busy(nullptr);
    convert(second, records);
    EXPECT_EQ(last_number(tickets(records, stream)), -round);
  }
}

TEST_F(stream_order, records_without_a_stream_are_written_before_the_default_one_goes_on) {
  thrust::device_vector<ticket> records(ticket_count);
  for (const int round : {1, 2}) {
    const tickets source(ticket_count, {round, 0}, stream);
    keep_busy(stream);
    convert(source, records);
    EXPECT_EQ(last_number(records), round);
  }
}

TEST_F(stream_order, a_mask_is_read_after_the_default_stream) {
  thrust::device_vector<char> mask(ticket_count);
  for (const int marked : {10, 20}) {
    tickets records(ticket_count, stream);
    keep_busy(nullptr);
    ASSERT_EQ(cudaMemsetAsync(mask.data().get(), 1, marked), cudaSuccess);
    EXPECT_EQ(erase_if(records, mask), marked);
  }
}

TEST_F(stream_order, a_graph_keeps_the_value_of_a_fill_and_ignores_the_default_stream) {
  tickets filled(ticket_count, stream);
  tickets plain(ticket_count);
  filled.clear();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), cudaSuccess);
  filled.resize(ticket_count, {0x01020203, 7});
  convert(filled, plain);
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&runnable, graph), cudaSuccess);
  EXPECT_EQ(cudaGraphLaunch(runnable, stream), cudaSuccess);
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  EXPECT_EQ(last_number(plain), 0x01020203);
  cudaGraphExecDestroy(runnable);
  cudaGraphDestroy(graph);
}

}  // namespace
}  // namespace interlane::test
