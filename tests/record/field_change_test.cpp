// What a selection's changes make of a record, their text, and their inverses.

#include <gmock/gmock.h>

#include "interlane/record/selection.hpp"
#include "support/errors.hpp"

namespace interlane::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* survey_text =
    "packed X:i32 Y:>i32 flags:u8 w:f64(unit=kg) m:f32[6] pos:{a:f32 n:i64} name:string4 "
    "when:datetime(unit=s) ok:bool";

std::string changed_record(const selection& chosen, const schema& record = survey_text) {
  std::string text = chosen.resolve(record).record().value().text();
  return text.starts_with("packed ") ? text.substr(7) : text;
}

TEST(field_change, gives_the_record) {
  for (const auto& [fields, record] : std::initializer_list<std::pair<const char*, const char*>>{
           {"v=(X,Y,w):f16", "v:f16[3]"},
           {"w:f32, w2=w:(scale=2)", "w:f32(unit=kg) w2:f64"},
           {"X:(scale=0.5), m:(offset=1)", "X:f64 m:f32[6]"},
           {"X:(scale=0.5), Y, m:f32, ok, :bf16", "X:bf16 Y:>i32 m:f32[6] ok:bool"},
           {"X, w, ok, name, :u16", "X:u16 w:f64(unit=kg) ok:bool name:string4"},
           {"pos, :f16", "pos:{packed a:f16 n:i64}"},
           {"pos:u8", "pos:{a:u8 n:u8}"},
           {"flags:(bits=(3,5))", "flags:u8"},
           {"m:(shape=(2,-1) axes=(1,0))", "m:f32[3][2]"},
           {"(a,b)=pos.*:f32(scale=(1,2))", "a:f32 b:f32"},
           {"t:(missing=0.5), n:(missing=0), v=q*:f16(missing=0 shape=(2,2))",
            "t:f64 n:i64 v:f16[2][2]"},
           {"v=(m[0],gone):(missing=0)", "v:f32[2]"},
           {"(a,b)=gone:(missing=3 shape=2)", "a:i64 b:i64"},
           {"when:i64", "when:i64(unit=s)"},
           {"X, pos, m:f32, ok, :f32(matrix=all)", "all:f32[10]"}}) {
    EXPECT_EQ(changed_record(fields), record) << fields;
  }
}

TEST(field_change, changes_nothing_that_is_not_named) {
  for (const char* fields :
       {"X:i32", "m, :f32", "m:(shape=(3,2) axes=(1,0))", "X:(missing=0)", "name, :f16"})
    EXPECT_FALSE(selection(fields).resolve(schema(survey_text)).changes_values()) << fields;
  EXPECT_TRUE(selection("Y:i32").resolve(schema(survey_text)).changes_values());
}

TEST(field_change, names_what_is_wrong) {
  for (const auto& [fields, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"v=(X,w)", "never cast"},
           {"X, m:f64, :f32(matrix=all)", "cannot be f64 in a matrix of f32"},
           {"name:f32", "not a number"},
           {"X, when, :f32(matrix=m)", R"(field "when" is datetime)"},
           {"w:(bits=(0,1))", "need an integer type"},
           {"flags:(bits=(6,3))", "bits 6 to 8"},
           {"flags:(bits=(6,0))", "at least 1"},
           {"m:(shape=(4,-1))", "do not make the shape (4,-1)"},
           {"m:(shape=(-1,-1))", "one may be -1"},
           {"m:(axes=(1,0))", "give a shape too"},
           {"m:(shape=(2,3) axes=(1,1))", "each axis once"},
           {"m:(scale=(1,2))", "has 2 numbers, but the field has 6 values"},
           {"m:(scale=inf)", "finite"},
           {"X:f64(stored=u16)", "stored=u16"},
           {"t:u8(missing=-1)", "cannot hold missing=-1"},
           {"t:i32(missing=0.5)", "cannot hold missing=0.5"},
           {"t:f32", R"("t")"},
           {"X:f32(scal=2)", "expected one of scale="},
           {"X:f32(scale=2 scale=3)", "given twice"},
           {"X:f32(scale=1,5)", "expected one of"},
           {"X:f32(overflow=wrap)", "clamp or error"},
           {"v:f16=(X,Y)", "a type goes last"},
           {"v=(X,Y):half", "a type of number"},
           {":f16, :i8", "only one"},
           {":bool", "give bool to each field"},
           {":(matrix=m)", "needs a type"}}) {
    EXPECT_THAT(message_of([text = fields] { changed_record(text); }), HasSubstr(cause)) << fields;
  }
}

TEST(field_change, has_text_that_reads_back) {
  for (const char* text :
       {"xyz=(X,Y,Z):f64(scale=(0.01,1e-07,3) offset=-0 stored=i32)",
        R"("a:f32":u8(bits=(6,5) undo))",
        "t:(missing=0.0), n:(missing=0), h:(missing=18446744073709551615 overflow=error codes)",
        "r=f_*:bf16(shape=(3,-1) axes=(1,0)), :f32(matrix=\"a b\" missing=nan overflow=clamp)"}) {
    EXPECT_EQ(selection(text).text(), text);
    EXPECT_EQ(selection(text), selection(text));
  }
  EXPECT_EQ(selection("x : f16 ( scale = +2 , offset=(1,) )"),
            selection("x:f16(scale=2 offset=1)"));
  // Only a type makes a colon more than a part of a name.
  EXPECT_THAT(selection("ns:id, T:(C), a:f32b").needs({"a:f32b", "T:(C)", "x", "ns:id"}),
              ElementsAre("a:f32b", "T:(C)", "ns:id"));
  EXPECT_THAT(selection("x, t:(missing=0)").needs({"x", "y"}), ElementsAre("x"));
}

TEST(field_change, has_an_inverse) {
  const auto written = [](const char* fields, const char* data) {
    return changed_record(selection(fields).inverse(), data);
  };
  EXPECT_EQ(written("r=f_*:f16(shape=(2,1) axes=(1,0))", "r:f16[1][2]"), "f_0:f32 f_1:f32");
  EXPECT_EQ(written("v=(a,b), id, :bf16", "v:bf16[2][3] id:u8"), "a:f32[3] b:f32[3] id:u8");
  EXPECT_EQ(written("x=X:f32(scale=2), y=Y:(scale=2 stored=i16)", "x:f32 y:f64"), "X:f64 Y:i16");
  EXPECT_EQ(written("a=f:(bits=(0,3)), b=f:(bits=(9,2))", "a:u8 b:u8"), "f:u16");
  for (const auto& [fields, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"a:(scale=0)", "scale of 0"},
           {":f32(matrix=m)", "no inverse"},
           {"a=f:(bits=(0,3)), b=f:(bits=(2,2))", "different bits"},
           {"r=f_*:(shape=(2,3) axes=(1,0))", "has the shape (2,3), but"}}) {
    EXPECT_THAT(message_of([&, text = fields] { written(text, "a:u8 b:u8 r:f32[2][3]"); }),
                HasSubstr(cause));
  }
}

TEST(field_change, needs_missing_for_nulls) {
  const schema record("x:f32 y:i16 mask:bool");
  const selection_options table{.null_masks = {{"x", "mask"}}};
  EXPECT_THAT(message_of([&] { selection().resolve(record, table); }),
              HasSubstr(R"("x" has nulls)"));
  EXPECT_FALSE(selection("y").resolve(record, table).changes_values());
  EXPECT_EQ(selection(":(missing=0)").resolve(record, table).record()->fields().size(), 2);
  EXPECT_THROW(selection("mask").resolve(record, table), unknown_field_error);
}

}  // namespace
}  // namespace interlane::test
