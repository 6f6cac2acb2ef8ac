#include "ragged/numbers.hpp"

#include "base/fail.hpp"
#include "base/scanner.hpp"

namespace interlane::detail {

void fail_number_type(const leaf_type& type, const std::string& name) {
  fail("{} is {}, and must be {}", quote(name), to_string(type),
       type.order != std::endian::native ? "in this machine's byte order"
                                         : "an integer, f32 or f64");
}

void fail_index_type(const leaf_type& type, const std::string& name) {
  fail("list {} is {}, and indices are integers", quote(name), to_string(type));
}

void fail_negative_index(std::int64_t index, const std::string& name) {
  fail("list {} has the index {}, which is negative", quote(name), index);
}

}  // namespace interlane::detail
