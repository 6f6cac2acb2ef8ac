#pragma once

#include <string>
#include <vector>

#include "interlane/record/selection.hpp"

namespace interlane::cli {

/// What explain, advise and profile share: where the record comes from, and the GPU.
struct subject_arguments {
  std::string path;
  std::string table;
  std::string format;
  std::string record;
  std::string header;
  std::string type;
  std::vector<std::string> include_folders;
  std::vector<std::string> macros;
  bool host_only = false;
  std::string layout;
  std::string count;
  std::string gpu;
  std::string html;
  bool json = false;

  bool names_a_record() const { return !path.empty() || !record.empty() || !header.empty(); }
};

struct explain_arguments {
  subject_arguments subject;
  selection fields;
  std::string size;
  std::string stride;
  std::string offset;
  std::string colour = "auto";
};

void run_explain(const explain_arguments& arguments);

struct advise_arguments {
  subject_arguments subject;
  std::vector<std::string> kernels;
  bool measure = false;
  bool calibrate = false;
  std::string save;
  std::string trace;
};

void run_advise(const advise_arguments& arguments);

void advise_from_trace(const std::string& path, const subject_arguments& arguments);

struct profile_arguments {
  subject_arguments subject;
  std::string save;
  std::vector<std::string> command;    ///< What follows `--`.
  std::vector<std::string> misplaced;  ///< Words before it that are no option's.
};

/// Returns the program's exit status.
int run_profile(const profile_arguments& arguments);

}  // namespace interlane::cli
