// sycl::buffer.
#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <type_traits>
#include <vector>

#include <sycl/accessor.hpp>
#include <sycl/buffer_allocator.hpp>
#include <sycl/detail/buffer_base.hpp>
#include <sycl/device_copyable.hpp>
#include <sycl/host_accessor.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

template <class Iterator>
using category_of = typename std::iterator_traits<Iterator>::iterator_category;
template <class Iterator> using value_of = typename std::iterator_traits<Iterator>::value_type;
template <class Allocator> using if_allocator = decltype(std::declval<Allocator &>().allocate(1));

template <class Container>
using data_of =
    decltype(void(std::size(std::declval<Container &>())), std::data(std::declval<Container &>()));
template <class Container>
using element_of_container = std::remove_cv_t<std::remove_pointer_t<data_of<Container>>>;

} // namespace detail

template <class T, int Dimensions = 1, class AllocatorT = buffer_allocator<std::remove_const_t<T>>>
class buffer : public detail::buffer_of<T, Dimensions> {
  static_assert(Dimensions >= 1 && Dimensions <= 3, "a buffer has 1, 2 or 3 dimensions");
  static_assert(std::is_trivially_destructible_v<T> || is_device_copyable_v<T>,
                "a buffer copies its elements as bytes, so their type must be device copyable");

  using base = detail::buffer_of<T, Dimensions>;
  using element = std::remove_const_t<T>;
  using extent = range<Dimensions>;
  using allocator_argument = detail::exactly<AllocatorT>;
  template <class U>
  using allocator_for =
      typename std::allocator_traits<AllocatorT>::template rebind_alloc<std::remove_const_t<U>>;
  template <class Container>
  using if_container = std::enable_if_t<
      Dimensions == 1 && std::is_convertible_v<detail::data_of<Container>, const T *>, int>;

public:
  using value_type = T;
  using reference = value_type &;
  using const_reference = const value_type &;
  using allocator_type = AllocatorT;

  buffer(const extent &size, const property_list &properties = {})
      : buffer(size, AllocatorT(), properties) {}
  buffer(const extent &size, allocator_argument allocator, const property_list &properties = {})
      : base(size, uninitialized(size, allocator), properties), allocator_(allocator) {}

  buffer(element *data, const extent &size, const property_list &properties = {})
      : buffer(data, size, AllocatorT(), properties) {}
  buffer(element *data, const extent &size, allocator_argument allocator,
         const property_list &properties = {})
      : base(size, {borrowed, data}, properties), allocator_(allocator) {}

  // Templates, so that `nullptr` picks the two above.
  template <class = void>
  buffer(const element *data, const extent &size, const property_list &properties = {})
      : buffer(data, size, AllocatorT(), properties) {}
  template <class = void>
  buffer(const element *data, const extent &size, allocator_argument allocator,
         const property_list &properties = {})
      : base(size, {FALX_HOST_BORROWED_CONST, data}, properties), allocator_(allocator) {}

  template <class Container, if_container<Container> = 0>
  buffer(Container &container, const property_list &properties = {})
      : buffer(container, AllocatorT(), properties) {}
  template <class Container, if_container<Container> = 0>
  buffer(Container &container, allocator_argument allocator, const property_list &properties = {})
      : buffer(std::data(container), extent(std::size(container)), allocator, properties) {}

#define FALX_SHARED_CONSTRUCTORS(Pointee)                                                          \
  buffer(const std::shared_ptr<Pointee> &data, const extent &size,                                 \
         const property_list &properties = {})                                                     \
      : buffer(data, size, AllocatorT(), properties) {}                                            \
  buffer(const std::shared_ptr<Pointee> &data, const extent &size, allocator_argument allocator,   \
         const property_list &properties = {})                                                     \
      : base(size, {borrowed, data.get(), {data, data.get()}}, properties),                        \
        allocator_(allocator) {}
  FALX_SHARED_CONSTRUCTORS(T)
  FALX_SHARED_CONSTRUCTORS(T[])
#undef FALX_SHARED_CONSTRUCTORS

  template <class Iterator, class = detail::category_of<Iterator>>
  buffer(Iterator first, Iterator last, const property_list &properties = {})
      : buffer(first, last, AllocatorT(), properties) {}
  template <class Iterator, class = detail::category_of<Iterator>>
  buffer(Iterator first, Iterator last, allocator_argument allocator,
         const property_list &properties = {})
      : buffer(copy_of(first, last, allocator), allocator, properties) {}

  buffer(buffer &parent, const id<Dimensions> &offset, const extent &size)
      : base(parent, offset, size), allocator_(parent.allocator_) {}

  AllocatorT get_allocator() const { return allocator_; }

  template <access_mode Mode = detail::default_mode<T>, target Target = target::device>
  accessor<T, Dimensions, Mode, Target> get_access(handler &group) {
    return {*this, group};
  }
  template <access_mode Mode = detail::default_mode<T>, target Target = target::device>
  accessor<T, Dimensions, Mode, Target> get_access(handler &group, extent size,
                                                   id<Dimensions> offset = {}) {
    return {*this, group, size, offset};
  }
  template <access_mode Mode>
  FALX_DEPRECATED("use get_host_access")
  accessor<T, Dimensions, Mode, target::host_buffer> get_access() {
    return {*this};
  }
  template <access_mode Mode>
  FALX_DEPRECATED("use get_host_access")
  accessor<T, Dimensions, Mode, target::host_buffer> get_access(extent size,
                                                                id<Dimensions> offset = {}) {
    return {*this, size, offset};
  }
  template <class... Args> auto get_access(Args &&...args) { return accessor(*this, args...); }
  template <class... Args> auto get_host_access(Args &&...args) {
    return host_accessor(*this, args...);
  }

  template <class Destination = std::nullptr_t>
  void set_final_data(Destination destination = nullptr) {
    if constexpr (std::is_null_pointer_v<Destination>) {
      falx_buffer_set_final_data(this->handle_, {}, nullptr);
    } else {
      if constexpr (std::is_pointer_v<Destination>)
        if (!destination) return set_final_data();
      if constexpr (std::is_same_v<Destination, element *> || std::is_same_v<Destination, void *>)
        return falx_buffer_set_final_address(this->handle_, destination,
                                             &detail::builtin::__falx_module);
      falx_buffer_set_final_data(this->handle_, detail::give_to_runtime(destination),
                                 detail::write_final_data<element, Destination>);
    }
  }
  template <class U> void set_final_data(const std::shared_ptr<U> &destination) {
    set_final_data(std::weak_ptr<U>(destination));
  }

  template <class U, int Dims>
  buffer<U, Dims, allocator_for<U>> reinterpret(range<Dims> size) const {
    return {*this, size, allocator_for<U>(allocator_)};
  }
  template <class U, int Dims = Dimensions,
            std::enable_if_t<Dims == 1 || (Dims == Dimensions && sizeof(U) == sizeof(T)), int> = 0>
  buffer<U, Dims, allocator_for<U>> reinterpret() const {
    if constexpr (Dims == 1)
      return reinterpret<U, 1>(this->byte_size() / sizeof(U));
    else
      return reinterpret<U, Dims>(this->get_range());
  }

  // A reinterpreted buffer counts as a copy.
  friend bool operator==(const buffer &lhs, const buffer &rhs) noexcept {
    return falx_buffer_identity(lhs.handle_) == falx_buffer_identity(rhs.handle_);
  }
  friend bool operator!=(const buffer &lhs, const buffer &rhs) noexcept { return !(lhs == rhs); }

private:
  friend detail::handles;
  template <class, int, class> friend class buffer;
  static constexpr falx_host_memory borrowed =
      std::is_const_v<T> ? FALX_HOST_BORROWED_CONST : FALX_HOST_BORROWED;

  struct contents {
    std::size_t count;
    detail::host_memory memory;
  };

  buffer(const contents &initial, const AllocatorT &allocator, const property_list &properties)
      : base(extent(initial.count), initial.memory, properties), allocator_(allocator) {}
  buffer(const detail::buffer_base &source, const extent &size, const AllocatorT &allocator)
      : base(source, size), allocator_(allocator) {}
  buffer(detail::handles, const detail::buffer_handle &made, std::size_t count)
      : base(made, extent(count)), allocator_() {}

  static detail::host_memory allocate(falx_host_memory kind, std::size_t count,
                                      allocator_for<T> allocator) {
    if (count == 0) return {};
    element *memory = allocator.allocate(count);
    if (!memory) detail::fail(errc::memory_allocation, "the buffer's allocator returned null");
    const auto free = [allocator, count](element *p) mutable { allocator.deallocate(p, count); };
    return {kind, memory, std::shared_ptr<element>(memory, free)};
  }

  // With the default allocator, the runtime allocates host memory only if it comes to need it.
  static detail::host_memory uninitialized(const extent &size, const AllocatorT &allocator) {
    if constexpr (std::is_same_v<AllocatorT, buffer_allocator<element>>)
      return {};
    else
      return allocate(FALX_HOST_OWNED_UNINITIALIZED, detail::saturating_size(size), allocator);
  }

  template <class Iterator>
  static contents copy_of(Iterator first, Iterator last, const AllocatorT &allocator) {
    static_assert(Dimensions == 1, "only a one-dimensional buffer is constructed from iterators");
    if constexpr (std::is_base_of_v<std::forward_iterator_tag, detail::category_of<Iterator>>) {
      const auto count = static_cast<std::size_t>(std::distance(first, last));
      contents copy{count, allocate(FALX_HOST_OWNED, count, allocator)};
      std::uninitialized_copy(first, last,
                              static_cast<element *>(const_cast<void *>(copy.memory.address)));
      return copy;
    } else {
      const std::vector<element> values(first, last);
      return copy_of(values.begin(), values.end(), allocator);
    }
  }

  AllocatorT allocator_;
};

template <class It> buffer(It, It, const property_list & = {}) -> buffer<detail::value_of<It>>;
template <class It, class A, class = detail::if_allocator<A>>
buffer(It, It, A, const property_list & = {}) -> buffer<detail::value_of<It>, 1, A>;

template <class T, int Dims>
buffer(const T *, const range<Dims> &, const property_list & = {}) -> buffer<T, Dims>;
template <class T, int Dims, class A, class = detail::if_allocator<A>>
buffer(const T *, const range<Dims> &, A, const property_list & = {}) -> buffer<T, Dims, A>;

// A plain number is a range of one dimension.
template <class T> buffer(const T *, std::size_t, const property_list & = {}) -> buffer<T>;
template <class T, class A, class = detail::if_allocator<A>>
buffer(const T *, std::size_t, A, const property_list & = {}) -> buffer<T, 1, A>;

template <class C>
buffer(C &, const property_list & = {}) -> buffer<detail::element_of_container<C>>;
template <class C, class A, class = detail::if_allocator<A>>
buffer(C &, A, const property_list & = {}) -> buffer<detail::element_of_container<C>, 1, A>;

} // namespace _V1
} // namespace sycl

template <class T, int Dims, class AllocatorT> struct std::hash<sycl::buffer<T, Dims, AllocatorT>> {
  std::size_t operator()(const sycl::buffer<T, Dims, AllocatorT> &buffer) const noexcept {
    return falx_buffer_identity(sycl::detail::handles::of(buffer));
  }
};
