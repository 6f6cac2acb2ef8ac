#include "io/sparse_sink.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "io/formats.hpp"
#include "io/text.hpp"
#include "io/text_numbers.hpp"
#include "ragged/numbers.hpp"
#include "ragged/table.hpp"

namespace interlane::detail {
namespace {

/// A chunk stays in the L2 cache between its copy and its printing.
constexpr std::size_t chunk_rows = 16 << 10;
constexpr std::size_t chunk_values = 64 << 10;

void require_real(long double value, const std::string& name) {
  if (static_cast<double>(value) == value) return;
  fail("{} holds {:.0f}, which this format would read back as f64; write a .safetensors file",
       excerpt(name), value);
}

class chunking_writer final : public table_writer {
 public:
  chunking_writer(const table_info& rows, sparse_sink& to) : rows_(rows), to_(to) {
    if (rows.record) room_.emplace(*rows.record, "aos", std::min(rows.count, chunk_rows));
  }

  std::optional<dynamic_view> room() override {
    return room_ ? std::optional(room_->view()) : std::nullopt;
  }

  void commit(const batch& read) override {
    for (std::size_t first = 0, end = 0; first < read.count; first = end) {
      const std::size_t last = std::min(read.count, first + chunk_rows);
      for (std::size_t values = 0; end < last && values < chunk_values; ++end) {
        for (const list_batch& list : read.lists) values += list.lengths[end];
      }
      to_.write_chunk(take_chunk(read, first, end - first), done_ + first);
    }
    done_ += read.count;
  }

 private:
  table take_chunk(const batch& read, std::size_t first, std::size_t count) const {
    table chunk;
    if (room_) {
      const std::size_t size = rows_.record->size();
      std::memcpy(chunk.records.emplace(*rows_.record, "aos", count).data(),
                  room_->data() + first * size, count * size);
    }
    chunk.lists.reserve(read.lists.size());
    for (std::size_t k = 0; k < read.lists.size(); ++k) {
      const list_info& info = rows_.lists[k];
      const auto lengths = read.lists[k].lengths.subspan(first, count);
      const std::size_t values = std::reduce(lengths.begin(), lengths.end());
      list_field& list = chunk.lists.emplace_back(make_list(info.name, info.type, count, values));
      std::partial_sum(lengths.begin(), lengths.end(), items_of<std::size_t>(list.offsets) + 1);
      for (std::size_t taken = 0; taken < values;) {
        const auto bytes = read.lists[k].take(values - taken);
        std::memcpy(list.values.data() + taken * info.type.size, bytes.data(), bytes.size());
        taken += bytes.size() / info.type.size;
      }
    }
    return chunk;
  }

  const table_info& rows_;
  sparse_sink& to_;
  std::optional<dynamic_vector> room_;
  std::size_t done_ = 0;
};

template <class Number>
void put_checked(text_writer& out, Number value, const std::string& name, bool as_real) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (has_payload(value))
      fail("{} holds a NaN with a payload, which text cannot keep", excerpt(name));
    // The shortest form of 100000 is 1e+05, which a reader of integer labels would refuse.
    if (std::fabs(value) < 1e15) {
      const auto whole = static_cast<std::int64_t>(value);
      if (static_cast<Number>(whole) == value && (whole != 0 || !std::signbit(value)))
        return out.put_number(whole);
    }
  } else if (as_real) {
    require_real(value, name);
  }
  out.put_number(value);
}

}  // namespace

void put_number(text_writer& out, const row_numbers& list, std::size_t j, bool as_real) {
  with_number_type(list.type(), list.name(), [&](auto value) {
    std::memcpy(&value, list.at(j), sizeof value);
    put_checked(out, value, list.name(), as_real);
  });
}

void put_sum(text_writer& out, const row_numbers& list, std::span<const std::size_t> places) {
  const auto sum_from = [&](auto sum) {
    for (const std::size_t j : places) sum += static_cast<decltype(sum)>(list.value(j));
    return sum;
  };
  if (list.type().kind == scalar::f32) return put_checked(out, sum_from(0.0F), list.name(), true);
  if (list.type().kind == scalar::f64) return put_checked(out, sum_from(0.0), list.name(), true);
  const long double exact = sum_from(0.0L);
  require_real(exact, list.name());
  put_checked(out, static_cast<double>(exact), list.name(), true);
}

sparse_sink::sparse_sink(const contents& data, std::string_view format,
                         std::initializer_list<std::string_view> names)
    : rows_(only_filled_table(format, data)) {
  if (index_of(rows_.lists, "indices") == rows_.lists.size()) {
    fail(
        "{} files hold sparse rows, and {} has no list \"indices\"; make a dense matrix sparse "
        "first, as with scipy.sparse.csr_array",
        format, table_label(rows_));
  }
  const auto require_place = [&](const std::string& name) {
    if (std::ranges::count(names, name) == 0)
      refuse_field(fmt::format("{} files have no place for {}", format, excerpt(name)));
  };
  for (const list_info& list : rows_.lists) require_place(list.name);
  for (std::size_t i = 0; rows_.record && i < rows_.record->leaf_count(); ++i)
    require_place(rows_.record->leaf_at(i).name);
}

std::unique_ptr<table_writer> sparse_sink::write(std::size_t /*table*/) {
  return std::make_unique<chunking_writer>(rows_, *this);
}

std::optional<leaf_type> sparse_sink::type_of(std::string_view name) const {
  if (const std::size_t k = index_of(rows_.lists, name); k < rows_.lists.size())
    return rows_.lists[k].type;
  const auto found = rows_.record ? rows_.record->find_leaf(name) : std::nullopt;
  return found ? std::optional(rows_.record->leaves()[*found].type) : std::nullopt;
}

}  // namespace interlane::detail
