// Atomic operations on 32-bit and 64-bit values, in kernels and on the host.
#pragma once

#include <sycl/detail/element_traits.hpp>
#include <sycl/memory_model.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

using builtin::atomic_op;

// The type that the built-ins know a `T` by. Smaller numbers widen to it.
template <class T>
using builtin_type = std::conditional_t<
    is_real<T>, std::conditional_t<sizeof(T) == 8, double, float>,
    std::conditional_t<std::is_signed_v<T>,
                       std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>,
                       std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>>>;

// `return function_SUFFIX(...)`, for the suffix that stands for `T`, a `builtin_type`.
#define FALX_RETURN_BUILTIN(T, function, ...)                                                      \
  if constexpr (std::is_same_v<T, std::int32_t>)                                                   \
    return builtin::function##_i32(__VA_ARGS__);                                                   \
  else if constexpr (std::is_same_v<T, std::uint32_t>)                                             \
    return builtin::function##_u32(__VA_ARGS__);                                                   \
  else if constexpr (std::is_same_v<T, std::int64_t>)                                              \
    return builtin::function##_i64(__VA_ARGS__);                                                   \
  else if constexpr (std::is_same_v<T, std::uint64_t>)                                             \
    return builtin::function##_u64(__VA_ARGS__);                                                   \
  else if constexpr (std::is_same_v<T, float>)                                                     \
    return builtin::function##_f32(__VA_ARGS__);                                                   \
  else                                                                                             \
    return builtin::function##_f64(__VA_ARGS__)

template <atomic_op Op, class T>
T device_atomic(T *address, T operand, memory_order order, memory_scope scope) noexcept {
  FALX_RETURN_BUILTIN(T, __falx_atomic, Op, address, operand, static_cast<builtin::order>(order),
                      static_cast<builtin::scope>(scope));
}

// The host has no use for weaker orders, so it always takes the strongest.
template <atomic_op Op, class T> T host_atomic(T *address, T operand) noexcept {
  constexpr int order = __ATOMIC_SEQ_CST;
  T old{};
  if constexpr (Op == atomic_op::load) __atomic_load(address, &old, order);
  if constexpr (Op == atomic_op::store || Op == atomic_op::exchange)
    __atomic_exchange(address, &operand, &old, order);
  if constexpr (Op == atomic_op::add) old = __atomic_fetch_add(address, operand, order);
  if constexpr (Op == atomic_op::min) old = __atomic_fetch_min(address, operand, order);
  if constexpr (Op == atomic_op::max) old = __atomic_fetch_max(address, operand, order);
  if constexpr (Op == atomic_op::bit_and) old = __atomic_fetch_and(address, operand, order);
  if constexpr (Op == atomic_op::bit_or) old = __atomic_fetch_or(address, operand, order);
  if constexpr (Op == atomic_op::bit_xor) old = __atomic_fetch_xor(address, operand, order);
  return old;
}

// Gives the old value. For a pointer the operand is a number of bytes, or an address.
template <atomic_op Op, class T, class Operand>
T atomic_apply(T *object, Operand operand, memory_order order, memory_scope scope) noexcept {
  using word = builtin_type<T>;
  word *address = reinterpret_cast<word *>(object);
  const word value = __builtin_bit_cast(word, operand);
  word old;
  if (builtin::__falx_is_device())
    old = device_atomic<Op>(address, value, order, scope);
  else
    old = host_atomic<Op>(address, value);
  return __builtin_bit_cast(T, old);
}

// Compares bits, not values, so that a loop around it also ends for a NaN.
template <class T>
bool atomic_compare_exchange(T *object, T &expected, T desired, memory_order order,
                             memory_scope scope) noexcept {
  using bits = bits_t<T>;
  bits *address = reinterpret_cast<bits *>(object);
  const bits wanted = __builtin_bit_cast(bits, expected), next = __builtin_bit_cast(bits, desired);
  const auto how = static_cast<builtin::order>(order);
  const auto where = static_cast<builtin::scope>(scope);
  bits old = wanted;
  if (builtin::__falx_is_device()) {
    if constexpr (sizeof(T) == 4)
      old = builtin::__falx_compare_exchange_u32(address, wanted, next, how, where);
    else
      old = builtin::__falx_compare_exchange_u64(address, wanted, next, how, where);
  } else {
    __atomic_compare_exchange_n(address, &old, next, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  }
  if (old != wanted) expected = __builtin_bit_cast(T, old);
  return old == wanted;
}

// The weakest order that gives all that a compare-and-exchange's two orders ask for.
constexpr memory_order covering_order(memory_order success, memory_order failure) noexcept {
  if (success == memory_order::release && failure == memory_order::acquire)
    return memory_order::acq_rel;
  return success < failure ? failure : success;
}

} // namespace detail
} // namespace _V1
} // namespace sycl
