// sycl_ext_oneapi_work_group_memory: a local accessor that stands for the object itself.
#pragma once

#include <sycl/ext/oneapi/properties.hpp>
#include <sycl/local_accessor.hpp>

#define SYCL_EXT_ONEAPI_WORK_GROUP_MEMORY 1

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi::experimental {

struct indeterminate_t {};
inline constexpr indeterminate_t indeterminate{};

template <class DataT, class Properties = empty_properties_t> class work_group_memory {
  static_assert(std::is_same_v<Properties, empty_properties_t>,
                "work_group_memory has no properties");
  static constexpr bool is_unbounded = std::is_array_v<DataT> && std::extent_v<DataT> == 0;

public:
  using value_type = std::remove_all_extents_t<DataT>;

  work_group_memory(const indeterminate_t &) {}
  template <bool Unbounded = is_unbounded, std::enable_if_t<!Unbounded, int> = 0>
  work_group_memory(handler &group) : elements_(sizeof(DataT) / sizeof(value_type), group) {}
  template <bool Unbounded = is_unbounded, std::enable_if_t<Unbounded, int> = 0>
  work_group_memory(std::size_t count, handler &group)
      : elements_(sycl::detail::saturating_product(count, sizeof(std::remove_extent_t<DataT>) /
                                                              sizeof(value_type)),
                  group) {}

  operator DataT &() const { return *operator&(); }
  DataT *operator&() const { return reinterpret_cast<DataT *>(get_multi_ptr().get()); }
  template <class T = DataT, std::enable_if_t<!std::is_array_v<T>, int> = 0>
  const work_group_memory &operator=(const DataT &value) const {
    *operator&() = value;
    return *this;
  }
  template <access::decorated IsDecorated = access::decorated::no>
  local_ptr<value_type, IsDecorated> get_multi_ptr() const {
    return elements_.template get_multi_ptr<IsDecorated>();
  }

private:
  local_accessor<value_type, 1> elements_;
};

} // namespace ext::oneapi::experimental
} // namespace _V1
} // namespace sycl
