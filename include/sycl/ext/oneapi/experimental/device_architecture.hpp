// sycl_ext_oneapi_device_architecture: code that depends on which device runs it.
#pragma once

#include <sycl/device.hpp>

#define SYCL_EXT_ONEAPI_DEVICE_ARCHITECTURE 1

namespace sycl {
inline namespace _V1 {

namespace detail {

// A constant in a kernel, so that only one branch of a chain is lowered.
[[gnu::always_inline]] inline architecture current_architecture() {
  if (builtin::__falx_is_device()) return architecture_of(builtin::__falx_architecture());
  return architecture::unknown;
}

// What remains of a chain of tests.
class architecture_chain {
public:
  template <class Function> void otherwise(Function function) const { test(true, function); }

  template <auto... Wanted, class Function>
  architecture_chain else_if_architecture_is(Function function) const {
    return test((detail::matches(current_architecture(), Wanted) || ...), function);
  }
  template <architecture First, architecture Last, class Function>
  architecture_chain else_if_architecture_is_between(Function function) const {
    static_assert(architecture_family(First) == architecture_family(Last),
                  "the two must be of one family");
    return test(First <= current_architecture() && current_architecture() <= Last, function);
  }
#define FALX_COMPARISON(suffix, op)                                                                \
  template <architecture Bound, class Function>                                                    \
  architecture_chain else_if_architecture_is_##suffix(Function function) const {                   \
    const architecture current = current_architecture();                                           \
    return test(architecture_family(current) == architecture_family(Bound) && current op Bound,    \
                function);                                                                         \
  }
  FALX_COMPARISON(lt, <)
  FALX_COMPARISON(le, <=)
  FALX_COMPARISON(gt, >)
  FALX_COMPARISON(ge, >=)
#undef FALX_COMPARISON

private:
  template <class Function> architecture_chain test(bool holds, Function &function) const {
    architecture_chain rest;
    rest.is_decided_ = is_decided_ || holds;
    if (holds && !is_decided_) function();
    return rest;
  }

  bool is_decided_ = false;
};

} // namespace detail

namespace ext::oneapi::experimental {

#define FALX_FIRST_TEST(name)                                                                      \
  template <auto... Arguments, class Function>                                                     \
  sycl::detail::architecture_chain name(Function function) {                                       \
    return sycl::detail::architecture_chain().else_##name<Arguments...>(function);                 \
  }
FALX_FIRST_TEST(if_architecture_is)
FALX_FIRST_TEST(if_architecture_is_between)
FALX_FIRST_TEST(if_architecture_is_lt)
FALX_FIRST_TEST(if_architecture_is_le)
FALX_FIRST_TEST(if_architecture_is_gt)
FALX_FIRST_TEST(if_architecture_is_ge)
#undef FALX_FIRST_TEST

} // namespace ext::oneapi::experimental

} // namespace _V1
} // namespace sycl
