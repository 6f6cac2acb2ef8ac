#include "mpi/team.hpp"

#include <bit>
#include <cstdint>
#include <new>
#include <numeric>

#include "base/fail.hpp"

namespace interlane::detail {
namespace {

/// An error travels as one of these letters, and then its message.
enum class fault_kind : char { argument = 'a', device = 'd', memory = 'm', other = 'o' };

std::string encode_fault(fault_kind kind, const char* message) {
  return static_cast<char>(kind) + std::string(message);
}

/// Nothing if `work` succeeds.
std::string fault_of(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const argument_error& fault) {
    return encode_fault(fault_kind::argument, fault.what());
  } catch (const device_error& fault) {
    return encode_fault(fault_kind::device, fault.what());
  } catch (const std::bad_alloc&) {
    return encode_fault(fault_kind::memory, "");
  } catch (const std::exception& fault) {
    return encode_fault(fault_kind::other, fault.what());
  } catch (...) {
    return encode_fault(fault_kind::other, "an unknown exception was thrown");
  }
}

[[noreturn]] void throw_fault(const std::string& fault, std::size_t rank) {
  const std::string message = fmt::format("rank {}: {}", rank, fault.substr(1));
  switch (static_cast<fault_kind>(fault[0])) {
    case fault_kind::argument: throw argument_error(message);
    case fault_kind::device: throw device_error(message);
    case fault_kind::memory: throw std::bad_alloc();
    default: throw error(message);
  }
}

/// FNV-1a, which unlike std::hash is the same in every program. It is never negative.
std::int64_t digest_of(const std::string& text) {
  std::uint64_t hash = 0xCBF2'9CE4'8422'2325;
  for (const char letter : text)
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100'0000'01B3;
  return static_cast<std::int64_t>(hash >> 1);
}

int forget_team(MPI_Comm /*comm*/, int /*key*/, void* value, void* /*state*/) {
  delete static_cast<team*>(value);
  return MPI_SUCCESS;
}

void check_usable(MPI_Comm comm) {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0) fail("records can travel only between MPI_Init and MPI_Finalize");
  if (comm == MPI_COMM_NULL) fail("the communicator is MPI_COMM_NULL");
  int joins_groups = 0;
  check_mpi(MPI_Comm_test_inter(comm, &joins_groups), "describe the communicator");
  if (joins_groups != 0) fail("this is an intercommunicator; join it with MPI_Intercomm_merge");
}

/// Records travel as bytes, which MPI does not convert.
void check_byte_order(MPI_Comm comm) {
  constexpr bool is_little = std::endian::native == std::endian::little;
  unsigned char found[] = {is_little, !is_little};
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, found, 2, MPI_UNSIGNED_CHAR, MPI_MAX, comm),
            "compare the ranks");
  if (found[0] != 0 && found[1] != 0)
    fail("some ranks are little-endian and some big-endian; records need one byte order");
}

}  // namespace

void check_mpi(int status, const char* action) {
  if (status == MPI_SUCCESS) return;
  char reason[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  MPI_Error_string(status, reason, &length);
  fail<error>("cannot {}: {}", action, reason);
}

team& team::of(MPI_Comm comm) {
  check_usable(comm);
  static const int key = [] {
    int made = 0;
    check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget_team, &made, nullptr),
              "create an attribute");
    return made;
  }();
  void* value = nullptr;
  int found = 0;
  check_mpi(MPI_Comm_get_attr(comm, key, static_cast<void*>(&value), &found), "read an attribute");
  if (found != 0) return *static_cast<team*>(value);
  std::unique_ptr<team> made(new team(comm));
  check_byte_order(made->comm());
  check_mpi(MPI_Comm_set_attr(comm, key, made.get()), "set an attribute");
  return *made.release();
}

team::team(MPI_Comm given) {
  int rank = 0;
  int size = 0;
  check_mpi(MPI_Comm_rank(given, &rank), "describe the communicator");
  check_mpi(MPI_Comm_size(given, &size), "describe the communicator");
  check_mpi(MPI_Comm_dup(given, &comm_), "duplicate the communicator");
  rank_ = rank;
  size_ = size;
}

team::~team() {
  int ended = 0;
  MPI_Finalized(&ended);
  if (ended == 0) MPI_Comm_free(&comm_);
}

std::string team::broadcast(std::string text, std::size_t root) const {
  auto length = static_cast<int>(text.size());
  check_mpi(MPI_Bcast(&length, 1, MPI_INT, static_cast<int>(root), comm_), "share an error");
  text.resize(length);
  check_mpi(MPI_Bcast(text.data(), length, MPI_CHAR, static_cast<int>(root), comm_),
            "share an error");
  return text;
}

void team::together(const std::function<void()>& work) const {
  agree_on_record([&] {
    work();
    return std::string();
  });
}

void team::agree_on_record(const std::function<std::string()>& work) const {
  std::string text;
  const std::string fault = fault_of([&] { text = work(); });
  // One reduction gives the first rank that failed, and the least and the greatest digest.
  const std::int64_t digest = digest_of(text);
  std::int64_t least[] = {static_cast<std::int64_t>(fault.empty() ? size_ : rank_), digest,
                          -digest};
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, least, 3, MPI_INT64_T, MPI_MIN, comm_),
            "compare the ranks");
  if (const auto failed = static_cast<std::size_t>(least[0]); failed != size_)
    throw_fault(broadcast(fault, failed), failed);
  if (least[1] == -least[2]) return;
  const std::string first = broadcast(text, 0);
  together([&] {
    if (text != first) fail("the record is `{}`, but on rank 0 it is `{}`", text, first);
  });
}

std::vector<std::size_t> team::trade_offsets(const std::vector<std::size_t>& sent) const {
  static_assert(sizeof(std::size_t) == sizeof(std::uint64_t));
  std::vector<std::size_t> counts(size_ + 1);
  std::vector<std::size_t> received(size_ + 1);
  std::adjacent_difference(sent.begin(), sent.end(), counts.begin());
  check_mpi(MPI_Alltoall(&counts[1], 1, MPI_UINT64_T, &received[1], 1, MPI_UINT64_T, comm_),
            "exchange the counts of records");
  std::partial_sum(received.begin(), received.end(), received.begin());
  return received;
}

}  // namespace interlane::detail
