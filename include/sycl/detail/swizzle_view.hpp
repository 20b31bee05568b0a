// A view of some elements of a `vec`, in any order.
#pragma once

#include <sycl/detail/vec_interface.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail::bases {

// It is read-only if `Vec` is `const`.
template <class Vec, int... Indexes>
class swizzle_view : public vec_interface<swizzle_view<Vec, Indexes...>, typename Vec::value_type,
                                          sizeof...(Indexes)> {
  static constexpr int count = sizeof...(Indexes);
  using result = vec<typename Vec::value_type, count>;

  // A sum of bits equals their union only if no bit comes twice.
  static constexpr bool is_writable =
      !std::is_const_v<Vec> && ((1 << Indexes) + ...) == ((1 << Indexes) | ...);

public:
  constexpr explicit swizzle_view(Vec &whole) noexcept : whole_(&whole) {}
  swizzle_view(const swizzle_view &) = default;

  constexpr auto &operator[](int index) const { return (*whole_)[source_of(index)]; }

  template <class Other, std::enable_if_t<is_writable && conforms<result, Other>, int> = 0>
  constexpr const swizzle_view &operator=(const Other &other) const {
    return assign(detail::spread<result>(other));
  }
  constexpr const swizzle_view &operator=(const swizzle_view &other) const { return assign(other); }
  // For a braced list.
  template <bool Writable = is_writable, std::enable_if_t<Writable, long> = 0>
  constexpr const swizzle_view &operator=(const result &values) const {
    return assign(values);
  }

  template <auto... Space, class Source> void load(std::size_t offset, const Source &source) const {
    result values;
    if constexpr (sizeof...(Space) == 0)
      values.load(offset, source);
    else
      values.template load<Space...>(offset, source);
    assign(values);
  }

private:
  template <class, class, int> friend class vec_interface;

  // The place past the end of three elements, which `hi` and `odd` name, repeats the last.
  static constexpr int source_of(int index) {
    int place = 0, source = 0;
    ((source = place++ <= index ? Indexes : source), ...);
    return source;
  }

  template <int... Places> constexpr auto view() const {
    return swizzle_view<Vec, source_of(Places)...>(*whole_);
  }

  // The argument is a copy, so the two sides may overlap.
  constexpr const swizzle_view &assign(result values) const {
    static_assert(is_writable, "a swizzle of a const vec, or with repeats, cannot be assigned to");
    int place = 0;
    (((*whole_)[Indexes] = values[place++]), ...);
    return *this;
  }

  Vec *whole_;
};

} // namespace detail::bases
} // namespace _V1
} // namespace sycl
