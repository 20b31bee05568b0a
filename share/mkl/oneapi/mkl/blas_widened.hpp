// The narrow types that oneMKL's `dot`, `gemm` and `gemm_batch` take and oneMath's do not. The
// operands are copied to a wider type, in which oneMath does the arithmetic.
#pragma once

#include <oneapi/mkl/types.hpp>

#include <oneapi/math/blas.hpp>
#include <sycl/sycl.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace oneapi::mkl::blas::falx_detail {

using events = std::vector<sycl::event>;
using bfloat16 = sycl::ext::oneapi::bfloat16;

template <class T, class... Some>
inline constexpr bool is_one_of = (std::is_same_v<T, Some> || ...);

template <class T> using if_dot = std::enable_if_t<is_one_of<T, sycl::half, bfloat16>, int>;
template <class T, class Result>
using if_gemm =
    std::enable_if_t<(std::is_same_v<T, bfloat16> && std::is_same_v<Result, bfloat16>) ||
                         (std::is_same_v<T, std::int8_t> && is_one_of<Result, std::int32_t, float>),
                     int>;
template <class T, class Result>
using if_gemm_batch =
    std::enable_if_t<std::is_same_v<T, bfloat16> && is_one_of<Result, bfloat16, float>, int>;

// A matrix whose address may be where only the device can read it.
template <class T> struct listed {
  T *const *address;
  T &operator[](std::size_t index) const { return (*address)[index]; }
};
template <class T> listed(T **) -> listed<T>;

template <class Usm, class Mode> Usm reach(Usm memory, sycl::handler &, Mode) { return memory; }
template <class T, class Mode> auto reach(sycl::buffer<T> &memory, sycl::handler &h, Mode mode) {
  return sycl::accessor{memory, h, mode};
}

template <class T, class Wide> T narrow(Wide value) {
  if constexpr (std::is_integral_v<T>)
    return sycl::rint(
        sycl::clamp<Wide>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  else
    return value;
}

// A dense copy of a matrix whose lines start `stride` apart. A vector has lines of one element.
template <class Wide> struct widened {
  sycl::range<2> shape;
  std::size_t stride;
  sycl::buffer<Wide> data{std::max<std::size_t>(shape.size(), 1)};

  std::int64_t leading_dimension() const { return std::max<std::size_t>(shape[1], 1); }

  template <class Memory> void load(sycl::queue &queue, Memory &memory, const events &after) {
    queue.submit([&](sycl::handler &h) {
      h.depends_on(after);
      const auto from = reach(memory, h, sycl::read_only);
      const sycl::accessor to{data, h, sycl::write_only, sycl::no_init};
      h.parallel_for(shape, [from, to, stride = stride](sycl::item<2> at) {
        to[at.get_linear_id()] = from[at[0] * stride + at[1]];
      });
    });
  }

  template <class Memory>
  sycl::event store(sycl::queue &queue, Memory &memory, const events &after) {
    return queue.submit([&](sycl::handler &h) {
      h.depends_on(after);
      const sycl::accessor from{data, h, sycl::read_only};
      const auto to = reach(memory, h, sycl::write_only);
      h.parallel_for(shape, [from, to, stride = stride](sycl::item<2> at) {
        auto &element = to[at[0] * stride + at[1]];
        element = narrow<std::decay_t<decltype(element)>>(from[at.get_linear_id()]);
      });
    });
  }
};

// Each call in a queue holds its own copies, so one whose copies are large ends before the next.
template <class... Copies> sycl::event bound_memory(sycl::event done, const Copies &...copies) {
  if ((copies.data.byte_size() + ...) > 1 << 20) done.wait();
  return done;
}

template <class Operand, class Result>
sycl::event dot(sycl::queue &queue, std::int64_t n, Operand x, std::int64_t incx, Operand y,
                std::int64_t incy, Result result, const events &after) {
  n = std::max<std::int64_t>(n, 0);
  const auto vector = [](std::size_t size, std::int64_t step) {
    return widened<float>{{size, 1}, std::size_t(std::abs(step))};
  };
  auto wide_x = vector(n, incx), wide_y = vector(n, incy), sum = vector(1, 1);
  wide_x.load(queue, x, after);
  wide_y.load(queue, y, after);
  math::blas::column_major::dot(queue, n, wide_x.data, incx < 0 ? -1 : 1, wide_y.data,
                                incy < 0 ? -1 : 1, sum.data);
  return bound_memory(sum.store(queue, result, after), wide_x, wide_y);
}

// The column-major product. A `double` holds every sum of 8-bit products exactly.
template <class Element, class Operand, class Result>
sycl::event gemm(sycl::queue &queue, transpose transa, transpose transb, std::int64_t m,
                 std::int64_t n, std::int64_t k, float alpha, Operand a, std::int64_t lda,
                 Operand b, std::int64_t ldb, float beta, Result c, std::int64_t ldc,
                 const events &after) {
  using Wide = std::conditional_t<std::is_integral_v<Element>, double, float>;
  const auto matrix = [](transpose how, std::int64_t rows, std::int64_t columns, std::int64_t ld) {
    if (how != transpose::nontrans) std::swap(rows, columns);
    if (rows < 0 || columns < 0 || ld < rows)
      throw invalid_argument("blas", "gemm", "a size is negative, or above its leading dimension");
    return widened<Wide>{{std::size_t(columns), std::size_t(rows)}, std::size_t(ld)};
  };
  auto wide_a = matrix(transa, m, k, lda), wide_b = matrix(transb, k, n, ldb),
       wide_c = matrix(transpose::nontrans, m, n, ldc);
  wide_a.load(queue, a, after);
  wide_b.load(queue, b, after);
  if (beta != 0) wide_c.load(queue, c, after);
  math::blas::column_major::gemm(
      queue, transa, transb, m, n, k, Wide{alpha}, wide_a.data, wide_a.leading_dimension(),
      wide_b.data, wide_b.leading_dimension(), Wide{beta}, wide_c.data, wide_c.leading_dimension());
  return bound_memory(wide_c.store(queue, c, after), wide_a, wide_b, wide_c);
}

} // namespace oneapi::mkl::blas::falx_detail

// A row-major product is the column-major one of the same factors in the other order.
#define FALX_WIDENED(layout, ...)                                                                  \
  namespace oneapi::mkl::blas::layout {                                                            \
  using math::blas::layout::dot;                                                                   \
  template <class T, falx_detail::if_dot<T> = 0>                                                   \
  sycl::event dot(sycl::queue &queue, std::int64_t n, const T *x, std::int64_t incx, const T *y,   \
                  std::int64_t incy, T *result, const falx_detail::events &after = {}) {           \
    return falx_detail::dot(queue, n, x, incx, y, incy, result, after);                            \
  }                                                                                                \
  template <class T, falx_detail::if_dot<T> = 0>                                                   \
  void dot(sycl::queue &queue, std::int64_t n, sycl::buffer<T> &x, std::int64_t incx,              \
           sycl::buffer<T> &y, std::int64_t incy, sycl::buffer<T> &result) {                       \
    falx_detail::dot(queue, n, x, incx, y, incy, result, {});                                      \
  }                                                                                                \
  template <class T, class Result, falx_detail::if_gemm<T, Result> = 0>                            \
  sycl::event gemm(sycl::queue &queue, transpose transa, transpose transb, std::int64_t m,         \
                   std::int64_t n, std::int64_t k, float alpha, const T *a, std::int64_t lda,      \
                   const T *b, std::int64_t ldb, float beta, Result *c, std::int64_t ldc,          \
                   const falx_detail::events &after = {}) {                                        \
    return falx_detail::gemm<Result>(queue, __VA_ARGS__, beta, c, ldc, after);                     \
  }                                                                                                \
  template <class T, class Result, falx_detail::if_gemm<T, Result> = 0>                            \
  void gemm(sycl::queue &queue, transpose transa, transpose transb, std::int64_t m,                \
            std::int64_t n, std::int64_t k, float alpha, sycl::buffer<T> &a, std::int64_t lda,     \
            sycl::buffer<T> &b, std::int64_t ldb, float beta, sycl::buffer<Result> &c,             \
            std::int64_t ldc) {                                                                    \
    falx_detail::gemm<Result>(queue, __VA_ARGS__, beta, c, ldc, {});                               \
  }                                                                                                \
  template <class T, class Result, falx_detail::if_gemm_batch<T, Result> = 0>                      \
  sycl::event gemm_batch(sycl::queue &queue, transpose transa, transpose transb, std::int64_t m,   \
                         std::int64_t n, std::int64_t k, float alpha, const T *a,                  \
                         std::int64_t lda, std::int64_t stride_a, const T *b, std::int64_t ldb,    \
                         std::int64_t stride_b, float beta, Result *c, std::int64_t ldc,           \
                         std::int64_t stride_c, std::int64_t count,                                \
                         const falx_detail::events &after = {}) {                                  \
    auto all = after;                                                                              \
    for (; count > 0; --count, a += stride_a, b += stride_b, c += stride_c)                        \
      all.push_back(falx_detail::gemm<Result>(queue, __VA_ARGS__, beta, c, ldc, after));           \
    return queue.ext_oneapi_submit_barrier(all);                                                   \
  }                                                                                                \
  template <class T, class Result, falx_detail::if_gemm_batch<T, Result> = 0>                      \
  sycl::event gemm_batch(sycl::queue &queue, const transpose *transa, const transpose *transb,     \
                         const std::int64_t *m, const std::int64_t *n, const std::int64_t *k,      \
                         const float *alpha, const T **a, const std::int64_t *lda, const T **b,    \
                         const std::int64_t *ldb, const float *beta, Result **c,                   \
                         const std::int64_t *ldc, std::int64_t groups, const std::int64_t *sizes,  \
                         const falx_detail::events &after = {}) {                                  \
    const auto multiply = [&](auto transa, auto transb, auto m, auto n, auto k, auto alpha,        \
                              auto a, auto lda, auto b, auto ldb, auto... rest) {                  \
      return falx_detail::gemm<Result>(queue, __VA_ARGS__, rest..., after);                        \
    };                                                                                             \
    using falx_detail::listed;                                                                     \
    auto all = after;                                                                              \
    for (std::int64_t g = 0; g < groups; ++g)                                                      \
      for (std::int64_t i = 0; i < sizes[g]; ++i)                                                  \
        all.push_back(multiply(transa[g], transb[g], m[g], n[g], k[g], alpha[g], listed{a++},      \
                               lda[g], listed{b++}, ldb[g], beta[g], listed{c++}, ldc[g]));        \
    return queue.ext_oneapi_submit_barrier(all);                                                   \
  }                                                                                                \
  }
FALX_WIDENED(column_major, transa, transb, m, n, k, alpha, a, lda, b, ldb)
FALX_WIDENED(row_major, transb, transa, n, m, k, alpha, b, ldb, a, lda)
#undef FALX_WIDENED
