#include "advise/header_macro.hpp"

#include <sstream>
#include <string>

#include "interlane/record/schema_of.hpp"

namespace interlane::detail {

// A shape is the extents of an array, a 0, and then one of these:
//   a leaf:    size, alignment, 0, its scalar kind
//   a record:  size, alignment, the count of fields, each field's offset and shape, their names, 0
constexpr std::string_view shape_templates = R"(
template <unsigned long long...> struct interlane_numbers {};
#ifndef INTERLANE_RECORD
template <class InterlaneType> using interlane_element = InterlaneType;
template <class> using interlane_shape = interlane_numbers<>;
#else
#include <interlane/record/schema_of.hpp>
namespace interlane::detail {
template <class Field> struct innermost_of : std::type_identity<Field> {};
template <array_field Field> requires(!split_field<Field>)
struct innermost_of<Field> : innermost_of<element_of<Field>> {};

template <class Field, class Put>
constexpr void put_shape(const Put& put) {
  if constexpr (array_field<Field>) {
    put(extent_of<Field>);
    put_shape<element_of<Field>>(put);
  } else {
    put(0), put(sizeof(Field)), put(alignof(Field));
    if constexpr (record<Field>) {
      [&]<class... Fields>(field_list<Fields...> listed) {
        put(sizeof...(Fields));
        ((put(Fields::offset), put_shape<typename Fields::type>(put)), ...);
        do put(static_cast<unsigned char>(*listed.names)); while (*listed.names++ != 0);
      }(interlane_fields(tag<Field>()));
    } else {
      put(0), put(static_cast<int>(scalar_of<Field>()));
    }
  }
}

template <class Field>
constexpr auto shape_numbers = [] {
  constexpr std::size_t total = [] {
    std::size_t counted = 0;
    put_shape<Field>([&](std::size_t) { ++counted; });
    return counted;
  }();
  std::array<std::size_t, total> numbers{};
  std::size_t filled = 0;
  put_shape<Field>([&](std::size_t number) { numbers[filled++] = number; });
  return numbers;
}();

template <class Field, std::size_t... Index>
interlane_numbers<shape_numbers<Field>[Index]...> shape_as_type(std::index_sequence<Index...>);
template <class Field>
using shape_type =
    decltype(shape_as_type<Field>(std::make_index_sequence<shape_numbers<Field>.size()>()));
}
template <class Field>
using interlane_element = typename interlane::detail::innermost_of<std::remove_cv_t<Field>>::type;
template <class Field>
using interlane_shape = interlane::detail::shape_type<std::remove_cv_t<Field>>;
#endif
)";

namespace {

class shape_reader {
 public:
  explicit shape_reader(const std::vector<std::size_t>& shape) : shape_(shape) {}

  field unnamed_field(std::size_t offset) {
    field made{{}, leaf_type{}, {}, offset};
    while (const std::size_t extent = take()) made.extents.push_back(extent);
    const std::size_t size = take();
    const std::size_t alignment = take();
    std::vector<field> fields(take());
    if (fields.empty()) {
      const auto kind = static_cast<scalar>(take());
      made.element =
          kind == scalar::bytes ? leaf_type::bytes(size, alignment) : leaf_type::of(kind);
      return made;
    }
    for (field& member : fields) member = unnamed_field(take());
    std::string names;
    while (const std::size_t byte = take()) names += static_cast<char>(byte);
    made.element = name_fields(std::move(fields), names, size, alignment);
    return made;
  }

 private:
  std::size_t take() { return shape_.at(next_++); }

  const std::vector<std::size_t>& shape_;
  std::size_t next_ = 0;
};

}  // namespace

std::vector<std::size_t> numbers_in(CXType type) {
  std::istringstream spelled(clang().text(clang().type_spelling(type)));
  std::vector<std::size_t> numbers;
  std::string skipped;
  std::getline(spelled, skipped, '<');
  for (std::size_t number = 0; spelled >> number; std::getline(spelled, skipped, ','))
    numbers.push_back(number);
  return numbers;
}

std::optional<field> field_of_shape(const std::vector<std::size_t>& shape) {
  if (shape.empty()) return std::nullopt;
  field described = shape_reader(shape).unnamed_field(0);
  if (described.extents.empty() && !std::holds_alternative<schema>(described.element))
    return std::nullopt;
  return described;
}

std::optional<schema> record_of_shape(const std::vector<std::size_t>& shape) {
  const std::optional<field> described = field_of_shape(shape);
  if (!described || !described->extents.empty()) return std::nullopt;
  return std::get<schema>(described->element);
}

}  // namespace interlane::detail
