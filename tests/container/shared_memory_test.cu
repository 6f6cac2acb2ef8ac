// The host and the GPU share pinned and managed memory. A call that names no stream has finished
// with it on return.

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>

#include "support/gpu.cuh"

namespace interlane::test {

struct tally {
  int key;
  int place;
};
INTERLANE_RECORD(tally, key, place);

struct tally_list {
  std::span<const int> keys;
};
INTERLANE_RECORD(tally_list, keys);

namespace {

struct move_up {
  template <class Tally>
  __device__ void operator()(Tally&& each) const {
    each.place += 1;
  }
};

struct listed_key {
  template <class List>
  __device__ int operator()(const List& each, std::size_t j) const {
    return each.keys[j];
  }
};

constexpr int tally_count = 1000;

enum class sharing { pinned, managed };

class shared_memory : public needs_gpu, public testing::WithParamInterface<sharing> {
 protected:
  void SetUp() override {
    needs_gpu::SetUp();
    if (IsSkipped()) return;
    for (int i = 0; i < tally_count; ++i) falling.push_back({tally_count - 1 - i, i});
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  }
  void TearDown() override {
    needs_gpu::TearDown();
    for (void* block : blocks_)
      GetParam() == sharing::pinned ? cudaFreeHost(block) : cudaFree(block);
    if (stream != nullptr) cudaStreamDestroy(stream);
  }

  template <class Item>
  std::span<Item> zeros(std::size_t count = tally_count) {
    void* block = nullptr;
    EXPECT_EQ(GetParam() == sharing::pinned ? cudaMallocHost(&block, count * sizeof(Item))
                                            : cudaMallocManaged(&block, count * sizeof(Item)),
              cudaSuccess);
    blocks_.push_back(block);
    std::memset(block, 0, count * sizeof(Item));
    return {static_cast<Item*>(block), count};
  }

  static device_view<tally, aos> as_on_gpu(std::span<tally> records) {
    return device_view<tally, aos>({records.data(), records.size(), device::cuda});
  }

  std::vector<tally> falling;
  cudaStream_t stream = nullptr;

 private:
  std::vector<void*> blocks_;
};
INSTANTIATE_TEST_SUITE_P(gpu, shared_memory, testing::Values(sharing::pinned, sharing::managed));

TEST_P(shared_memory, holds_a_conversion_on_return) {
  for (const detail::optional_stream own : {detail::optional_stream(), {stream}}) {
    const device_vector<tally, soa> source(falling, own);
    const std::span<tally> plain = zeros<tally>();
    const std::span<tally> labelled = zeros<tally>();
    keep_busy(own.value_or(nullptr));
    convert(source, plain);
    EXPECT_EQ(plain.back().place, tally_count - 1);
    keep_busy(own.value_or(nullptr));
    convert(source, as_on_gpu(labelled));
    EXPECT_EQ(labelled.back().place, tally_count - 1);
  }
}

TEST_P(shared_memory, is_free_again_after_an_upload) {
  for (const detail::optional_stream own : {detail::optional_stream(), {stream}}) {
    device_vector<tally, soa> target(tally_count, own);
    const std::span<tally> source = zeros<tally>();
    source.back().place = 7;
    keep_busy(own.value_or(nullptr));
    convert(source, target);
    source.back().place = 8;
    EXPECT_EQ(downloaded(target).back().place, 7);
  }
}

TEST_P(shared_memory, holds_the_keys_of_a_sort_on_return) {
  // The move of the records must outlast the return, if it is not awaited.
  constexpr std::size_t many = 4'000'000;
  for (const detail::optional_stream own : {detail::optional_stream(), {stream}}) {
    device_vector<tally, soa> records(many, own);
    const std::span<int> keys = zeros<int>(many);
    std::iota(keys.rbegin(), keys.rend(), 0);
    sort_by_key(keys, records);
    EXPECT_EQ(cudaStreamQuery(own.value_or(nullptr)), cudaSuccess);
    EXPECT_EQ(keys.back(), many - 1);
  }
}

TEST_P(shared_memory, holds_a_conversion_in_place_on_return) {
  const std::span<tally> block = zeros<tally>();
  std::ranges::copy(falling, block.begin());
  keep_busy(nullptr);
  convert_in_place(schema_of<tally>(), "aos", "aosoa:2", std::as_writable_bytes(block), tally_count,
                   device::cuda);
  EXPECT_EQ(block[0].place, falling[1].key);
}

// These take two rounds, since loading a kernel in the first may wait for the GPU.
TEST_P(shared_memory, holds_the_writes_of_for_each_on_return) {
  const std::span<tally> records = zeros<tally>();
  for (const int round : {1, 2}) {
    keep_busy(nullptr);
    for_each(as_on_gpu(records), move_up());
    EXPECT_EQ(records.back().place, round);
  }
}

TEST_P(shared_memory, holds_a_reduction_on_return) {
  const int keys[] = {5, 6};
  const auto packed = pack(std::vector<tally_list>{{keys}}).to(device::cuda);
  for (const std::span<int> sums : {zeros<int>(1), zeros<int>(1)}) {
    keep_busy(nullptr);
    reduce_each_on_gpu<&tally_list::keys>(packed.view(), sums.data(), 0, listed_key());
    EXPECT_EQ(sums[0], 11);
  }
}

TEST_P(shared_memory, is_uploaded_after_the_work_on_the_stream) {
  const std::span<tally> source = zeros<tally>();
  device_vector<tally, soa> target(tally_count);
  for (const int round : {1, 2}) {
    keep_busy(stream);
    for_each(as_on_gpu(source), move_up(), {.stream = stream});
    convert(source, target, {.stream = stream});
    ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
    EXPECT_EQ(downloaded(target).back().place, round);
  }
}

TEST_P(shared_memory, is_not_awaited_on_a_stream_that_the_call_names) {
  const device_vector<tally, soa> source(falling, stream);
  const std::span<tally> target = zeros<tally>();
  convert(source, as_on_gpu(target));  // Loading a kernel may wait for the GPU.
  std::atomic<bool> has_returned = false;
  const auto wait = [](void* flag) { static_cast<std::atomic<bool>*>(flag)->wait(false); };
  ASSERT_EQ(cudaLaunchHostFunc(stream, wait, &has_returned), cudaSuccess);
  convert(source, as_on_gpu(target), {.stream = stream});
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
  has_returned = true;
  has_returned.notify_one();
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
}

TEST_P(shared_memory, can_be_captured_on_the_stream_of_a_vector) {
  const device_vector<tally, soa> source(falling, stream);
  const std::span<tally> target = zeros<tally>();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), cudaSuccess);
  convert(source, as_on_gpu(target));
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&runnable, graph), cudaSuccess);
  EXPECT_EQ(cudaGraphLaunch(runnable, stream), cudaSuccess);
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  EXPECT_EQ(target.back().place, tally_count - 1);
  cudaGraphExecDestroy(runnable);
  cudaGraphDestroy(graph);
}

}  // namespace
}  // namespace interlane::test
