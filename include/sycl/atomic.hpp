// The atomic type of SYCL 1.2.1, which `atomic_ref` replaces.
#pragma once

#include <sycl/atomic_ref.hpp>
#include <sycl/multi_ptr.hpp>

namespace sycl {
inline namespace _V1 {

#define FALX_EACH_UPDATE(each)                                                                     \
  each(exchange) each(fetch_add) each(fetch_sub) each(fetch_and) each(fetch_or) each(fetch_xor)    \
      each(fetch_min) each(fetch_max)

template <class T, access::address_space AddressSpace = access::address_space::global_space>
class FALX_DEPRECATED("use atomic_ref") atomic {
public:
  template <class Pointee, access::decorated IsDecorated>
  atomic(multi_ptr<Pointee, AddressSpace, IsDecorated> pointer) noexcept
      : object_(reinterpret_cast<T *>(pointer.get())) {}

  T load(memory_order order = memory_order::relaxed) const { return ref().load(order); }
  void store(T operand, memory_order order = memory_order::relaxed) const {
    ref().store(operand, order);
  }
  bool compare_exchange_strong(T &expected, T desired, memory_order success = memory_order::relaxed,
                               memory_order failure = memory_order::relaxed) const {
    return ref().compare_exchange_strong(expected, desired, success, failure);
  }

#define FALX_UPDATE(name)                                                                          \
  T name(T operand, memory_order order = memory_order::relaxed) const {                            \
    return ref().name(operand, order);                                                             \
  }
  FALX_EACH_UPDATE(FALX_UPDATE)
#undef FALX_UPDATE

private:
  auto ref() const noexcept {
    constexpr memory_scope scope =
        AddressSpace == addrspace_local ? memory_scope::work_group : memory_scope::device;
    return atomic_ref<T, memory_order::relaxed, scope, AddressSpace>(*object_);
  }

  T *object_;
};

template <class T, access::address_space AddressSpace>
T atomic_load(atomic<T, AddressSpace> object, memory_order order = memory_order::relaxed) {
  return object.load(order);
}

template <class T, access::address_space AddressSpace>
bool atomic_compare_exchange_strong(atomic<T, AddressSpace> object, T &expected,
                                    std::common_type_t<T> desired,
                                    memory_order success = memory_order::relaxed,
                                    memory_order failure = memory_order::relaxed) {
  return object.compare_exchange_strong(expected, desired, success, failure);
}

#define FALX_UPDATE(name)                                                                          \
  template <class T, access::address_space AddressSpace>                                           \
  auto atomic_##name(atomic<T, AddressSpace> object, std::common_type_t<T> operand,                \
                     memory_order order = memory_order::relaxed) {                                 \
    return object.name(operand, order);                                                            \
  }
FALX_UPDATE(store)
FALX_EACH_UPDATE(FALX_UPDATE)
#undef FALX_UPDATE
#undef FALX_EACH_UPDATE

} // namespace _V1
} // namespace sycl
