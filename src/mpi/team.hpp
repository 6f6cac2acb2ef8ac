#pragma once

#include <mpi.h>

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace interlane::detail {

/// Throws error, as "cannot <action>: <MPI's reason>", unless `status` is success.
void check_mpi(int status, const char* action);

/// The ranks of a caller's communicator. It lives as an attribute of that, and talks through a
/// duplicate, where no message of the caller's can meet one of ours.
class team {
 public:
  /// The first call for a communicator is collective.
  static team& of(MPI_Comm comm);

  team(const team&) = delete;
  team& operator=(const team&) = delete;
  ~team();

  MPI_Comm comm() const { return comm_; }
  std::size_t rank() const { return rank_; }
  std::size_t size() const { return size_; }

  /// Runs `work` on every rank. If it throws on any, all throw the error of the lowest such rank.
  void together(const std::function<void()>& work) const;

  /// The same, and `work` returns the text of a record, on which the ranks must agree.
  void agree_on_record(const std::function<std::string()>& work) const;

  /// From where each rank's part starts in what this one sends, to the same in what it receives.
  /// Both end with the total.
  std::vector<std::size_t> trade_offsets(const std::vector<std::size_t>& sent) const;

 private:
  explicit team(MPI_Comm given);
  std::string broadcast(std::string text, std::size_t root) const;

  MPI_Comm comm_ = MPI_COMM_NULL;
  std::size_t rank_ = 0;
  std::size_t size_ = 0;
};

}  // namespace interlane::detail
