// Atomic operations on an object that is not itself atomic.
#pragma once

#include <sycl/access.hpp>
#include <sycl/detail/atomic_operations.hpp>

namespace sycl {
inline namespace _V1 {

template <class T, memory_order DefaultOrder, memory_scope DefaultScope,
          access::address_space AddressSpace = access::address_space::generic_space>
class atomic_ref {
  static_assert((std::is_arithmetic_v<T> || std::is_pointer_v<T>) &&
                    (sizeof(T) == 4 || sizeof(T) == 8),
                "atomic_ref takes a 32-bit or 64-bit integer, float, double or a pointer");
  static_assert(AddressSpace != access::address_space::constant_space,
                "atomic_ref needs global, local or generic memory");

  using op = detail::atomic_op;
  static constexpr bool is_pointer = std::is_pointer_v<T>;

public:
  using value_type = T;
  using difference_type = std::conditional_t<is_pointer, std::ptrdiff_t, T>;

  static constexpr std::size_t required_alignment = sizeof(T);
  static constexpr bool is_always_lock_free = true;
  static constexpr memory_order default_read_order =
      DefaultOrder == memory_order::acq_rel   ? memory_order::acquire
      : DefaultOrder == memory_order::release ? memory_order::relaxed
                                              : DefaultOrder;
  static constexpr memory_order default_write_order =
      DefaultOrder == memory_order::acq_rel   ? memory_order::release
      : DefaultOrder == memory_order::acquire ? memory_order::relaxed
                                              : DefaultOrder;
  static constexpr memory_order default_read_modify_write_order = DefaultOrder;
  static constexpr memory_scope default_scope = DefaultScope;

  explicit atomic_ref(T &object) noexcept : object_(&object) {}
  atomic_ref(const atomic_ref &) noexcept = default;
  atomic_ref &operator=(const atomic_ref &) = delete;

  bool is_lock_free() const noexcept { return true; }

  T load(memory_order order = default_read_order,
         memory_scope scope = DefaultScope) const noexcept {
    return detail::atomic_apply<op::load>(object_, T{}, order, scope);
  }
  void store(T operand, memory_order order = default_write_order,
             memory_scope scope = DefaultScope) const noexcept {
    detail::atomic_apply<op::store>(object_, operand, order, scope);
  }
  operator T() const noexcept { return load(); }
  T operator=(T desired) const noexcept {
    store(desired);
    return desired;
  }

#define FALX_COMPARE_EXCHANGE(name)                                                                \
  bool name(T &expected, T desired, memory_order order = DefaultOrder,                             \
            memory_scope scope = DefaultScope) const noexcept {                                    \
    return detail::atomic_compare_exchange(object_, expected, desired, order, scope);              \
  }                                                                                                \
  bool name(T &expected, T desired, memory_order success, memory_order failure,                    \
            memory_scope scope = DefaultScope) const noexcept {                                    \
    return name(expected, desired, detail::covering_order(success, failure), scope);               \
  }
  FALX_COMPARE_EXCHANGE(compare_exchange_weak)
  FALX_COMPARE_EXCHANGE(compare_exchange_strong)
#undef FALX_COMPARE_EXCHANGE

#define FALX_FETCH(name, operation, available, Operand, value)                                     \
  template <class U = T, std::enable_if_t<available, int> = 0>                                     \
  T name(Operand operand, memory_order order = DefaultOrder, memory_scope scope = DefaultScope)    \
      const noexcept {                                                                             \
    return detail::atomic_apply<op::operation>(object_, value, order, scope);                      \
  }
  FALX_FETCH(exchange, exchange, std::is_scalar_v<U>, T, operand)
  FALX_FETCH(fetch_add, add, std::is_scalar_v<U>, difference_type, in_bytes(operand))
  FALX_FETCH(fetch_sub, add, std::is_scalar_v<U>, difference_type, in_bytes(negated(operand)))
  FALX_FETCH(fetch_min, min, std::is_arithmetic_v<U>, T, operand)
  FALX_FETCH(fetch_max, max, std::is_arithmetic_v<U>, T, operand)
  FALX_FETCH(fetch_and, bit_and, std::is_integral_v<U>, T, operand)
  FALX_FETCH(fetch_or, bit_or, std::is_integral_v<U>, T, operand)
  FALX_FETCH(fetch_xor, bit_xor, std::is_integral_v<U>, T, operand)
#undef FALX_FETCH

  T operator+=(difference_type operand) const noexcept { return sum(fetch_add(operand), operand); }
  T operator-=(difference_type operand) const noexcept { return *this += negated(operand); }
  T operator&=(T operand) const noexcept { return fetch_and(operand) & operand; }
  T operator|=(T operand) const noexcept { return fetch_or(operand) | operand; }
  T operator^=(T operand) const noexcept { return fetch_xor(operand) ^ operand; }
  T operator++() const noexcept { return *this += 1; }
  T operator--() const noexcept { return *this -= 1; }
  T operator++(int) const noexcept { return fetch_add(1); }
  T operator--(int) const noexcept { return fetch_sub(1); }

private:
  static difference_type in_bytes(difference_type operand) noexcept {
    if constexpr (is_pointer) operand *= static_cast<std::ptrdiff_t>(sizeof(*T{}));
    return operand;
  }

  // Atomic integers wrap around, signed ones too.
  static difference_type negated(difference_type operand) noexcept {
    if constexpr (std::is_integral_v<difference_type>)
      return static_cast<difference_type>(-static_cast<detail::bits_t<T>>(operand));
    else
      return -operand;
  }
  static T sum(T value, difference_type operand) noexcept {
    if constexpr (std::is_integral_v<T>)
      return static_cast<T>(static_cast<detail::bits_t<T>>(value) +
                            static_cast<detail::bits_t<T>>(operand));
    else
      return value + operand;
  }

  T *object_;
};

} // namespace _V1
} // namespace sycl
