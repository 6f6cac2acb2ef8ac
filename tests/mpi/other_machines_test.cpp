// What other clusters do differently. MPI's profiling interface lets a program replace a function,
// and call the real one under the name PMPI_*.

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <utility>

#include "device/cuda.hpp"
#include "interlane/mpi/migrate.hpp"
#include "mpi/ranks.hpp"
#include "support/errors.hpp"

namespace {

namespace detail = interlane::detail;

bool has_other_byte_order = false;

/// Stands for a CUDA-aware MPI, by copying messages in GPU memory through the host.
struct gpu_message {
  std::vector<std::byte> on_host;
  void* to_gpu;
};
bool takes_gpu_memory = false;
std::list<gpu_message> gpu_messages;
std::vector<const void*> gpu_buffers;

/// What the driver's cuPointerGetAttribute() says of an address, or 0.
int pointer_attribute(int attribute, const void* address) {
  static const auto ask = reinterpret_cast<int (*)(void*, int, const void*)>(
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuPointerGetAttribute"));
  int answer = 0;
  return ask(&answer, attribute, address) == 0 ? answer : 0;
}

bool is_on_gpu(const void* buffer) {
  constexpr int memory_type = 2;
  constexpr int device_memory = 2;
  return takes_gpu_memory && pointer_attribute(memory_type, buffer) == device_memory;
}

void* stand_in_for(const void* buffer, int bytes, void* to_gpu) {
  gpu_buffers.push_back(buffer);
  return gpu_messages.emplace_back(gpu_message{std::vector<std::byte>(bytes), to_gpu})
      .on_host.data();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm comm) {
  if (has_other_byte_order && type == MPI_UNSIGNED_CHAR)
    std::reverse(static_cast<char*>(to), static_cast<char*>(to) + count);
  return PMPI_Allreduce(from, to, count, type, operation, comm);
}

int MPI_Isend(const void* from, int bytes, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
              MPI_Request* request) {
  if (is_on_gpu(from)) {
    void* copy = stand_in_for(from, bytes, nullptr);
    detail::copy_and_wait(copy, from, bytes, nullptr);
    from = copy;
  }
  return PMPI_Isend(from, bytes, type, rank, tag, comm, request);
}

int MPI_Irecv(void* to, int bytes, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return PMPI_Irecv(is_on_gpu(to) ? stand_in_for(to, bytes, to) : to, bytes, type, rank, tag, comm,
                    request);
}

int MPI_Waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
  const int status = PMPI_Waitall(count, requests, statuses);
  for (const auto& [on_host, to_gpu] : std::exchange(gpu_messages, {})) {
    if (to_gpu != nullptr) detail::copy_and_wait(to_gpu, on_host.data(), on_host.size(), nullptr);
  }
  return status;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

namespace interlane::test {
namespace {

/// The driver's CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, which Open MPI relies on.
bool has_ipc_handle(const void* address) {
  constexpr int attribute = 10;
  return pointer_attribute(attribute, address) != 0;
}

class other_machines : public on_each_rank {
 protected:
  void TearDown() override {
    has_other_byte_order = takes_gpu_memory = false;
    gpu_buffers.clear();
    unsetenv("INTERLANE_MPI_STAGING");
  }

  /// Each rank sends its records to the next.
  void pass_around(MPI_Comm comm) const {
    dynamic_vector records = seeded(rank, "a:u32 b:f32", "aos", 100, where).first;
    mpi::migrate(records, std::vector(100, (rank + 1) % size), comm);
    EXPECT_EQ(values_of(records),
              seeded((rank + size - 1) % size, "a:u32 b:f32", "aos", 100, where).second);
  }
};
INTERLANE_TEST_ON_EACH_DEVICE(other_machines);

TEST_P(other_machines, with_another_byte_order_are_refused) {
  if (size < 2) GTEST_SKIP() << "it takes two ranks";
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  has_other_byte_order = rank == 1;
  EXPECT_THAT(message_of([&] { pass_around(comm); }), testing::HasSubstr("one byte order"));
  MPI_Comm_free(&comm);
}

TEST_P(other_machines, that_reset_their_gpu_get_a_new_buffer) {
  if (size < 2 || where == device::cpu) GTEST_SKIP() << "it takes two ranks with a GPU";
  const auto reset = reinterpret_cast<int (*)(int)>(
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuDevicePrimaryCtxReset_v2"));
  pass_around(MPI_COMM_WORLD);
  EXPECT_EQ(reset(current_gpu()), 0);
  pass_around(MPI_COMM_WORLD);
}

TEST_P(other_machines, that_are_cuda_aware_get_memory_that_other_processes_can_open) {
  if (size < 2 || where == device::cpu) GTEST_SKIP() << "it takes two ranks with a GPU";
  takes_gpu_memory = true;
  setenv("INTERLANE_MPI_STAGING", "host", 1);
  pass_around(MPI_COMM_WORLD);
  EXPECT_THAT(gpu_buffers, testing::IsEmpty());

  setenv("INTERLANE_MPI_STAGING", "gpu", 1);
  pass_around(MPI_COMM_WORLD);
  EXPECT_EQ(std::ranges::count_if(gpu_buffers, has_ipc_handle), 2);
  EXPECT_FALSE(has_ipc_handle(detail::borrow_memory(100, device::cuda, nullptr).get()));

  setenv("INTERLANE_MPI_STAGING", "yes", 1);
  EXPECT_THAT(message_of([&] { pass_around(MPI_COMM_WORLD); }), testing::HasSubstr("host or gpu"));
}

}  // namespace
}  // namespace interlane::test
