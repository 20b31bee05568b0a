// The properties of the specification, and their traits.
#pragma once

#include <cstdint>
#include <mutex>
#include <type_traits>

#include <sycl/access.hpp>
#include <sycl/detail/handle.hpp>

namespace sycl {
inline namespace _V1 {

class context;
class queue;
template <class T, int Dimensions, class AllocatorT> class buffer;
template <class DataT, int Dimensions, access_mode AccessMode> class host_accessor;

namespace detail {

enum class property_owner { queue, buffer, image, accessor, reduction, graph };

struct any_property {};
template <unsigned Bit, property_owner Owner> struct property_tag : any_property {
  static constexpr unsigned bit = Bit;
  static constexpr property_owner owner = Owner;
};

template <unsigned Bit> using graph_property = property_tag<Bit, property_owner::graph>;
// Some nodes of a graph, by the number that the runtime has given them.
struct node_set : graph_property<1u << 20> {
  std::uint64_t number = 0;
};

template <class Object> struct owner_of {};
template <property_owner Owner> using owner_is = std::integral_constant<property_owner, Owner>;
template <> struct owner_of<queue> : owner_is<property_owner::queue> {};
template <class T, int D, class A>
struct owner_of<buffer<T, D, A>> : owner_is<property_owner::buffer> {};
template <class T, int D, access_mode M, target Target, access::placeholder P>
struct owner_of<accessor<T, D, M, Target, P>> : owner_is<property_owner::accessor> {};
template <class T, int D, access_mode M>
struct owner_of<host_accessor<T, D, M>> : owner_is<property_owner::accessor> {};

template <class Property, class Object, class = void> struct belongs_to : std::false_type {};
template <class Property, class Object>
struct belongs_to<Property, Object, std::enable_if_t<Property::owner == owner_of<Object>::value>>
    : std::true_type {};

} // namespace detail

namespace property {

namespace queue {
struct in_order : detail::property_tag<FALX_QUEUE_IN_ORDER, detail::property_owner::queue> {};
struct enable_profiling
    : detail::property_tag<FALX_QUEUE_PROFILING, detail::property_owner::queue> {};
} // namespace queue

struct no_init : detail::property_tag<1u << 8, detail::property_owner::accessor> {};

namespace reduction {
struct initialize_to_identity : detail::property_tag<1u << 9, detail::property_owner::reduction> {};
} // namespace reduction

namespace buffer {

struct use_host_ptr : detail::property_tag<1u << 10, detail::property_owner::buffer> {};

class use_mutex : public detail::property_tag<1u << 11, detail::property_owner::buffer> {
public:
  use_mutex(std::mutex &mutex) : mutex_(&mutex) {}
  std::mutex *get_mutex_ptr() const { return mutex_; }

private:
  std::mutex *mutex_;
};

class context_bound : public detail::property_tag<1u << 12, detail::property_owner::buffer> {
public:
  inline context_bound(const context &bound);
  inline context get_context() const;

private:
  friend detail::handles;
  context_bound(detail::handles, const detail::context_handle &bound) : handle_(bound) {}

  detail::context_handle handle_;
};

} // namespace buffer

namespace image {
#define FALX_LIKE_A_BUFFERS(name)                                                                  \
  struct name : buffer::name {                                                                     \
    using buffer::name::name;                                                                      \
    static constexpr detail::property_owner owner = detail::property_owner::image;                 \
  }
FALX_LIKE_A_BUFFERS(use_host_ptr);
FALX_LIKE_A_BUFFERS(use_mutex);
FALX_LIKE_A_BUFFERS(context_bound);
#undef FALX_LIKE_A_BUFFERS
} // namespace image
} // namespace property

inline constexpr property::no_init no_init{};

template <class Property>
struct is_property
    : std::bool_constant<std::is_convertible_v<Property *, const detail::any_property *>> {};
template <class T> struct is_property<T &> : std::false_type {};
template <class T> struct is_property<T &&> : std::false_type {};
template <class Property> inline constexpr bool is_property_v = is_property<Property>::value;

template <class Property, class SyclObject>
struct is_property_of : detail::belongs_to<Property, SyclObject> {};
template <class Property, class SyclObject>
inline constexpr bool is_property_of_v = is_property_of<Property, SyclObject>::value;

} // namespace _V1
} // namespace sycl
