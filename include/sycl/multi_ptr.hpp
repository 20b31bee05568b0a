// A pointer that names its address space.
//
// Kernels have one flat address space, from which the lowerings infer the real ones. So every
// kind of `multi_ptr` holds a plain pointer, and one template serves the legacy interface too.
#pragma once

#include <sycl/access.hpp>
#include <sycl/detail/builtins.hpp>

#include <array> // For the iterator tags; <iterator> would bring in the streams.
#include <cstddef>
#include <type_traits>

namespace sycl {
inline namespace _V1 {

template <class T> struct remove_decoration {
  using type = T;
};
template <class T> using remove_decoration_t = typename remove_decoration<T>::type;

namespace detail {

// Whether a pointer to `From` becomes a pointer to `To` by adding `const` or by losing its type.
template <class From, class To>
inline constexpr bool pointee_widens =
    (std::is_const_v<To> || !std::is_const_v<From>) &&
    (std::is_void_v<To> || std::is_same_v<std::remove_const_t<From>, std::remove_const_t<To>>);

// Device and host USM are parts of global memory.
constexpr addrspace whole_space(addrspace space) noexcept {
  return space > addrspace_generic ? addrspace_global : space;
}

constexpr bool space_includes(addrspace outer, addrspace inner) noexcept {
  return outer == inner || outer == whole_space(inner) ||
         (outer == addrspace_generic && inner != addrspace::constant_space);
}

constexpr addrspace space_of(target accessor_target) noexcept {
  if (accessor_target == target::constant_buffer) return addrspace::constant_space;
  return accessor_target == target::local ? addrspace_local : addrspace_global;
}

template <class T, access_mode Mode, target Target>
using accessor_pointee =
    std::conditional_t<Mode == access_mode::read && Target != target::local, const T, T>;

} // namespace detail

template <class ElementType, access::address_space Space,
          access::decorated DecorateAddress = access::decorated::legacy>
class multi_ptr {
  static constexpr bool is_legacy = DecorateAddress == access::decorated::legacy;

  template <class T, addrspace From>
  static constexpr bool converts_from =
      detail::pointee_widens<T, ElementType> && detail::space_includes(Space, From);

  template <class T, addrspace From>
  static constexpr bool casts_from =
      !converts_from<T, From> &&
      (detail::space_includes(Space, From) || detail::space_includes(From, Space)) &&
      (detail::pointee_widens<T, ElementType> ||
       (std::is_void_v<T> && (std::is_const_v<ElementType> || !std::is_const_v<T>)));

  // The legacy interface lets a read-only accessor give a pointer that is not `const`.
  template <class T, access_mode Mode, target Target>
  static constexpr bool converts_from_accessor =
                            Target != target::host_task && Target != target::host_buffer &&
                            converts_from <
                                std::conditional_t<is_legacy || Target == target::constant_buffer,
                                                   T, detail::accessor_pointee<T, Mode, Target>>,
                        Space == addrspace::ext_intel_global_device_space &&Target == target::device
                            ? Space
                            : detail::space_of(Target) > ;

public:
  static constexpr bool is_decorated = DecorateAddress == access::decorated::yes;
  static constexpr access::address_space address_space = Space;

  using value_type = ElementType;
  using pointer = ElementType *;
  using reference = std::add_lvalue_reference_t<ElementType>;
  using iterator_category = std::random_access_iterator_tag;
  using difference_type = std::ptrdiff_t;

  using element_type = ElementType;
  using pointer_t = pointer;
  using const_pointer_t = const ElementType *;
  using reference_t = reference;
  using const_reference_t = std::add_lvalue_reference_t<const ElementType>;

  constexpr multi_ptr() noexcept = default;
  constexpr multi_ptr(std::nullptr_t) noexcept {}
  template <bool Legacy = is_legacy, std::enable_if_t<Legacy, int> = 0>
  constexpr multi_ptr(pointer address) noexcept : address_(address) {}
  template <bool Legacy = is_legacy, std::enable_if_t<!Legacy, int> = 0>
  constexpr explicit multi_ptr(pointer address) noexcept : address_(address) {}

  template <class T, addrspace From, access::decorated Kind,
            std::enable_if_t<converts_from<T, From>, int> = 0>
  constexpr multi_ptr(const multi_ptr<T, From, Kind> &other) noexcept : address_(other.get()) {}
  template <class T, addrspace From, access::decorated Kind,
            std::enable_if_t<casts_from<T, From>, int> = 0>
  constexpr explicit multi_ptr(const multi_ptr<T, From, Kind> &other) noexcept
      : address_(static_cast<pointer>(other.get())) {}

  template <class T, int Dimensions, access_mode Mode, target Target, access::placeholder Kind,
            std::enable_if_t<converts_from_accessor<T, Mode, Target>, int> = 0>
  multi_ptr(const accessor<T, Dimensions, Mode, Target, Kind> &source) noexcept
      : address_(const_cast<T *>(static_cast<const T *>(source.get_pointer()))) {}
  template <class T, int Dimensions, std::enable_if_t<converts_from<T, addrspace_local>, int> = 0>
  multi_ptr(const local_accessor<T, Dimensions> &source) noexcept
      : address_(static_cast<T *>(source.get_pointer())) {}

  constexpr reference operator*() const noexcept { return *address_; }
  constexpr reference operator[](difference_type index) const noexcept { return address_[index]; }
  constexpr pointer operator->() const noexcept { return address_; }
  constexpr pointer get() const noexcept { return address_; }
  constexpr pointer get_raw() const noexcept { return address_; }
  constexpr pointer get_decorated() const noexcept { return address_; }

  // Comparisons and differences go through this conversion.
  constexpr operator pointer() const noexcept { return address_; }

  // A hint, which the devices' own prefetchers make needless.
  void prefetch(std::size_t) const noexcept {}

  friend constexpr multi_ptr &operator+=(multi_ptr &p, difference_type n) noexcept {
    p.address_ += n;
    return p;
  }
  friend constexpr multi_ptr &operator-=(multi_ptr &p, difference_type n) noexcept {
    return p += -n;
  }
  friend constexpr multi_ptr operator+(multi_ptr p, difference_type n) noexcept { return p += n; }
  friend constexpr multi_ptr operator+(difference_type n, multi_ptr p) noexcept { return p += n; }
  friend constexpr multi_ptr operator-(multi_ptr p, difference_type n) noexcept { return p -= n; }
  friend constexpr multi_ptr &operator++(multi_ptr &p) noexcept { return p += 1; }
  friend constexpr multi_ptr &operator--(multi_ptr &p) noexcept { return p -= 1; }
  friend constexpr multi_ptr operator++(multi_ptr &p, int) noexcept { return ++p - 1; }
  friend constexpr multi_ptr operator--(multi_ptr &p, int) noexcept { return --p + 1; }

  // Plain pointers have no order against `nullptr`.
#define FALX_ORDER(op)                                                                             \
  friend constexpr bool operator op(const multi_ptr &p, std::nullptr_t) noexcept {                 \
    return int{p.address_ != nullptr} op 0;                                                        \
  }                                                                                                \
  friend constexpr bool operator op(std::nullptr_t, const multi_ptr &p) noexcept {                 \
    return 0 op int{p.address_ != nullptr};                                                        \
  }
  FALX_ORDER(<)
  FALX_ORDER(>)
  FALX_ORDER(<=)
  FALX_ORDER(>=)
#undef FALX_ORDER

private:
  pointer address_ = nullptr;
};

template <class T, int Dimensions, access_mode Mode, target Target, access::placeholder Kind>
multi_ptr(accessor<T, Dimensions, Mode, Target, Kind>)
    -> multi_ptr<detail::accessor_pointee<T, Mode, Target>, detail::space_of(Target),
                 access::decorated::no>;
template <class T, int Dimensions>
multi_ptr(local_accessor<T, Dimensions>) -> multi_ptr<T, addrspace_local, access::decorated::no>;

template <access::address_space Space, access::decorated DecorateAddress, class ElementType>
multi_ptr<ElementType, Space, DecorateAddress> address_space_cast(ElementType *address) noexcept {
  if constexpr (Space != addrspace_generic && Space != addrspace::constant_space)
    if (detail::builtin::__falx_is_device())
      if (!(detail::builtin::__falx_address_spaces(address) >>
                static_cast<int>(detail::whole_space(Space)) &
            1))
        return nullptr;
  return multi_ptr<ElementType, Space, DecorateAddress>(address);
}

template <class ElementType, access::address_space Space,
          access::decorated DecorateAddress = access::decorated::legacy>
FALX_DEPRECATED("use address_space_cast")
multi_ptr<ElementType, Space, DecorateAddress> make_ptr(ElementType *address) noexcept {
  return address_space_cast<Space, DecorateAddress>(address);
}

#define FALX_ALIASES(space)                                                                        \
  template <class T, access::decorated IsDecorated = access::decorated::legacy>                    \
  using space##_ptr = multi_ptr<T, addrspace::space##_space, IsDecorated>;                         \
  template <class T> using raw_##space##_ptr = space##_ptr<T, access::decorated::no>;              \
  template <class T> using decorated_##space##_ptr = space##_ptr<T, access::decorated::yes>;
FALX_ALIASES(global)
FALX_ALIASES(local)
FALX_ALIASES(private)
FALX_ALIASES(generic)
#undef FALX_ALIASES

template <class T>
using constant_ptr FALX_DEPRECATED("use global_ptr") = multi_ptr<T, addrspace::constant_space>;

} // namespace _V1
} // namespace sycl
