// sycl::accessor, including its deprecated targets.
#pragma once

#include <type_traits>
#include <utility>

#include <sycl/detail/buffer_accessor.hpp>
#include <sycl/local_accessor.hpp>
#include <sycl/multi_ptr.hpp>

namespace sycl {
inline namespace _V1 {

template <class DataT, int Dimensions = 1, access_mode AccessMode = detail::default_mode<DataT>,
          target AccessTarget = target::device,
          access::placeholder IsPlaceholder = access::placeholder::false_t>
class accessor : public detail::buffer_accessor<DataT, Dimensions, AccessMode, AccessTarget> {
  static_assert(AccessTarget != target::image && AccessTarget != target::host_image &&
                    AccessTarget != target::image_array,
                "the image targets of SYCL 1.2.1 are gone; use an unsampled_image_accessor");
  static_assert(AccessTarget != target::constant_buffer || AccessMode == access_mode::read,
                "an accessor with target::constant_buffer must have access_mode::read");

  using base = detail::buffer_accessor<DataT, Dimensions, AccessMode, AccessTarget>;

public:
  using typename base::value_type;
  template <access::decorated IsDecorated>
  using accessor_ptr = multi_ptr<value_type, detail::space_of(AccessTarget), IsDecorated>;

  using base::base;
  accessor() = default;

  template <class T, access_mode Mode, access::placeholder Placeholder,
            std::enable_if_t<detail::access_converts<T, Mode, DataT, AccessMode>, int> = 0>
  accessor(const accessor<T, Dimensions, Mode, AccessTarget, Placeholder> &other) : base(other) {}

  FALX_SCALAR_ASSIGNMENT(accessor, AccessMode != access_mode::read);

  void swap(accessor &other) { std::swap(*this, other); }

  // All give the start of the buffer, whatever the accessor's offset.
  template <target Own = AccessTarget, std::enable_if_t<Own == target::device, int> = 0>
  FALX_DEPRECATED("use get_multi_ptr")
  global_ptr<value_type> get_pointer() const noexcept {
    return static_cast<value_type *>(this->memory());
  }
  template <target Own = AccessTarget, std::enable_if_t<Own != target::device, int> = 0>
  auto get_pointer() const noexcept {
    auto *start = static_cast<value_type *>(this->memory());
    if constexpr (AccessTarget == target::constant_buffer)
      return constant_ptr<DataT>(const_cast<DataT *>(start));
    else
      return start;
  }
  template <access::decorated IsDecorated>
  accessor_ptr<IsDecorated> get_multi_ptr() const noexcept {
    return accessor_ptr<IsDecorated>(static_cast<value_type *>(this->memory()));
  }
};

template <class DataT, int Dimensions, access_mode AccessMode, access::placeholder IsPlaceholder>
class accessor<DataT, Dimensions, AccessMode, target::local, IsPlaceholder>
    : public detail::local_accessor_base<DataT, Dimensions, AccessMode> {
  using base = detail::local_accessor_base<DataT, Dimensions, AccessMode>;

public:
  using base::base;
  using typename base::value_type;

  FALX_SCALAR_ASSIGNMENT(accessor, true);

  void swap(accessor &other) { std::swap(*this, other); }
};

#define FALX_GUIDES(...)                                                                           \
  template <class T, int Dims, class A>                                                            \
  accessor(__VA_ARGS__, const property_list & = {}) -> accessor<T, Dims>;                          \
  template <class T, int Dims, class A, class Tag>                                                 \
  accessor(__VA_ARGS__, Tag, const property_list & = {})                                           \
      -> accessor<T, Dims, detail::tag_traits<Tag>::mode, detail::tag_traits<Tag>::where>;
FALX_FOR_EACH_ACCESSOR_SIGNATURE(FALX_GUIDES)
#undef FALX_GUIDES

} // namespace _V1
} // namespace sycl

template <class T, int Dims, sycl::access_mode Mode, sycl::target Target,
          sycl::access::placeholder Placeholder>
struct std::hash<sycl::accessor<T, Dims, Mode, Target, Placeholder>>
    : std::conditional_t<Target == sycl::target::local, sycl::detail::hash_local_accessor,
                         sycl::detail::hash_buffer_accessor> {};
