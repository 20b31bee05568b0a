// sycl::property_list, the properties of the specification, and their traits.
#pragma once

#include <cstdint>
#include <mutex>
#include <type_traits>

#include <sycl/access.hpp>
#include <sycl/detail/errors.hpp>

namespace sycl {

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
} // namespace property

inline constexpr property::no_init no_init{};

template <class Property>
struct is_property
    : std::bool_constant<std::is_convertible_v<Property *, const detail::any_property *>> {};
template <class Property> inline constexpr bool is_property_v = is_property<Property>::value;

template <class Property, class SyclObject>
struct is_property_of : detail::belongs_to<Property, SyclObject> {};
template <class Property, class SyclObject>
inline constexpr bool is_property_of_v = is_property_of<Property, SyclObject>::value;

class property_list {
public:
  property_list() = default;
  template <class... Properties, std::enable_if_t<(is_property_v<Properties> && ...), int> = 0>
  property_list(Properties... properties) : bits_((Properties::bit | ... | 0)) {
    (keep(properties), ...);
  }

  template <class Property> bool has_property() const noexcept {
    if constexpr (is_property_v<Property>)
      return (bits_ & Property::bit) != 0;
    else
      return false;
  }

  template <class Property> Property get_property() const {
    if (!has_property<Property>())
      detail::fail(errc::invalid, "the object was not constructed with this property; "
                                  "test has_property before calling get_property");
    if constexpr (std::is_base_of_v<property::buffer::use_mutex, Property>)
      return Property(*mutex_);
    else if constexpr (std::is_base_of_v<property::buffer::context_bound, Property>)
      return detail::handles::wrap<Property>(context_);
    else
      return Property();
  }

private:
  friend detail::handles;
  property_list(detail::handles, unsigned bits) : bits_(bits) {}

  friend unsigned flags_of(const property_list &list) { return list.bits_; }
  friend std::uint64_t nodes_of(const property_list &list) {
    return list.bits_ & detail::node_set::bit ? list.nodes_ : 0;
  }

  void keep(const detail::any_property &) {}
  void keep(const detail::node_set &nodes) { nodes_ = nodes.number; }
  void keep(const property::buffer::use_mutex &use) { mutex_ = use.get_mutex_ptr(); }
  void keep(const property::buffer::context_bound &bound) { context_ = detail::handles::of(bound); }

  unsigned bits_ = 0;
  // No object takes both. Released programs have this class's size built in.
  union {
    std::mutex *mutex_ = nullptr;
    std::uint64_t nodes_;
  };
  detail::context_handle context_;
};

} // namespace sycl

// The property queries, inside a class whose properties are the expression `list`.
#define FALX_PROPERTY_QUERIES(list)                                                                \
  template <class Property> bool has_property() const noexcept {                                   \
    return (list).template has_property<Property>();                                               \
  }                                                                                                \
  template <class Property> Property get_property() const {                                        \
    return (list).template get_property<Property>();                                               \
  }                                                                                                \
  static_assert(true)
