// Launches with a list of properties, as overloads of those without.
#pragma once

#include <tuple>

#include <sycl/detail/interop_launch.hpp>
#include <sycl/detail/launch_reduction.hpp>
#include <sycl/ext/oneapi/work_group_scratch_memory.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

template <class... Ours, class... Theirs>
properties<property_set<Ours..., Theirs...>> join(properties<property_set<Ours...>>,
                                                  properties<property_set<Theirs...>>);

// A kernel function that has the properties of its launch as its own.
template <class Function, class Properties> struct with_properties {
  static constexpr bool has_scratch =
      Properties::template has_property<ext::oneapi::experimental::work_group_scratch_size>();

  Function function;
  std::size_t scratch_offset;

  // Only its type counts.
  decltype(detail::join(std::declval<Properties>(), std::declval<properties_of<Function>>()))
      get(ext::oneapi::experimental::properties_tag) const;

  template <class... Args, std::enable_if_t<takes<Function, Args...>, int> = 0>
  void operator()(Args &...args) const {
    if constexpr (has_scratch)
      builtin::__falx_note(builtin::slot::group_scratch, builtin::__falx_steady(scratch_offset));
    detail::call_kernel(function, args...);
  }
};

// `function` with the properties `list`. Anything that comes before it in a launch is left as it
// is.
template <bool IsFunction = true, class Set, class Function>
decltype(auto) attach(submission &to, const properties<Set> &list, const Function &function) {
  using wrapped = with_properties<Function, properties<Set>>;
  if constexpr (!IsFunction || std::is_same_v<Set, property_set<>>) {
    return function;
  } else if constexpr (std::is_same_v<Function, kernel>) {
    static_assert(!std::is_same_v<Function, kernel>,
                  "a sycl::kernel is compiled already, so it takes no properties");
  } else if constexpr (wrapped::has_scratch) {
    const auto bytes =
        list.template get_property<ext::oneapi::experimental::work_group_scratch_size>();
    return wrapped{function, falx_group_local_memory(to.group(), bytes.value, 1, 128)};
  } else {
    return wrapped{function, 0};
  }
}

template <class Space, class Properties> constexpr void check_scratch() {
  static_assert(
      !Properties::template has_property<ext::oneapi::experimental::work_group_scratch_size>() ||
          std::is_same_v<Space, nd_range<Space::dimensions>>,
      "work_group_scratch_size needs a launch over an nd_range");
}

template <class Name, class Set, class Function>
void launch_single(submission &to, const properties<Set> &list, const Function &function) {
  check_scratch<range<1>, properties<Set>>();
  detail::launch_single<Name>(to, detail::attach(to, list, function));
}

template <class Name, class Space, class Set, std::size_t... I, class... Rest>
void launch_attached(submission &to, const Space &space, const properties<Set> &list,
                     std::index_sequence<I...>, const Rest &...rest) {
  detail::launch_parallel<Name>(to, space,
                                detail::attach<I + 1 == sizeof...(Rest)>(to, list, rest)...);
}

template <class Name, class Space, class Set, class... Rest>
void launch_parallel(submission &to, const Space &space, const properties<Set> &list,
                     const Rest &...rest) {
  check_scratch<Space, properties<Set>>();
  detail::launch_attached<Name>(to, space, list, std::index_sequence_for<Rest...>(), rest...);
}

} // namespace detail
} // namespace _V1
} // namespace sycl
