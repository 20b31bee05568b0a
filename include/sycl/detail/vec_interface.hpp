// The members that `vec` and its swizzles share.
#pragma once

#include <sycl/detail/convert.hpp>
#include <sycl/detail/vector_operators.hpp>
#include <sycl/multi_ptr.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

constexpr bool is_vec_size(int count) {
  return (count >= 1 && count <= 4) || count == 8 || count == 16;
}

// A `vec` of three elements has room for four.
constexpr int padded_size(int count) { return count == 3 ? 4 : count; }

namespace bases {

// `Derived` has `operator[]`, and `view<Indexes...>()`, which makes a swizzle of it.
template <class Derived, class T, int N>
class vec_interface : public vector_operators::operand<Derived, T, N == 1> {
  static_assert(is_vec_size(N), "a vec has 1, 2, 3, 4, 8 or 16 elements; marray has any number");

public:
  using element_type = T;
  using value_type = T;

  static constexpr std::size_t size() noexcept { return N; }
  static constexpr std::size_t byte_size() noexcept { return sizeof(T) * padded_size(N); }
  FALX_DEPRECATED("use size") static constexpr std::size_t get_count() noexcept { return size(); }
  FALX_DEPRECATED("use byte_size") static constexpr std::size_t get_size() noexcept {
    return byte_size();
  }

  template <class To, rounding_mode Mode = rounding_mode::automatic> vec<To, N> convert() const {
    vec<To, N> result{};
    for (int i = 0; i < N; ++i) result[i] = detail::convert_scalar<To, Mode>(self()[i]);
    return result;
  }

  template <class As> As as() const {
    static_assert(sizeof(As) == byte_size(), "`as` keeps the size; `convert` changes it");
    return __builtin_bit_cast(As, static_cast<vec<T, N>>(self()));
  }

  // Both take any `multi_ptr` as well, through its conversion.
  void load(std::size_t offset, const T *source) {
    for (int i = 0; i < N; ++i) self()[i] = source[offset * N + i];
  }
  void store(std::size_t offset, T *target) const {
    const vec<T, N> value = self();
    for (int i = 0; i < N; ++i) target[offset * N + i] = value[i];
  }

  // For callers that name the address space.
  template <addrspace Space, access::decorated = access::decorated::legacy>
  void load(std::size_t offset, const T *source) {
    load(offset, source);
  }
  template <addrspace Space, access::decorated = access::decorated::legacy>
  void store(std::size_t offset, T *target) const {
    store(offset, target);
  }

  // SYCL 1.2.1 programs pass accessors.
  template <class Accessor, class = decltype(std::declval<Accessor>().get_pointer())>
  void load(std::size_t offset, const Accessor &source) {
    load(offset, source.get_pointer());
  }
  template <class Accessor, class = decltype(std::declval<Accessor>().get_pointer())>
  void store(std::size_t offset, const Accessor &target) const {
    store(offset, target.get_pointer());
  }

  template <int... Indexes> constexpr auto swizzle() {
    static_assert(((Indexes >= 0 && Indexes < N) && ...), "the vec has no such element");
    return self().template view<Indexes...>();
  }
  template <int... Indexes> constexpr auto swizzle() const {
    static_assert(((Indexes >= 0 && Indexes < N) && ...), "the vec has no such element");
    return self().template view<Indexes...>();
  }

  // The bodies are instantiated only if they are used, so every size can declare them all.
#define FALX_MEMBER(name, ...)                                                                     \
  constexpr decltype(auto) name() { return __VA_ARGS__; }                                          \
  constexpr decltype(auto) name() const { return __VA_ARGS__; }
#define FALX_ELEMENT(name, index) FALX_MEMBER(name, self()[checked<index>()])
  // clang-format off
  FALX_ELEMENT(x, 0) FALX_ELEMENT(y, 1) FALX_ELEMENT(z, 2) FALX_ELEMENT(w, 3)
  FALX_ELEMENT(r, 0) FALX_ELEMENT(g, 1) FALX_ELEMENT(b, 2) FALX_ELEMENT(a, 3)
  FALX_ELEMENT(s0, 0) FALX_ELEMENT(s1, 1) FALX_ELEMENT(s2, 2) FALX_ELEMENT(s3, 3)
  FALX_ELEMENT(s4, 4) FALX_ELEMENT(s5, 5) FALX_ELEMENT(s6, 6) FALX_ELEMENT(s7, 7)
  FALX_ELEMENT(s8, 8) FALX_ELEMENT(s9, 9) FALX_ELEMENT(sA, 10) FALX_ELEMENT(sB, 11)
  FALX_ELEMENT(sC, 12) FALX_ELEMENT(sD, 13) FALX_ELEMENT(sE, 14) FALX_ELEMENT(sF, 15)
  FALX_MEMBER(lo, strided<0, 1>(self(), half_of_the_indexes()))
  FALX_MEMBER(hi, strided<padded_size(N) / 2, 1>(self(), half_of_the_indexes()))
  FALX_MEMBER(even, strided<0, 2>(self(), half_of_the_indexes()))
  FALX_MEMBER(odd, strided<1, 2>(self(), half_of_the_indexes()))

#ifdef SYCL_SIMPLE_SWIZZLES
  // Each level appends every one of the letters A, B, C and D to the name so far. The levels are
  // separate macros because a macro cannot expand itself.
#define FALX_SWIZZLE(name, ...) FALX_MEMBER(name, swizzle<__VA_ARGS__>())
#define FALX_FROM_3(A, B, C, D, name, ...) FALX_SWIZZLE(name, __VA_ARGS__)                         \
  FALX_SWIZZLE(name##A, __VA_ARGS__, 0) FALX_SWIZZLE(name##B, __VA_ARGS__, 1)                      \
  FALX_SWIZZLE(name##C, __VA_ARGS__, 2) FALX_SWIZZLE(name##D, __VA_ARGS__, 3)
#define FALX_FROM_2(A, B, C, D, name, i, j) FALX_SWIZZLE(name, i, j)                               \
  FALX_FROM_3(A, B, C, D, name##A, i, j, 0) FALX_FROM_3(A, B, C, D, name##B, i, j, 1)              \
  FALX_FROM_3(A, B, C, D, name##C, i, j, 2) FALX_FROM_3(A, B, C, D, name##D, i, j, 3)
#define FALX_FROM_1(A, B, C, D, name, i)                                                           \
  FALX_FROM_2(A, B, C, D, name##A, i, 0) FALX_FROM_2(A, B, C, D, name##B, i, 1)                    \
  FALX_FROM_2(A, B, C, D, name##C, i, 2) FALX_FROM_2(A, B, C, D, name##D, i, 3)
#define FALX_SWIZZLES(A, B, C, D)                                                                  \
  FALX_FROM_1(A, B, C, D, A, 0) FALX_FROM_1(A, B, C, D, B, 1)                                      \
  FALX_FROM_1(A, B, C, D, C, 2) FALX_FROM_1(A, B, C, D, D, 3)
  FALX_SWIZZLES(x, y, z, w)
  FALX_SWIZZLES(r, g, b, a)
#undef FALX_SWIZZLES
#undef FALX_FROM_1
#undef FALX_FROM_2
#undef FALX_FROM_3
#undef FALX_SWIZZLE
#endif
#undef FALX_ELEMENT
#undef FALX_MEMBER

private:
    // clang-format on
    using half_of_the_indexes = std::make_integer_sequence<int, padded_size(N) / 2>;

  constexpr Derived &self() { return static_cast<Derived &>(*this); }
  constexpr const Derived &self() const { return static_cast<const Derived &>(*this); }

  template <int Index> static constexpr int checked() {
    static_assert(Index < N, "the vec has no such element");
    return Index;
  }

  template <int First, int Stride, class Self, int... Steps>
  static constexpr auto strided(Self &whole, std::integer_sequence<int, Steps...>) {
    return whole.template view<(First + Steps * Stride)...>();
  }
};

} // namespace bases

using bases::vec_interface;

} // namespace detail
} // namespace _V1
} // namespace sycl
