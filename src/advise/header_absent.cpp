#include "interlane/advise/header.hpp"
#include "interlane/base/error.hpp"

namespace interlane {

header_record record_from_header(const std::filesystem::path& /*path*/, const std::string& /*type*/,
                                 const header_options& /*options*/) {
  throw error(
      "this build of interlane cannot read headers; install libclang (libclang-dev on Debian) and "
      "build again, or give the record as text");
}

}  // namespace interlane
