#pragma once

// Each command is a struct of its arguments and a function. They do not know the parser.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "interlane/base/error.hpp"
#include "interlane/record/selection.hpp"

namespace interlane::cli {

/// The arguments are wrong whatever the files hold. The exit status is 2.
class usage_error : public error {
 public:
  using error::error;
};

/// Runs `check`, which looks at arguments alone, so that its refusal is a usage_error.
template <class Check>
auto as_usage(const Check& check) {
  try {
    return check();
  } catch (const argument_error& fault) {
    throw usage_error(fault.what(), fault.hints());
  }
}

/// The entries of all these texts. At most one may hold defaults.
selection joined_selection(const std::vector<std::string>& texts);

/// What `--fields`, `--dtype`, `--overflow` and `--matrix` say.
struct selection_arguments {
  selection fields;
  std::string dtype;
  std::string overflow;
  bool matrix = false;
};

/// All of them as one selection. Throws usage_error if they contradict each other.
selection selection_of(const selection_arguments& arguments);

struct info_arguments {
  std::string path;
  std::vector<std::string> tables;
  selection_arguments chosen;
  std::string record;
  std::string format;
  bool json = false;
};

void run_info(const info_arguments& arguments);

struct convert_arguments {
  std::string input;
  std::vector<std::string> appended;
  std::string rows;
  std::string output;
  std::string layout;
  std::vector<std::string> tables;
  selection_arguments chosen;
  std::string record;
  std::string format;
  std::string output_format;
  std::string ply_encoding;
  std::string symmetry = "general";
  std::optional<unsigned> index_base;
  std::string device = "cpu";
  unsigned threads = 0;
  bool quiet = false;
  bool json = false;
};

void run_convert(const convert_arguments& arguments);

struct pack_arguments {
  std::string input;
  std::string output;
  std::vector<std::string> tables;
  selection_arguments chosen;
  std::string format;
  std::string output_format;
  std::size_t lanes = 32;
  std::size_t sort_window = 0;
  bool sliced_ell = false;
  std::string device = "cpu";
  unsigned threads = 0;
  bool quiet = false;
  bool json = false;
};

void run_pack(const pack_arguments& arguments);

struct bench_arguments {
  std::string path;
  std::vector<std::string> records;
  std::string format;
  std::string from;
  std::string to;
  std::string device = "cpu";
  std::string simd;
  std::size_t size = 0;
  std::size_t count = 0;
  std::optional<std::uint32_t> seed;
  std::optional<unsigned> threads;
  bool transfer = false;
  bool json = false;
};

void run_bench(const bench_arguments& arguments);

}  // namespace interlane::cli
