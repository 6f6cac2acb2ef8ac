#include "advise/header.hpp"
#include "interlane/base/error.hpp"

namespace interlane::detail {

header_record read_header(const header_query& /*query*/) {
  throw error(
      "this build of interlane cannot read headers; install libclang (libclang-dev on Debian) and "
      "build again, or give the record as text");
}

}  // namespace interlane::detail
