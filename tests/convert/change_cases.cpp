#include "convert/change_cases.hpp"

#include <fmt/format.h>

#include <array>

#include "record/number_cases.hpp"

namespace interlane::test {
namespace {

/// One type, for the oracle.
struct number_type {
  scalar kind;
  std::function<exact(const std::byte*)> read;
  std::function<bool(exact, std::byte*)> write;  ///< Says whether it fits.
  std::function<std::vector<std::byte>()> hard;
};

/// `value` is one that the type has.
template <class Number>
Number number_of(exact value) {
  if constexpr (std::is_class_v<Number>) {
    unsigned low = 0;
    for (unsigned step = 0x4000; step > 0; step /= 2) {
      if (decoded(low + step, format_of<Number>) <= std::abs(value)) low += step;
    }
    return Number::from_bits(static_cast<std::uint16_t>(low + (std::signbit(value) ? 0x8000 : 0)));
  } else {
    return static_cast<Number>(value);
  }
}

const std::vector<number_type>& number_types() {
  static const std::vector<number_type> all = [] {
    std::vector<number_type> made;
    constexpr std::array kinds = {scalar::boolean, scalar::i8,  scalar::i16,  scalar::i32,
                                  scalar::i64,     scalar::u8,  scalar::u16,  scalar::u32,
                                  scalar::u64,     scalar::f16, scalar::bf16, scalar::f32,
                                  scalar::f64};
    for_each_number_type([&]<class Number>(Number) {
      using held = std::conditional_t<std::is_same_v<Number, bool>, std::uint8_t, Number>;
      made.push_back({kinds.at(made.size()),
                      [](const std::byte* at) {
                        held value;
                        std::memcpy(&value, at, sizeof value);
                        return value_of(static_cast<Number>(value));
                      },
                      [](exact value, std::byte* at) {
                        const auto [nearest, fits] = expected_number<Number>(value);
                        const auto number = number_of<Number>(nearest);
                        std::memcpy(at, &number, sizeof number);
                        return fits;
                      },
                      [] {
                        const std::vector<Number> numbers = hard_numbers<Number>();
                        const std::vector<held> plain(numbers.begin(), numbers.end());
                        const auto bytes = std::as_bytes(std::span(plain));
                        return std::vector(bytes.begin(), bytes.end());
                      }});
    });
    return made;
  }();
  return all;
}

std::size_t size_of(const number_type& type) { return traits_of(type.kind).size; }

bool is_whole(const number_type& type) {
  return traits_of(type.kind).family == scalar_family::signed_integer ||
         traits_of(type.kind).family == scalar_family::unsigned_integer;
}

std::byte* leaf_in(side& holder, std::size_t leaf, std::size_t record) {
  const auto& [base, width, tile_stride, size, starts_group] = holder.leaves[leaf];
  const std::size_t i = holder.first + record;
  return holder.bytes.data() + base + static_cast<std::ptrdiff_t>(i / width) * tile_stride +
         i % width * size;
}

struct random_field {
  const number_type* from;
  const number_type* to;
  std::size_t elements;
  bool is_big_endian;
  bool ends_big_endian;
  bool is_absent;
  bool has_nulls;
  field_change change;
};

random_field make_random_field(random_engine& random, bool may_have_nulls) {
  const auto chance = [&](unsigned in) { return random() % in == 0; };
  const auto any_type = [&] { return &number_types()[random() % number_types().size()]; };
  constexpr std::array<std::size_t, 12> lengths = {1, 1, 1, 1, 1, 1, 2, 3, 6, 18, 80, 650};
  random_field made{any_type(), any_type(), lengths[random() % lengths.size()],
                    chance(6),  chance(8),  chance(14),
                    false,      {}};
  if (chance(4)) made.to = made.from;
  made.has_nulls = may_have_nulls && !made.is_absent && chance(6);
  if (made.is_absent || made.has_nulls) made.elements = std::min<std::size_t>(made.elements, 6);
  field_change& change = made.change;
  change.type = made.to->kind;
  change.missing = 1;
  if (!chance(10)) change.overflow = overflow::clamp;
  if (made.is_absent) change.shape = {static_cast<std::ptrdiff_t>(made.elements)};
  if (made.is_absent) return made;
  if (is_whole(*made.from) && chance(4)) {
    const auto first = static_cast<unsigned>(random() % (8 * size_of(*made.from)));
    change.bits = {first, static_cast<unsigned>(1 + random() % (8 * size_of(*made.from) - first))};
  }
  if (made.elements % 3 == 0 && chance(2)) {
    change.shape = {3, -1};
    change.axes = {1, 0};
  }
  for (std::size_t i = chance(3) ? (made.elements < 20 ? made.elements : 1) : 0; i > 0; --i) {
    change.scale.push_back(0.01 * static_cast<double>(1 + random() % 300));
    change.offset.push_back(0.7 * static_cast<double>(random() % 9));
  }
  return made;
}

std::string random_layout_text(random_engine& random) {
  constexpr std::array all = {"aos",     "aos",     "soa",     "soa",      "columns",
                              "aosoa:1", "aosoa:3", "aosoa:8", "aosoa:32", "aosoa:100"};
  return all[random() % all.size()];
}

side random_block(random_engine& random, const schema& record, std::size_t count) {
  const bool is_awkward = random() % 3 == 0;
  return block_side(random, record, random_layout_text(random), count,
                    is_awkward ? random() % 16 : 0, is_awkward ? random() % 9 : 0, random() % 2);
}

/// Puts a telling number in the source, and the right one in `result`. Says whether it fits.
bool plant_number(random_engine& random, const random_field& each, std::size_t element,
                  std::byte* source, std::byte* result) {
  const field_change& change = each.change;
  const std::size_t size = size_of(*each.from);
  if (random() % 2 == 0 || !change.overflow || std::isnan(each.from->read(source)))
    each.from->write(static_cast<exact>(random() % 80) / 2, source);
  exact value = each.from->read(source);
  if (each.from->kind == scalar::boolean) each.from->write(value, source);
  if (change.bits) {
    std::uint64_t word = 0;
    std::memcpy(&word, source, size);
    value = 0;
    for (unsigned bit = change.bits->count; bit-- > 0;)
      value = 2 * value + (word >> (change.bits->first + bit) & 1);
  }
  if (!change.scale.empty()) {
    const std::size_t i = element % change.scale.size();
    const volatile double product = static_cast<double>(value) * change.scale[i];
    value = product + change.offset[i];
  }
  if (each.is_big_endian) std::reverse(source, source + size);
  return each.to->write(value, result) || change.overflow;
}

std::string field_text(const std::string& name, const number_type& type, bool is_big_endian,
                       const std::string& extents) {
  return fmt::format("{}:{}{}{} ", name, is_big_endian && size_of(type) > 1 ? ">" : "",
                     traits_of(type.kind).name, extents);
}

}  // namespace

change_case random_change(std::uint64_t seed, std::size_t most_bytes, bool may_have_nulls) {
  random_engine random(seed);
  std::vector<random_field> fields(1 + random() % (seed % 3 == 0 ? 2 : 7));
  std::string stored_text = random() % 2 == 0 ? "packed " : "";
  std::string result_text = random() % 2 == 0 ? "packed " : "";
  std::vector<selection_entry> entries;
  for (random_field& each : fields) {
    each = make_random_field(random, may_have_nulls);
    const std::string name = fmt::format("f{}", entries.size());
    const std::string extents = fmt::format("[{}]", each.elements);
    entries.push_back(
        {.sources = {each.is_absent ? "gone" : name}, .names = {name}, .change = each.change});
    stored_text += field_text(name, *each.from, each.is_big_endian, extents);
    if (each.has_nulls) stored_text += fmt::format("{}_null:bool{} ", name, extents);
    result_text +=
        field_text(name, *each.to, each.ends_big_endian,
                   each.change.axes.empty() ? extents : fmt::format("[{}][3]", each.elements / 3));
  }
  const schema stored(stored_text);
  const schema result(result_text);
  const std::size_t count =
      1 + random() % (1 + most_bytes / std::max(stored.size(), result.size()));
  change_case made{
      random_block(random, stored, count),
      selection(selection(entries).text()),
      {block_side(random, result, "aos", count), random_block(random, result, count), count},
      true};

  for (std::size_t i = 0; i < count; ++i) {
    std::size_t source_leaf = 0;
    std::size_t result_leaf = 0;
    for (const random_field& each : fields) {
      for (std::size_t k = 0; k < each.elements; ++k) {
        const std::size_t origin =
            each.change.axes.empty() ? k : k % 3 * (each.elements / 3) + k / 3;
        std::byte* right = leaf_in(made.expected.from, result_leaf++, i);
        const bool fits =
            plant_number(random, each, k, leaf_in(made.stored, source_leaf + origin, i), right);
        const bool is_null = each.has_nulls && random() % 3 == 0;
        if (each.has_nulls)
          *leaf_in(made.stored, source_leaf + each.elements + origin, i) = std::byte{is_null};
        if (is_null || each.is_absent) each.to->write(1, right);
        made.all_fit &= fits || is_null || each.is_absent;
        if (each.ends_big_endian) std::reverse(right, right + size_of(*each.to));
      }
      source_leaf += each.elements * (each.has_nulls ? 2 : 1);
    }
  }
  return made;
}

dynamic_view changing_view(const change_case& task, const dynamic_view& stored) {
  selection_options table;
  for (const field& member : stored.schema().fields()) {
    if (member.name.ends_with("_null"))
      table.null_masks.push_back({member.name.substr(0, member.name.find('_')), member.name});
  }
  return stored.select(task.fields.resolve(stored.schema(), table));
}

std::string change_case::fault_in(const std::vector<std::byte>& result, bool said_to_fit) const {
  const std::string fault = said_to_fit != all_fit ? "wrong about whether all values fit"
                            : all_fit              ? expected.fault_in(result)
                                                   : "";
  return fault.empty() ? fault
                       : fmt::format("{}\n  from `{}` in {}\n  by {}", fault, stored.record.text(),
                                     stored.description, fields.text());
}

void expect_every_change_of_type(const changing_engine& convert, std::size_t every_nth) {
  if (std::numeric_limits<exact>::digits < 64) GTEST_SKIP() << "long double has under 64 bits";
  for (const number_type& from : number_types()) {
    const std::vector<std::byte> inputs = from.hard();
    const std::size_t step = size_of(from) * (inputs.size() > 256 ? every_nth : 1);
    const std::size_t count = inputs.size() / step;
    const dynamic_view source(schema(field_text("v", from, false, "")),
                              {{inputs.data(), static_cast<std::ptrdiff_t>(step)}}, count);
    std::vector<exact> values;
    values.reserve(count);
    for (std::size_t i = 0; i < count; ++i) values.push_back(from.read(&inputs[i * step]));
    for (const number_type& to : number_types()) {
      const std::string text = fmt::format("v:{}", traits_of(to.kind).name);
      SCOPED_TRACE(source.schema().text() + " to " + text);
      dynamic_vector results(text, "aos", count);
      ASSERT_TRUE(convert(source.select(text + "(overflow=clamp)"), results));
      std::vector<std::size_t> misfits;
      for_each_number_type([&]<class To>(To) {
        if (detail::scalar_of<To>() != to.kind) return;
        for (std::size_t i = 0; i < count; ++i) {
          const auto [right, fits] = expected_number<To>(values[i]);
          const exact got = to.read(results.data() + i * sizeof(To));
          if (!fits && (i == 0 || expected_number<To>(values[i - 1]).fits)) misfits.push_back(i);
          if (std::isnan(right) ? std::isnan(got)
                                : got == right && std::signbit(got) == std::signbit(right))
            continue;
          FAIL() << testing::PrintToString(values[i]) << " gave " << got << ", not " << right;
        }
      });
      const std::size_t first = misfits.empty() ? count : misfits[0];
      if (first > 0) {
        EXPECT_TRUE(convert(source.slice(0, first).select(text), results.view().slice(0, first)));
      }
      for (std::size_t i = 0; i < misfits.size(); i += 1 + misfits.size() / 4) {
        EXPECT_FALSE(convert(source.slice(misfits[i], 1).select(text), results.view().slice(0, 1)))
            << testing::PrintToString(values[misfits[i]]);
      }
    }
  }
}

void expect_changes_undone(const changing_engine& convert) {
  const selection reads(
      "xy=(X,Y):f64(scale=(0.01,0.25) offset=(5,-7) stored=i32), low=flags:u8(bits=(0,3)), "
      "high=flags:f32(bits=(3,13)), m:f64(shape=(2,3) axes=(1,0) stored=i16), "
      "kind=other:(bits=(6,5))");
  const schema record("packed X:i32 Y:>i32 flags:u16 m:i16[6] other:>u16 rest:u8");
  constexpr std::size_t count = 2700;
  for (const char* rule : {"aos", "soa", "aosoa:8", "aosoa:32"}) {
    SCOPED_TRACE(rule);
    random_engine random(5);
    const host_copy original(block_side(random, record, rule, count));
    dynamic_vector values(reads.resolve(record).record().value(), "soa", count);
    ASSERT_TRUE(convert(original.view().select(reads), values));

    const side other = block_side(random, record, rule, count);
    const host_copy before(other);
    const host_copy target(other);
    ASSERT_TRUE(convert(values, target.view().select(reads)));
    const dynamic_view inverse = values.view().select(reads.inverse());
    dynamic_vector rewritten(inverse.schema(), rule, count);
    ASSERT_EQ(rewritten.schema(), schema("X:i32 Y:i32 flags:u16 m:i16[6] other:u16"));
    ASSERT_TRUE(convert(inverse, rewritten));

    for (std::size_t i = 0; i < count; ++i) {
      const auto number = [&](const dynamic_view& all, const char* name) {
        const leaf_type type = all.schema().leaf_at(all.schema().find_leaf(name).value()).type;
        std::uint32_t word = 0;
        std::memcpy(&word, all.address(name, i), type.size);
        return type.order == std::endian::big ? __builtin_bswap32(word) >> (32 - 8 * type.size)
                                              : word;
      };
      for (const char* name : {"X", "Y", "flags", "m[1]", "m[4]"}) {
        ASSERT_EQ(number(target.view(), name), number(original.view(), name)) << name;
        ASSERT_EQ(number(rewritten, name), number(original.view(), name)) << name;
      }
      constexpr std::uint32_t kind_bits = 31 << 6;
      const std::uint32_t kind = number(original.view(), "other") & kind_bits;
      ASSERT_EQ(number(target.view(), "other"),
                kind | (number(before.view(), "other") & ~kind_bits));
      ASSERT_EQ(number(rewritten, "other"), kind);
      ASSERT_EQ(number(target.view(), "rest"), number(before.view(), "rest"));
    }
    *static_cast<std::uint8_t*>(values.view().address("low", 699)) = 8;
    EXPECT_FALSE(convert(values, target.view().select(reads)));
  }
}

}  // namespace interlane::test
