// sycl::local_accessor.
#pragma once

#include <type_traits>
#include <utility>

#include <sycl/detail/accessor_elements.hpp>
#include <sycl/detail/accessor_storage.hpp>
#include <sycl/multi_ptr.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

template <class T, int Dims, access_mode Mode>
using local_elements = accessor_elements<
    T, std::conditional_t<Mode == access_mode::atomic, atomic<T, addrspace_local>, T &>, Dims,
    local_storage<at_least_one(Dims)>>;

namespace bases {

// Shared with the deprecated `accessor<..., target::local>`.
template <class T, int Dims, access_mode Mode>
class local_accessor_base : public local_elements<T, Dims, Mode> {
  static constexpr int rank = at_least_one(Dims);
  using base = local_elements<T, Dims, Mode>;

protected:
  explicit local_accessor_base(const local_storage<rank> &other) {
    static_cast<local_storage<rank> &>(*this) = other;
  }

public:
  template <access::decorated IsDecorated>
  using accessor_ptr = multi_ptr<T, addrspace_local, IsDecorated>;

  local_accessor_base() = default;
  template <int D = Dims, std::enable_if_t<D == 0, int> = 0>
  local_accessor_base(handler &group, const property_list & = {})
      : base(range<1>(1), sizeof(T), alignof(T), group) {}
  template <int D = Dims, std::enable_if_t<D != 0, int> = 0>
  local_accessor_base(range<rank> size, handler &group, const property_list & = {})
      : base(size, sizeof(T), alignof(T), group) {}

  FALX_DEPRECATED("use get_multi_ptr") local_ptr<T> get_pointer() const noexcept {
    return local_ptr<T>(this->first());
  }
  template <access::decorated IsDecorated>
  accessor_ptr<IsDecorated> get_multi_ptr() const noexcept {
    return accessor_ptr<IsDecorated>(this->first());
  }

  friend bool operator==(const local_accessor_base &lhs, const local_accessor_base &rhs) noexcept {
    return offset_of(lhs) == offset_of(rhs) && lhs.size() == rhs.size();
  }
  friend bool operator!=(const local_accessor_base &lhs, const local_accessor_base &rhs) noexcept {
    return !(lhs == rhs);
  }
};

} // namespace bases

using bases::local_accessor_base;

struct hash_local_accessor {
  template <int Dims> std::size_t operator()(const local_storage<Dims> &accessor) const noexcept {
    return offset_of(accessor);
  }
};

} // namespace detail

template <class DataT, int Dimensions = 1>
class local_accessor
    : public detail::local_accessor_base<DataT, Dimensions, access_mode::read_write> {
  using base = detail::local_accessor_base<DataT, Dimensions, access_mode::read_write>;

public:
  using typename base::value_type;

  using base::base;
  local_accessor() = default;

  template <class T, std::enable_if_t<std::is_same_v<const T, DataT>, int> = 0>
  local_accessor(const local_accessor<T, Dimensions> &other) : base(other) {}

  FALX_SCALAR_ASSIGNMENT(local_accessor, !std::is_const_v<DataT>);

  void swap(local_accessor &other) { std::swap(*this, other); }
};

} // namespace _V1
} // namespace sycl

template <class T, int Dims>
struct std::hash<sycl::local_accessor<T, Dims>> : sycl::detail::hash_local_accessor {};
