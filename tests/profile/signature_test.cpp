#include "profile/signature.hpp"

#include <gtest/gtest.h>

namespace interlane::detail {
namespace {

std::string pointers_in(std::string_view signature) {
  std::string text;
  for (const auto& [index, type] : pointer_parameters(signature))
    text += std::to_string(index) + ':' + type + ' ';
  return text;
}

TEST(signature, pointers_are_counted_or_left_alone) {
  EXPECT_EQ(pointers_in("f(int, a::b<int, c*> const*, std::pair<d*, e>, float* restrict)"),
            "1:a::b<int, c*> 3:float ");
  EXPECT_EQ(pointers_in("void f<g(int, int)::{lambda(p*)#1}>(void (*)(int, int), p**)"), "1:p* ");
  // The collector would read a wrong argument.
  EXPECT_EQ(pointers_in("f(t<(1)<(2)>, p*)"), "");
  EXPECT_EQ(pointers_in("f(int, , p*)"), "");
  EXPECT_EQ(pointers_in("plain_c"), "");
}

TEST(signature, names_get_shorter) {
  EXPECT_EQ(demangled("_ZN12_GLOBAL__N_14moveEP4bodyi"), "move(body*, int)");
  EXPECT_EQ(demangled("f"), "f");
  EXPECT_EQ(bare_name("void sim::step<a::b>(int (*)())"), "sim::step<a::b>");
  EXPECT_EQ(brief_name("void sim::step<a::b>(int)"), "step<a::b>");
  const std::string start = "void cub::static_kernel<cub::a_policy_with_a_long_name, long, ";
  EXPECT_EQ(brief_name(start + "cub::op_wrapper_t<long, sim::kick, body*> >(long)"), "thrust kick");
  EXPECT_EQ(brief_name(start + "thrust::__swap_ranges::swap_f<a*, b<c> > >(long)"),
            "thrust swap_ranges");
  EXPECT_EQ(brief_name("void cub::sweep<" + std::string(50, 'a') + ">(long)"), "sweep<...>");
}

TEST(signature, a_type_is_mentioned_only_as_a_whole_word) {
  EXPECT_TRUE(mentions_type("f(nobody, body*)", "body"));
  EXPECT_FALSE(mentions_type("f(nobody, body_2*)", "body"));
}

}  // namespace
}  // namespace interlane::detail
