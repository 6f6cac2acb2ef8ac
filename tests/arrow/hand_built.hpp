#pragma once

// Arrow's structs, filled in by hand as another library would.

#include <deque>
#include <string>
#include <vector>

#include "interlane/arrow/arrow.hpp"

namespace interlane::test {

struct built_array {
  std::string format;
  std::int64_t length;
  std::vector<const void*> buffers = {nullptr};
  std::vector<built_array> children = {};
  std::string name = {};
  std::int64_t offset = 0;
  std::vector<std::string> metadata = {};    ///< Keys and values in turn.
  std::vector<built_array> dictionary = {};  ///< None, or one.
};

inline built_array named(std::string name, built_array array) {
  array.name = std::move(name);
  return array;
}

/// Owns the structs that it makes, and counts the releases of arrays.
class arrow_producer {
 public:
  ArrowSchema* type(const built_array& given) {
    std::vector<ArrowSchema*>& children = type_children_.emplace_back();
    for (const built_array& child : given.children) children.push_back(type(child));
    std::string metadata = length_of(given.metadata.size() / 2);
    for (const std::string& text : given.metadata) metadata += length_of(text.size()) + text;
    ArrowSchema* values = given.dictionary.empty() ? nullptr : type(given.dictionary[0]);
    return &types_.emplace_back(ArrowSchema{
        keep(given.format), keep(given.name), keep(metadata), 0, std::ssize(children),
        children.data(), values, [](ArrowSchema* self) { self->release = nullptr; }, nullptr});
  }

  ArrowArray* array(const built_array& given) {
    std::vector<ArrowArray*>& children = array_children_.emplace_back();
    for (const built_array& child : given.children) children.push_back(array(child));
    const auto release = [](ArrowArray* self) {
      ++static_cast<arrow_producer*>(self->private_data)->releases;
      self->release = nullptr;
    };
    ArrowArray* values = given.dictionary.empty() ? nullptr : array(given.dictionary[0]);
    return &arrays_.emplace_back(ArrowArray{
        given.length, -1, given.offset, std::ssize(given.buffers), std::ssize(children),
        buffers_.emplace_back(given.buffers).data(), children.data(), values, release, this});
  }

  table_view import(const built_array& given, const arrow_options& options = {}) {
    return from_arrow(type(given), array(given), options);
  }

  /// A batch without a format makes the stream fail.
  ArrowArrayStream stream(std::vector<built_array> batches) {
    batches_ = std::move(batches);
    next_ = 0;
    return {[](ArrowArrayStream* self, ArrowSchema* out) {
              *out = *of(self).type(of(self).batches_[0]);
              return 0;
            },
            [](ArrowArrayStream* self, ArrowArray* out) { return of(self).next(out); },
            [](ArrowArrayStream*) { return "the line is down"; },
            [](ArrowArrayStream* self) { self->release = nullptr; }, this};
  }

  int releases = 0;

 private:
  static arrow_producer& of(ArrowArrayStream* stream) {
    return *static_cast<arrow_producer*>(stream->private_data);
  }

  int next(ArrowArray* out) {
    *out = {};
    if (next_ == batches_.size()) return 0;
    if (batches_[next_].format.empty()) return 5;
    *out = *array(batches_[next_++]);
    return 0;
  }

  static std::string length_of(std::size_t size) { return {static_cast<char>(size), 0, 0, 0}; }
  const char* keep(const std::string& text) { return texts_.emplace_back(text).c_str(); }

  std::deque<std::string> texts_;
  std::deque<ArrowSchema> types_;
  std::deque<ArrowArray> arrays_;
  std::deque<std::vector<ArrowSchema*>> type_children_;
  std::deque<std::vector<ArrowArray*>> array_children_;
  std::deque<std::vector<const void*>> buffers_;
  std::vector<built_array> batches_;
  std::size_t next_ = 0;
};

}  // namespace interlane::test
