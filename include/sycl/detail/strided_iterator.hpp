// The iterator of two- and three-dimensional buffer accessors, whose rows may have gaps between.
#pragma once

#include <cstddef>
#include <iterator>
#include <type_traits>

namespace sycl {
inline namespace _V1 {
namespace detail {

struct strides {
  std::size_t columns, row_pitch; // elements in a row, and from one row to the next
  std::size_t rows, plane_pitch;  // rows in a plane, and from one plane to the next (0 if flat)

  // How far from the first element the one with this linear index is.
  std::size_t distance_to(std::size_t index) const {
    if (columns == row_pitch && (plane_pitch == 0 || rows == plane_pitch)) return index;
    const std::size_t row = index / columns;
    return (row / rows * plane_pitch + row % rows) * row_pitch + index % columns;
  }
};

namespace bases {

template <class Value> class strided_iterator {
public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::remove_const_t<Value>;
  using difference_type = std::ptrdiff_t;
  using pointer = Value *;
  using reference = Value &;

  strided_iterator() = default;
  strided_iterator(Value *first, strides layout) : first_(first), layout_(layout) {}
  template <class Other, std::enable_if_t<std::is_same_v<const Other, Value>, int> = 0>
  strided_iterator(const strided_iterator<Other> &other)
      : first_(other.first_), layout_(other.layout_), index_(other.index_) {}

  reference operator[](difference_type n) const {
    return first_[layout_.distance_to(static_cast<std::size_t>(index_ + n))];
  }
  reference operator*() const { return (*this)[0]; }
  pointer operator->() const { return __builtin_addressof(**this); }

  strided_iterator &operator+=(difference_type n) { return index_ += n, *this; }
  strided_iterator &operator-=(difference_type n) { return index_ -= n, *this; }
  strided_iterator &operator++() { return *this += 1; }
  strided_iterator &operator--() { return *this -= 1; }
  strided_iterator operator++(int) { return ++*this - 1; }
  strided_iterator operator--(int) { return --*this + 1; }

  friend strided_iterator operator+(strided_iterator it, difference_type n) { return it += n; }
  friend strided_iterator operator+(difference_type n, strided_iterator it) { return it += n; }
  friend strided_iterator operator-(strided_iterator it, difference_type n) { return it -= n; }
  friend difference_type operator-(const strided_iterator &a, const strided_iterator &b) {
    return a.index_ - b.index_;
  }

#define FALX_COMPARE(op)                                                                           \
  friend bool operator op(const strided_iterator &a, const strided_iterator &b) {                  \
    return a.index_ op b.index_;                                                                   \
  }
  FALX_COMPARE(==)
  FALX_COMPARE(!=)
  FALX_COMPARE(<)
  FALX_COMPARE(<=)
  FALX_COMPARE(>)
  FALX_COMPARE(>=)
#undef FALX_COMPARE

private:
  template <class> friend class strided_iterator;

  Value *first_ = nullptr;
  strides layout_{};
  difference_type index_ = 0;
};

} // namespace bases

using bases::strided_iterator;

} // namespace detail
} // namespace _V1
} // namespace sycl
