// The record that is read from a header is the one that a container of the struct has.

#include "interlane/advise/header.hpp"

#include <gtest/gtest.h>

#include "advise/header_records.hpp"
#include "interlane/base/error.hpp"
#include "interlane/record/schema_of.hpp"

namespace interlane {
namespace {

class header : public testing::Test {
 protected:
  void read(const std::string& type, const std::vector<std::string>& macros = {}) {
    try {
      found_ = record_from_header(INTERLANE_SOURCE_FOLDER "/tests/advise/header_records.hpp",
                                  "header_records::" + type,
                                  {{INTERLANE_SOURCE_FOLDER "/include"}, macros});
    } catch (const error& fault) {
      if (!std::string_view(fault.what())
               .starts_with("this build of interlane cannot read headers"))
        throw;
      GTEST_SKIP() << "this build has no libclang";
    }
  }

  template <class T>
  void expect_record(const std::vector<std::string>& missing_lines = {}) const {
    if (IsSkipped()) return;
    EXPECT_EQ(found_.record.text(), schema_of<T>().text());
    EXPECT_EQ(found_.missing_lines, missing_lines);
  }

 private:
  header_record found_{"unread:u8"};
};

TEST_F(header, the_macro_decides_the_record) {
  read("mixture");
  expect_record<header_records::mixture>();
}

TEST_F(header, a_member_without_the_macro_is_one_leaf) {
  read("keeps_whole");
  expect_record<header_records::keeps_whole>();
}

TEST_F(header, the_missing_lines_give_a_container_the_same_record) {
  read("mixture", {"WITHOUT_LINES"});
  expect_record<header_records::mixture>(
      {"INTERLANE_RECORD(header_records::packed, tag, value);",
       "INTERLANE_RECORD(header_records::pair, first, second);",
       "INTERLANE_RECORD(header_records::mixture, alive, whole, corners, chosen, divided, tight, "
       "pairs, shade, flags, letter, wide_letter, phase, nothing, precise, next, split, splits);"});
}

}  // namespace
}  // namespace interlane
