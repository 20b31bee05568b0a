// The arithmetic core of sycl_ext_intel_esimd, as plain loops in each work-item. Projects that are
// built by Intel's compiler include it for kernels that they choose on Intel's GPUs alone.
#pragma once

#include <sycl/sycl.hpp>

#define ESIMD_INLINE inline

namespace sycl {
inline namespace _V1 {
namespace ext::intel::esimd {

template <class T, int N> class simd;
template <class T, int N> class simd_view;

namespace falx_detail {

// How many elements an operand has. A scalar has none of its own.
template <class T> inline constexpr int length_of = 0;
template <class T, int N> inline constexpr int length_of<simd<T, N>> = N;
template <class T, int N> inline constexpr int length_of<simd_view<T, N>> = N;

template <class T>
inline constexpr bool is_scalar = std::is_arithmetic_v<T> || std::is_same_v<T, half>;
template <class T, int N>
inline constexpr bool suits = N > 0 && (length_of<T> == N || is_scalar<T>);

template <class T> auto element(const T &operand, int index) {
  if constexpr (length_of<T> == 0)
    return operand;
  else
    return operand[index];
}

template <int N, class Function> auto generate(Function function) {
  simd<decltype(function(0)), N> result;
  for (int index = 0; index < N; ++index) result[index] = function(index);
  return result;
}

} // namespace falx_detail

// Some elements of a `simd`, which assignments write through.
template <class T, int N> class simd_view {
public:
  simd_view(T *first, int stride) : first_(first), stride_(stride) {}
  simd_view(const simd_view &) = default;

  simd_view &operator=(const simd_view &other) { return *this = other.read(); }
  template <class Other, std::enable_if_t<falx_detail::suits<Other, N>, int> = 0>
  simd_view &operator=(const Other &other) {
    // The two may overlap.
    const simd<T, N> values(other);
    for (int index = 0; index < N; ++index) (*this)[index] = values[index];
    return *this;
  }

  T &operator[](int index) const { return first_[index * stride_]; }
  simd<std::remove_const_t<T>, N> read() const { return *this; }
  template <int Size, int Stride> simd_view<T, Size> select(int offset = 0) const {
    return {&(*this)[offset], Stride * stride_};
  }

private:
  T *first_;
  int stride_;
};

template <class T, int N> class simd {
public:
  using element_type = T;
  static constexpr int length = N;

  simd() = default;
  template <class Other, std::enable_if_t<falx_detail::suits<Other, N>, int> = 0>
  simd(const Other &other) {
    for (int index = 0; index < N; ++index)
      elements_[index] = T(falx_detail::element(other, index));
  }
  simd(T first, T step) {
    for (int index = 0; index < N; ++index) elements_[index] = T(first + T(index) * step);
  }
  template <class Pointer, std::enable_if_t<std::is_same_v<const Pointer, const T>, int> = 0>
  explicit simd(Pointer *from) {
    copy_from(from);
  }

  T &operator[](int index) { return elements_[index]; }
  T operator[](int index) const { return elements_[index]; }
  simd read() const { return *this; }
  template <int Size, int Stride> simd_view<T, Size> select(int offset = 0) & {
    return {elements_ + offset, Stride};
  }
  template <int Size, int Stride> simd<T, Size> select(int offset = 0) const & {
    return simd_view<const T, Size>(elements_ + offset, Stride);
  }

  void copy_from(const T *from) { std::copy_n(from, N, elements_); }
  void copy_to(T *to) const { std::copy_n(elements_, N, to); }

private:
  T elements_[N];
};

// The results have the types that C++ gives those of single elements.
#define FALX_BINARY(op)                                                                            \
  template <class A, class B,                                                                      \
            int N = std::max(falx_detail::length_of<A>, falx_detail::length_of<B>),                \
            std::enable_if_t<falx_detail::suits<A, N> && falx_detail::suits<B, N>, int> = 0>       \
  auto operator op(const A &a, const B &b) {                                                       \
    return falx_detail::generate<N>(                                                               \
        [&](int i) { return falx_detail::element(a, i) op falx_detail::element(b, i); });          \
  }                                                                                                \
  template <class A, class B, int N = falx_detail::length_of<std::decay_t<A>>,                     \
            std::enable_if_t<falx_detail::suits<B, N>, int> = 0>                                   \
  A &&operator op## = (A && a, const B &b) {                                                       \
    a = a op b;                                                                                    \
    return static_cast<A &&>(a);                                                                   \
  }
#define FALX_UNARY(op)                                                                             \
  template <class A, std::enable_if_t<falx_detail::length_of<A> != 0, int> = 0>                    \
  auto operator op(const A &a) {                                                                   \
    return falx_detail::generate<falx_detail::length_of<A>>([&](int i) { return op a[i]; });       \
  }
// clang-format off
FALX_BINARY(+) FALX_BINARY(-) FALX_BINARY(*) FALX_BINARY(/) FALX_BINARY(%) FALX_BINARY(&)
FALX_BINARY(|) FALX_BINARY(^) FALX_BINARY(<<) FALX_BINARY(>>)
FALX_UNARY(+) FALX_UNARY(-) FALX_UNARY(~)
// clang-format on
#undef FALX_UNARY
#undef FALX_BINARY

        template <class To, class From, int N = falx_detail::length_of<From>>
        simd<To, N> convert(const From &from) {
  return from;
}

template <class T, int N> simd<T, N> block_load(const T *from) { return simd<T, N>(from); }
template <class T, int N> void block_store(T *to, const simd<T, N> &values) { values.copy_to(to); }

template <class Result, class T, int N, class Operation>
Result reduce(const simd<T, N> &values, Operation operation) {
  auto result = Result(values[0]);
  for (int index = 1; index < N; ++index) result = Result(operation(result, Result(values[index])));
  return result;
}

} // namespace ext::intel::esimd
} // namespace _V1
} // namespace sycl
