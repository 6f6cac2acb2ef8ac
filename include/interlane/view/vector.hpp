#pragma once

#include <cstddef>
#include <initializer_list>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>  // For the allocator's traits, which <memory> would bring with much else.

#include "interlane/view/allocation.hpp"
#include "interlane/view/for_each.hpp"
#include "interlane/view/shift.hpp"

namespace interlane {

/// Asks for new records whose bytes are left as they are.
inline constexpr struct uninitialized_t {
  explicit uninitialized_t() = default;
} uninitialized{};

// NOLINTBEGIN(performance-unnecessary-value-param): iterators go by value, as in std.

/// Like std::vector<T>, in one allocation and any layout. Whatever changes the capacity invalidates
/// iterators, references and views; a call that fails to allocate changes nothing.
template <class T, class Layout, class Allocator = std::allocator<T>>
class vector {
 public:
  using value_type = typename detail::storable<T>::type;
  using layout_type = Layout;
  using allocator_type = Allocator;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using iterator = detail::record_iterator<T, Layout>;
  using const_iterator = detail::record_iterator<const T, Layout>;
  using reverse_iterator = std::reverse_iterator<iterator>;
  using const_reverse_iterator = std::reverse_iterator<const_iterator>;
  using reference = typename iterator::reference;
  using const_reference = typename const_iterator::reference;
  using pointer = interlane::pointer<T, Layout>;
  using const_pointer = interlane::pointer<const T, Layout>;

 private:
  using indexed = typename detail::references<T, Layout>::result;
  using const_indexed = typename detail::references<const T, Layout>::result;
  using block = detail::block_layout<T, Layout>;
  using bases = typename block::map::bases;

  struct alignas(block::alignment) line {
    std::byte bytes[block::alignment];
  };
  using traits = typename std::allocator_traits<Allocator>::template rebind_traits<line>;
  using line_allocator = typename traits::allocator_type;

  /// A copy of an argument. If `T` cannot be stored, copying it would only add to that error.
  static constexpr bool is_storable = detail::leaves_of<T>.storable;
  using kept_value = std::conditional_t<is_storable, const T, const T&>;

  static constexpr bool moves_memory =
      traits::propagate_on_container_move_assignment::value || traits::is_always_equal::value;

 public:
  vector() = default;
  explicit vector(const Allocator& allocator) noexcept : allocator_(allocator) {}
  explicit vector(size_type count, const Allocator& allocator = {}) : vector(allocator) {
    resize(count);
  }
  vector(size_type count, uninitialized_t tag, const Allocator& allocator = {})
      : vector(allocator) {
    resize(count, tag);
  }
  vector(size_type count, const T& value, const Allocator& allocator = {}) : vector(allocator) {
    resize(count, value);
  }
  template <std::input_iterator Iterator>
  vector(Iterator first, Iterator last, const Allocator& allocator = {}) : vector(allocator) {
    append(first, last);
  }
  vector(std::initializer_list<T> values, const Allocator& allocator = {})
      : vector(values.begin(), values.end(), allocator) {}

  vector(const vector& other)
      : vector(other, std::allocator_traits<Allocator>::select_on_container_copy_construction(
                          other.get_allocator())) {}
  vector(const vector& other, const Allocator& allocator) : vector(allocator) { copy_from(other); }
  vector(vector&& other) noexcept : allocator_(std::move(other.allocator_)) { swap_memory(other); }
  vector(vector&& other, const Allocator& allocator) : vector(allocator) {
    allocator_ == other.allocator_ ? swap_memory(other) : copy_from(other);
  }
  ~vector() { release(); }

  vector& operator=(const vector& other) {
    if (this == &other) return *this;
    if constexpr (traits::propagate_on_container_copy_assignment::value) {
      if (allocator_ != other.allocator_) {
        vector copy(other, other.get_allocator());
        release();
        allocator_ = other.allocator_;
        swap_memory(copy);
        return *this;
      }
      allocator_ = other.allocator_;
    }
    copy_from(other);
    return *this;
  }

  // NOLINTNEXTLINE(performance-noexcept-move-constructor, bugprone-exception-escape): as in std
  vector& operator=(vector&& other) noexcept(moves_memory) {
    if (this == &other) return *this;
    if constexpr (!moves_memory) {
      if (allocator_ != other.allocator_) return *this = other;
    }
    release();
    if constexpr (traits::propagate_on_container_move_assignment::value)
      allocator_ = std::move(other.allocator_);
    swap_memory(other);
    return *this;
  }

  void assign(size_type count, const T& value) {
    kept_value kept = value;
    reserve(count);
    clear();
    resize(count, kept);
  }
  template <std::input_iterator Iterator>
  void assign(Iterator first, Iterator last) {
    if constexpr (std::forward_iterator<Iterator>)
      reserve(static_cast<size_type>(std::ranges::distance(first, last)));
    clear();
    append(first, last);
  }
  void assign(std::initializer_list<T> values) { assign(values.begin(), values.end()); }

  Allocator get_allocator() const noexcept { return Allocator(allocator_); }

  // Access

  interlane::view<T, Layout> view() noexcept { return marked_records(); }
  interlane::view<const T, Layout> view() const noexcept { return marked_records(); }
  operator interlane::view<T, Layout>() & noexcept { return view(); }
  operator interlane::view<const T, Layout>() const& noexcept { return view(); }

  [[gnu::always_inline]] indexed operator[](size_type i) { return record_at<T>(i); }
  [[gnu::always_inline]] const_indexed operator[](size_type i) const {
    return record_at<const T>(i);
  }
  indexed at(size_type i) { return (*this)[checked(i)]; }
  const_indexed at(size_type i) const { return (*this)[checked(i)]; }
  indexed front() { return (*this)[0]; }
  const_indexed front() const { return (*this)[0]; }
  indexed back() { return (*this)[size() - 1]; }
  const_indexed back() const { return (*this)[size() - 1]; }

  pointer data() noexcept { return {groups(), 0}; }
  const_pointer data() const noexcept { return {groups(), 0}; }

  iterator begin() noexcept { return {groups(), 0}; }
  iterator end() noexcept { return {groups(), size()}; }
  const_iterator begin() const noexcept { return {groups(), 0}; }
  const_iterator end() const noexcept { return {groups(), size()}; }
  const_iterator cbegin() const noexcept { return begin(); }
  const_iterator cend() const noexcept { return end(); }
  reverse_iterator rbegin() noexcept { return reverse_iterator(end()); }
  reverse_iterator rend() noexcept { return reverse_iterator(begin()); }
  const_reverse_iterator rbegin() const noexcept { return const_reverse_iterator(end()); }
  const_reverse_iterator rend() const noexcept { return const_reverse_iterator(begin()); }
  const_reverse_iterator crbegin() const noexcept { return rbegin(); }
  const_reverse_iterator crend() const noexcept { return rend(); }

  // Capacity

  size_type size() const noexcept { return records_.size(); }
  bool empty() const noexcept { return records_.empty(); }
  size_type capacity() const noexcept { return capacity_; }
  static constexpr size_type max_size() noexcept { return block::max_records; }

  void reserve(size_type count) {
    if (count > capacity_) reallocate(count);
  }
  void shrink_to_fit() {
    if (size() < capacity_) reallocate(size());
  }

  // Changes

  void clear() noexcept { set_size(0); }

  void resize(size_type count, uninitialized_t /*tag*/) {
    if (count > size()) make_room(count - size());
    set_size(count);
  }
  void resize(size_type count, const T& value) {
    count > size() ? static_cast<void>(insert(end(), count - size(), value)) : set_size(count);
  }
  void resize(size_type count) {
    if (count <= size()) return set_size(count);
    if constexpr (std::is_trivially_default_constructible_v<T>) {
      resize(count, T());
    } else {
      // A member's initialiser may give a new value each time, or throw.
      make_room(count - size());
      interlane::view<T, Layout> all = records_;
      detail::parts_of(all).count = count;
      for_each(all.slice(size(), count - size()), [](reference added) { added = T(); });
      set_size(count);
    }
  }

  void push_back(const T& value) {
    kept_value kept = value;  // It may lie in the old block.
    const size_type index = size();
    if (index == capacity_) [[unlikely]]
      make_room(1);
    detail::references<T, Layout>::at(groups(), index) = kept;
    set_size(index + 1);
  }
  template <class... Arguments>
  indexed emplace_back(Arguments&&... arguments) {
    push_back(make(std::forward<Arguments>(arguments)...));
    return back();
  }
  void pop_back() {
    INTERLANE_DETAIL_ASSERT(!empty(), "pop_back() needs a record");
    set_size(size() - 1);
  }

  iterator insert(const_iterator before, size_type count, const T& value) {
    kept_value kept = value;
    const size_type first = open_gap(before, count);
    if constexpr (is_storable)
      for_each(records_.slice(first, count), [kept](reference added) { added = kept; });
    return {groups(), first};
  }
  iterator insert(const_iterator before, const T& value) { return insert(before, 1, value); }
  template <std::input_iterator Iterator>
  iterator insert(const_iterator before, Iterator first, Iterator last) {
    // Gathered first, so that an iterator that throws changes nothing.
    const vector added(first, last, get_allocator());
    const size_type start = open_gap(before, added.size());
    for (size_type i = 0; i < added.size(); ++i) (*this)[start + i] = added[i];
    return {groups(), start};
  }
  iterator insert(const_iterator before, std::initializer_list<T> values) {
    return insert(before, values.begin(), values.end());
  }
  template <class... Arguments>
  iterator emplace(const_iterator before, Arguments&&... arguments) {
    return insert(before, make(std::forward<Arguments>(arguments)...));
  }

  iterator erase(const_iterator first, const_iterator last) {
    const size_type begin = index_of(first);
    const size_type end = index_of(last);
    INTERLANE_DETAIL_ASSERT(begin <= end, "a range of records ends before it begins");
    detail::shift_records<T, Layout>(groups(), end, begin, size() - end);
    set_size(size() - (end - begin));
    return {groups(), begin};
  }
  iterator erase(const_iterator position) { return erase(position, position + 1); }

  void swap(vector& other) noexcept {
    if constexpr (traits::propagate_on_container_swap::value)
      std::ranges::swap(allocator_, other.allocator_);
    swap_memory(other);
  }
  friend void swap(vector& a, vector& b) noexcept { a.swap(b); }

  friend bool operator==(const vector& a, const vector& b)
    requires std::equality_comparable<T>
  {
    size_type i = 0;
    while (i < a.size() && i < b.size() && a[i] == b[i]) ++i;
    return i == a.size() && i == b.size();
  }

 private:
  friend detail::block_exchange;
  template <class, class, class>
  friend class vector;

  const bases& groups() const noexcept { return detail::parts_of(records_).bases; }
  void set_size(size_type count) noexcept { detail::parts_of(records_).count = count; }

  /// Another allocator may give managed or pinned memory, which a kernel can use.
  interlane::view<T, Layout> marked_records() const noexcept {
    interlane::view<T, Layout> marked = records_;
    if constexpr (std::is_same_v<line_allocator, std::allocator<line>>)
      detail::parts_of(marked).reach = detail::reachable_from::host;
    return marked;
  }

  template <class Record>
  [[gnu::always_inline]] decltype(auto) record_at(size_type i) const {
    INTERLANE_DETAIL_ASSERT(i < size(), "an index into records is out of range");
    return detail::references<Record, Layout>::at(groups(), i);
  }

  size_type checked(size_type i) const {
    if (i >= size()) throw std::out_of_range("interlane::vector::at: the index is out of range");
    return i;
  }

  size_type index_of(const_iterator position) const {
    const auto index = static_cast<size_type>(position - begin());
    INTERLANE_DETAIL_ASSERT(index <= size(), "an iterator is out of range");
    return index;
  }

  /// Before version 16, clang cannot initialise an aggregate from parentheses.
  template <class... Arguments>
  static T make(Arguments&&... arguments) {
    if constexpr (std::is_constructible_v<T, Arguments...>) {
      const T made(std::forward<Arguments>(arguments)...);
      return made;
    } else {
      return T{std::forward<Arguments>(arguments)...};
    }
  }

  static size_type lines_for(size_type count) {
    return detail::divide_up(detail::allocation_bytes(block::unchecked_size_bytes(count)),
                             sizeof(line));
  }

  void release() noexcept {
    if (capacity_ != 0)
      traits::deallocate(allocator_, reinterpret_cast<line*>(groups().pointers[0]),
                         bytes_ / sizeof(line));
    records_ = {};
    capacity_ = 0;
    bytes_ = 0;
  }

  /// The other's block must already be in this layout, for this capacity.
  template <class Other>
  void take_block(vector<T, Other, Allocator>& other, size_type capacity) {
    const std::span memory(other.groups().pointers[0], other.bytes_);
    records_ = interlane::view<T, Layout>(memory, capacity).slice(0, other.size());
    capacity_ = capacity;
    bytes_ = memory.size();
    other.capacity_ = 0;
    other.release();
  }

  [[gnu::noinline]] void reallocate(size_type capacity) {
    if (capacity > max_size()) throw std::length_error("interlane::vector: too many records");
    if (capacity == 0) return release();
    const std::span lines(traits::allocate(allocator_, lines_for(capacity)), lines_for(capacity));
    const interlane::view<T, Layout> moved(std::as_writable_bytes(lines), capacity);
    const size_type count = size();
    detail::copy_groups<typename block::map>(groups(), detail::parts_of(moved).bases, count);
    release();
    records_ = moved.slice(0, count);
    capacity_ = capacity;
    bytes_ = lines.size_bytes();
  }

  void make_room(size_type added) {
    if (added <= capacity_ - size()) return;
    if (added > max_size() - size()) throw std::length_error("interlane::vector: too many records");
    const size_type doubled = size() <= max_size() / 2 ? 2 * size() : max_size();
    reallocate(size() + added > doubled ? size() + added : doubled);
  }

  size_type open_gap(const_iterator before, size_type count) {
    const size_type first = index_of(before);
    make_room(count);
    detail::shift_records<T, Layout>(groups(), first, first + count, size() - first);
    set_size(size() + count);
    return first;
  }

  template <class Iterator>
  void append(Iterator first, Iterator last) {
    static_assert(!detail::is_device_iterator<Iterator>,
                  "interlane: these records are on the GPU; use convert");
    if constexpr (std::forward_iterator<Iterator>)
      make_room(static_cast<size_type>(std::ranges::distance(first, last)));
    for (; first != last; ++first) push_back(*first);
  }

  void copy_from(const vector& other) {
    if (other.size() > capacity_) {
      vector larger(other.size(), uninitialized, get_allocator());
      swap_memory(larger);
    }
    detail::copy_groups<typename block::map>(other.groups(), groups(), other.size());
    set_size(other.size());
  }

  void swap_memory(vector& other) noexcept {
    std::swap(records_, other.records_);
    std::swap(capacity_, other.capacity_);
    std::swap(bytes_, other.bytes_);
  }

  line_allocator allocator_ = {};
  interlane::view<T, Layout> records_;
  size_type capacity_ = 0;
  size_type bytes_ = 0;
};

// NOLINTEND(performance-unnecessary-value-param)

/// Calls the function for each record, as for the vector's view.
template <class T, class Layout, class Allocator, class Function>
void for_each(vector<T, Layout, Allocator>& records, Function function) {
  interlane::for_each(records.view(), std::move(function));
}

template <class T, class Layout, class Allocator, class Function>
void for_each(const vector<T, Layout, Allocator>& records, Function function) {
  interlane::for_each(records.view(), std::move(function));
}

}  // namespace interlane
