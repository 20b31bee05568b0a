// Element access and the container interface, which all kinds of accessor share.
//
// A `Storage` says where the elements are. It has `memory(align)`, the address of the underlying
// memory; `start()`, the index there of the accessor's first element; `length(d)`, the accessor's
// range in a dimension; `pitch(d)`, the memory's range in a dimension above the first; and
// `contiguous`, which is true if rows never have gaps between them.
#pragma once

#include <cstddef>
#include <iterator>
#include <limits>
#include <type_traits>

#include <sycl/atomic.hpp>
#include <sycl/detail/strided_iterator.hpp>
#include <sycl/id.hpp>
#include <sycl/item.hpp>
#include <sycl/range.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

// A zero-dimensional accessor is laid out as a one-dimensional one of one element.
constexpr int at_least_one(int dimensions) { return dimensions > 0 ? dimensions : 1; }

template <class T, access_mode Mode>
using value_in_mode = std::conditional_t<Mode == access_mode::read, const T, T>;

template <class T, access_mode Mode, access::address_space Space>
using reference_in_mode =
    std::conditional_t<Mode == access_mode::atomic, atomic<T, Space>, value_in_mode<T, Mode> &>;

template <class Reference> struct referrer {
  static Reference to(std::remove_reference_t<Reference> *element) { return *element; }
};
template <class T, access::address_space Space> struct referrer<atomic<T, Space>> {
  static atomic<T, Space> to(T *element) {
    return atomic<T, Space>(multi_ptr<T, Space, access::decorated::legacy>(element));
  }
};

namespace bases {

// What `a[i]` is for a two-dimensional accessor, and `a[i][j]` for a three-dimensional one.
template <class Value, class Reference> struct row {
  Value *first;
  Reference operator[](std::size_t index) const { return referrer<Reference>::to(first + index); }
};

// What `a[i]` is for a three-dimensional accessor.
template <class Value, class Reference> struct plane {
  Value *first;
  std::size_t pitch;
  row<Value, Reference> operator[](std::size_t index) const { return {first + index * pitch}; }
};

template <class Value, class Reference, int Dims, class Storage> class subscripts : public Storage {
public:
  using Storage::Storage;

  range<Dims> get_range() const {
    if constexpr (Dims == 1)
      return {this->length(0)};
    else if constexpr (Dims == 2)
      return {this->length(0), this->length(1)};
    else
      return {this->length(0), this->length(1), this->length(2)};
  }

  Reference operator[](id<Dims> index) const {
    std::size_t linear = index[0];
    if constexpr (Dims > 1) linear = linear * this->pitch(1) + index[1];
    if constexpr (Dims > 2) linear = linear * this->pitch(2) + index[2];
    return referrer<Reference>::to(first() + linear);
  }

  // An `item<1>` converts both to an id and to a number, so it needs an overload of its own.
  template <bool WithOffset> Reference operator[](const item<Dims, WithOffset> &index) const {
    return (*this)[index.get_id()];
  }

  using slice = std::conditional_t<
      Dims == 1, Reference,
      std::conditional_t<Dims == 2, row<Value, Reference>, plane<Value, Reference>>>;

  slice operator[](std::size_t index) const {
    if constexpr (Dims == 1)
      return referrer<Reference>::to(first() + index);
    else if constexpr (Dims == 2)
      return {first() + index * this->pitch(1)};
    else
      return {first() + index * this->pitch(1) * this->pitch(2), this->pitch(2)};
  }

protected:
  Value *first() const {
    return static_cast<Value *>(this->memory(alignof(Value))) + this->start();
  }
};

template <class Value, class Reference, class Storage>
class subscripts<Value, Reference, 0, Storage> : public Storage {
public:
  using Storage::Storage;

  operator Reference() const { return referrer<Reference>::to(first()); }

protected:
  Value *first() const {
    return static_cast<Value *>(this->memory(alignof(Value))) + this->start();
  }
};

template <class Value, class Reference, int Dims, class Storage>
class accessor_elements : public subscripts<Value, Reference, Dims, Storage> {
  static_assert(Dims >= 0 && Dims <= 3, "an accessor has 0, 1, 2 or 3 dimensions");

  template <class V>
  using iterator_to = std::conditional_t<Storage::contiguous, V *, strided_iterator<V>>;

public:
  using value_type = Value;
  using reference = Value &;
  using const_reference = const Value &;
  using iterator = iterator_to<Value>;
  using const_iterator = iterator_to<const Value>;
  using reverse_iterator = std::reverse_iterator<iterator>;
  using const_reverse_iterator = std::reverse_iterator<const_iterator>;
  using difference_type = std::ptrdiff_t;
  using size_type = std::size_t;

  using subscripts<Value, Reference, Dims, Storage>::subscripts;

  size_type size() const noexcept {
    size_type count = this->length(0);
    if constexpr (Dims > 1) count *= this->length(1);
    if constexpr (Dims > 2) count *= this->length(2);
    return count;
  }
  size_type byte_size() const noexcept { return size() * sizeof(Value); }
  FALX_DEPRECATED("use size") size_type max_size() const noexcept {
    return std::numeric_limits<difference_type>::max() / sizeof(Value);
  }
  bool empty() const noexcept { return size() == 0; }
  FALX_DEPRECATED("use byte_size") std::size_t get_size() const noexcept { return byte_size(); }
  FALX_DEPRECATED("use size") std::size_t get_count() const noexcept { return size(); }

  iterator begin() const noexcept {
    if constexpr (Storage::contiguous)
      return this->first();
    else if constexpr (Dims == 2)
      return {this->first(), {this->length(1), this->pitch(1), this->length(0), 0}};
    else
      return {this->first(), {this->length(2), this->pitch(2), this->length(1), this->pitch(1)}};
  }
  iterator end() const noexcept { return begin() + static_cast<difference_type>(size()); }
  const_iterator cbegin() const noexcept { return begin(); }
  const_iterator cend() const noexcept { return end(); }
  reverse_iterator rbegin() const noexcept { return reverse_iterator(end()); }
  reverse_iterator rend() const noexcept { return reverse_iterator(begin()); }
  const_reverse_iterator crbegin() const noexcept { return const_reverse_iterator(cend()); }
  const_reverse_iterator crend() const noexcept { return const_reverse_iterator(cbegin()); }
};

} // namespace bases

using bases::accessor_elements;

} // namespace detail
} // namespace _V1
} // namespace sycl

// Assignment to the element of a zero-dimensional accessor. A base class cannot provide it,
// because the class's own copy assignment would hide it.
#define FALX_SCALAR_ASSIGNMENT(Class, is_writable)                                                 \
  template <int D = Dimensions, std::enable_if_t<D == 0 && (is_writable), int> = 0>                \
  const Class &operator=(const value_type &value) const {                                          \
    return *this->first() = value, *this;                                                          \
  }                                                                                                \
  template <int D = Dimensions, std::enable_if_t<D == 0 && (is_writable), int> = 0>                \
  const Class &operator=(value_type &&value) const {                                               \
    return *this->first() = static_cast<value_type &&>(value), *this;                              \
  }                                                                                                \
  static_assert(true)
