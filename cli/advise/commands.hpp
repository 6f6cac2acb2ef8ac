#pragma once

#include <string>
#include <vector>

#include "interlane/record/selection.hpp"

namespace interlane::cli {

/// What explain and advise share: where the record comes from, and the GPU.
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
};

void run_advise(const advise_arguments& arguments);

}  // namespace interlane::cli
