// sycl::reduction.
#pragma once

#include <cstddef>
#include <type_traits>

#include <sycl/buffer.hpp>
#include <sycl/detail/reduction_variable.hpp>
#include <sycl/span.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

template <class T, class Op, std::size_t Extent, int Dims, class... Identity>
auto make_reduction(const data_pointer &target, const Op &op, const property_list &properties,
                    const Identity &...identity) {
  static_assert(Extent != dynamic_extent && Extent != 0,
                "the span of a reduction needs a static extent above zero, as in span<int, 16>");
  const bool discards = properties.has_property<property::reduction::initialize_to_identity>();
  if constexpr (sizeof...(Identity) == 1) {
    return reduction_variable<T, Op, Extent, Dims, true>{
        target, {op, partial<T, true>(identity...)}, discards};
  } else if constexpr (has_known_identity_v<Op, T>) {
    return make_reduction<T, Op, Extent, Dims>(target, op, properties, known_identity_v<Op, T>);
  } else {
    if (discards)
      fail(errc::invalid, "initialize_to_identity needs an identity, and none is known for this "
                          "operation and type; pass one to sycl::reduction");
    return reduction_variable<T, Op, Extent, Dims, false>{target, {op, {}}, false};
  }
}

inline data_pointer reduction_target(const falx_buffer *buffer, std::size_t size, handler &group) {
  if (size != 1)
    fail(errc::invalid, "the buffer of a reduction must have exactly one element; use a "
                        "sub-buffer, or a span of USM for an array reduction");
  return {buffer, nullptr, FALX_ACCESS_READ | FALX_ACCESS_WRITE, FALX_TARGET_DEVICE, &group};
}

// Tells an operation from the properties that may be in its place.
template <class Op>
using if_operation = std::enable_if_t<!std::is_convertible_v<Op, property_list>, int>;

} // namespace detail

template <class T, int Dims, class AllocatorT, class Op>
auto reduction(const buffer<T, Dims, AllocatorT> &variable, handler &group, Op combiner,
               const property_list &properties = {}) {
  return detail::make_reduction<T, Op, 1, 0>(
      detail::reduction_target(detail::handles::of(variable), variable.size(), group), combiner,
      properties);
}

template <class T, int Dims, class AllocatorT, class Op, detail::if_operation<Op> = 0>
auto reduction(const buffer<T, Dims, AllocatorT> &variable, handler &group,
               const detail::exactly<T> &identity, Op combiner,
               const property_list &properties = {}) {
  return detail::make_reduction<T, Op, 1, 0>(
      detail::reduction_target(detail::handles::of(variable), variable.size(), group), combiner,
      properties, identity);
}

template <class T, class Op>
auto reduction(T *variable, Op combiner, const property_list &properties = {}) {
  return detail::make_reduction<T, Op, 1, 0>(variable, combiner, properties);
}

template <class T, class Op, detail::if_operation<Op> = 0>
auto reduction(T *variable, const detail::exactly<T> &identity, Op combiner,
               const property_list &properties = {}) {
  return detail::make_reduction<T, Op, 1, 0>(variable, combiner, properties, identity);
}

template <class T, std::size_t Extent, class Op>
auto reduction(span<T, Extent> variables, Op combiner, const property_list &properties = {}) {
  return detail::make_reduction<T, Op, Extent, 1>(variables.data(), combiner, properties);
}

template <class T, std::size_t Extent, class Op, detail::if_operation<Op> = 0>
auto reduction(span<T, Extent> variables, const detail::exactly<T> &identity, Op combiner,
               const property_list &properties = {}) {
  return detail::make_reduction<T, Op, Extent, 1>(variables.data(), combiner, properties, identity);
}

} // namespace _V1
} // namespace sycl
