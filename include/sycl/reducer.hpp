// sycl::reducer: a work-item's private share of a reduction.
#pragma once

#include <cstddef>
#include <new>
#include <type_traits>

#include <sycl/functional.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

// The result so far. With an identity it always has a value.
template <class T, bool HasIdentity> struct partial {
  union {
    T value; // in a union so that `T` needs no default constructor
  };

  partial() {}
  explicit partial(const T &first) : value(first) {}
  partial(const partial &other) : value(other.value) {}
  ~partial() {}

  template <class Op> void add(const Op &op, const T &x) { value = static_cast<T>(op(value, x)); }
  template <class Op> void merge(const Op &op, const partial &other) { add(op, other.value); }
};

template <class T> struct partial<T, false> {
  union {
    T value;
  };
  bool filled = false;

  partial() {}
  partial(const partial &other) : filled(other.filled) {
    if (filled) ::new (__builtin_addressof(value)) T(other.value);
  }
  ~partial() {}

  template <class Op> void add(const Op &op, const T &x) {
    if (filled)
      value = static_cast<T>(op(value, x));
    else
      ::new (__builtin_addressof(value)) T(x);
    filled = true;
  }
  template <class Op> void merge(const Op &op, const partial &other) {
    if (other.filled) add(op, other.value);
  }
};

// How to combine values, and the partial result that stands for none.
template <class T, class Op, bool HasIdentity> struct combiner {
  Op op;
  partial<T, HasIdentity> nothing;
};

} // namespace detail

// A reducer refers to partial results that the kernel's entry keeps in private memory.
template <class T, class BinaryOperation, int Dimensions, bool HasIdentity> class reducer {
  using partial = detail::partial<T, HasIdentity>;
  using combiner = detail::combiner<T, BinaryOperation, HasIdentity>;

  using operation = detail::operation;
  template <operation Op, int Dims, bool Allowed>
  using if_scalar_with =
      std::enable_if_t<Dims == 0 && Allowed && detail::operation_of<BinaryOperation, T> == Op,
                       reducer &>;
  static constexpr bool counts = std::is_integral_v<T> && !std::is_same_v<T, bool>;

public:
  using value_type = T;
  using binary_operation = BinaryOperation;
  static constexpr int dimensions = Dimensions;

  reducer(const combiner &how, partial *results) : how_(how), results_(results) {}
  reducer(const reducer &) = delete;
  reducer &operator=(const reducer &) = delete;

  template <int Dims = Dimensions> std::enable_if_t<Dims == 0, reducer &> combine(const T &value) {
    results_->add(how_.op, value);
    return *this;
  }

  template <int Dims = Dimensions>
  std::enable_if_t<Dims == 1, reducer<T, BinaryOperation, 0, HasIdentity>>
  operator[](std::size_t index) {
    return {how_, results_ + index};
  }

  template <bool Known = HasIdentity> std::enable_if_t<Known, T> identity() const {
    return how_.nothing.value;
  }

  // These are members so that they also apply to the temporary that a subscript gives.
#define FALX_OPERATOR(op, function, allowed)                                                       \
  template <int Dims = Dimensions>                                                                 \
  if_scalar_with<operation::function, Dims, allowed> operator op(const T &value) {                 \
    return combine(value);                                                                         \
  }
  FALX_OPERATOR(+=, plus, true)
  FALX_OPERATOR(*=, multiplies, true)
  FALX_OPERATOR(&=, bit_and, std::is_integral_v<T>)
  FALX_OPERATOR(|=, bit_or, std::is_integral_v<T>)
  FALX_OPERATOR(^=, bit_xor, std::is_integral_v<T>)
#undef FALX_OPERATOR

  template <int Dims = Dimensions> if_scalar_with<operation::plus, Dims, counts> operator++() {
    return combine(1);
  }
  template <int Dims = Dimensions> if_scalar_with<operation::plus, Dims, counts> operator++(int) {
    return combine(1);
  }

private:
  const combiner &how_;
  partial *results_;
};

} // namespace _V1
} // namespace sycl
