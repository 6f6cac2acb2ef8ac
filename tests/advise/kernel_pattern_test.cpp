#include "interlane/advise/kernel_pattern.hpp"

#include <cmath>
#include <random>

#include "support/errors.hpp"

namespace interlane {
namespace {

TEST(kernel_pattern, reads_every_setting_in_any_order) {
  const kernel_pattern kernel =
      R"(weight=2.5e-1 write=pos.x , "a b"[2] order=random read=m[1][0],all)";
  EXPECT_EQ(kernel.read, (selection{"m[1][0]", "all"}));
  EXPECT_EQ(kernel.write, (selection{"pos.x", "a b[2]"}));
  EXPECT_EQ(kernel.order, access_order::random);
  EXPECT_EQ(kernel.weight, 0.25);
  EXPECT_EQ(kernel_pattern("read=x").text(), "read=x order=linear");
  EXPECT_EQ(kernel_pattern("weight=3. read=x").weight, 3);
  EXPECT_EQ(kernel_pattern("weight=.5 read=x").weight, 0.5);
}

TEST(kernel_pattern, its_text_parses_back) {
  std::mt19937 random(1);
  const std::string_view letters = "ab1_.[](),*= \"\\\n\xc3";
  for (int round = 0; round < 500; ++round) {
    kernel_pattern kernel;
    for (std::size_t names = 1 + random() % 3; names > 0; --names) {
      std::string name;
      for (std::size_t n = 1 + random() % 5; n > 0; --n) name += letters[random() % letters.size()];
      (random() % 2 == 0 ? kernel.read : kernel.write).push_back(name);
    }
    kernel.weight = std::exp(std::uniform_real_distribution(-20.0, 27.0)(random));
    kernel.order = static_cast<access_order>(random() % 5);
    kernel.visits = 1 + random() % 3;
    if (kernel.order == access_order::strided) kernel.stride = 2 + random() % 3;
    ASSERT_TRUE(kernel_pattern(kernel.text()) == kernel) << kernel.text();
  }
}

TEST(kernel_pattern, takes_every_form_of_a_selection) {
  const kernel_pattern kernel = R"(read=f_*,xyz=(x, y, z),"order"=k write=(a,b)=v,n_*=m weight=2)";
  EXPECT_EQ(kernel.read, selection("f_*, xyz=(x,y,z), order=k"));
  EXPECT_EQ(kernel.write, selection("(a,b)=v, n_*=m"));
  EXPECT_EQ(kernel.weight, 2);
  EXPECT_EQ(kernel_pattern(kernel.text()), kernel) << kernel.text();
}

TEST(kernel_pattern, bad_text_is_refused_with_its_cause) {
  for (const auto& [text, cause] : std::initializer_list<std::pair<std::string_view, const char*>>{
           {"", "expected read= or write="},
           {"order=random", "expected read= or write="},
           {"reads=x", "expected read=, write="},
           {"read x", "expected '='"},
           {"read=x y", "expected read=, write="},
           {"read=x read=y", "given twice"},
           {"read= write=x", "name is missing"},
           {"read=x,", "expected a field's name"},
           {"read=x, Write=y", "name is missing"},
           {"read=(x,y", "expected ')'"},
           {"read=x order=sorted", "linear or random"},
           {"read=x order=strided:1", "stride must be"},
           {"read=x visits=0", "visits must be"},
           {"read=x visits=1e10", "visits must be"},
           {"read=x weight=", "weight must be"},
           {"read=x weight=0", "weight must be"},
           {"read=x weight=-1", "weight must be"},
           {"read=x weight=nan", "weight must be"},
           {"read=x weight=inf", "weight must be"},
           {"read=x weight=1x", "weight must be"}}) {
    const std::string_view bad = text;
    EXPECT_THAT(test::message_of([&] { kernel_pattern{bad}; }), testing::HasSubstr(cause)) << text;
  }
}

}  // namespace
}  // namespace interlane
