// sycl_ext_oneapi_sub_group_mask: one bit for each work-item of a sub-group.
#pragma once

#include <sycl/detail/element_traits.hpp>
#include <sycl/group_functions.hpp>

#define SYCL_EXT_ONEAPI_SUB_GROUP_MASK 2

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi {

struct sub_group_mask {
  static constexpr std::size_t max_bits = 64;

  struct reference {
    reference(const reference &) = default;
    reference &operator=(bool value) { return mask_.set(at_, value), *this; }
    reference &operator=(const reference &other) { return *this = bool(other); }
    bool operator~() const { return !bool(*this); }
    operator bool() const { return mask_.test(at_); }
    reference &flip() { return *this = ~*this; }

  private:
    friend sub_group_mask;
    reference(sub_group_mask &mask, id<1> at) : mask_(mask), at_(at) {}
    sub_group_mask &mask_;
    id<1> at_;
  };

  sub_group_mask() = default;
  sub_group_mask(unsigned long long bits) : bits_(bits & full()) {}
  template <class T, std::size_t N> sub_group_mask(const marray<T, N> &bits) { insert_bits(bits); }

  bool operator[](id<1> at) const { return test(at); }
  reference operator[](id<1> at) { return {*this, at}; }
  bool test(id<1> at) const { return bits_ & bit(at); }
  bool all() const { return bits_ == full(); }
  bool any() const { return bits_ != 0; }
  bool none() const { return bits_ == 0; }
  std::uint32_t count() const { return std::uint32_t(__builtin_popcountll(bits_)); }
  std::uint32_t size() const { return size_; }
  id<1> find_low() const { return any() ? std::size_t(__builtin_ctzll(bits_)) : size_; }
  id<1> find_high() const { return any() ? std::size_t(63 - __builtin_clzll(bits_)) : size_; }

  template <class T> void insert_bits(const T &bits, id<1> position = 0) {
    using word = sycl::detail::bits_t<sycl::detail::element_t<T>>;
    for (int i = 0; i < sycl::detail::elements<T>::count; ++i) {
      const std::size_t at = position[0] + i * 8 * sizeof(word);
      bits_ &= ~up(word(-1), at);
      bits_ |= up(word(sycl::detail::element_at(bits, i)), at) & full();
    }
  }
  template <class T> void extract_bits(T &out, id<1> position = 0) const {
    using element = sycl::detail::element_t<T>;
    if constexpr (sycl::detail::is_vector<T>)
      for (std::size_t i = 0; i < out.size(); ++i)
        extract_bits(out[i], position[0] + i * 8 * sizeof(element));
    else
      out = element((*this >> position[0]).bits_);
  }

  void set() { bits_ = full(); }
  void set(id<1> at, bool value = true) { bits_ = value ? bits_ | bit(at) : bits_ & ~bit(at); }
  void reset() { bits_ = 0; }
  void reset(id<1> at) { set(at, false); }
  void reset_low() { bits_ &= bits_ - 1; }
  void reset_high() { reset(find_high()); }
  void flip() { bits_ ^= full(); }
  void flip(id<1> at) { bits_ ^= bit(at); }

  bool operator==(const sub_group_mask &rhs) const { return bits_ == rhs.bits_; }
  bool operator!=(const sub_group_mask &rhs) const { return bits_ != rhs.bits_; }

  sub_group_mask operator~() const { return with(~bits_); }
  sub_group_mask operator<<(std::size_t n) const { return with(up(bits_, n)); }
  sub_group_mask operator>>(std::size_t n) const { return with(n < max_bits ? bits_ >> n : 0); }
  sub_group_mask &operator<<=(std::size_t n) { return *this = *this << n; }
  sub_group_mask &operator>>=(std::size_t n) { return *this = *this >> n; }
#define FALX_BITWISE(op)                                                                           \
  friend sub_group_mask operator op(const sub_group_mask &lhs, const sub_group_mask &rhs) {        \
    return lhs.with(lhs.bits_ op rhs.bits_);                                                       \
  }                                                                                                \
  sub_group_mask &operator op## = (const sub_group_mask &rhs) { return *this = *this op rhs; }
  FALX_BITWISE(&)
  FALX_BITWISE(|)
  FALX_BITWISE(^)
#undef FALX_BITWISE

private:
  static std::uint64_t up(std::uint64_t bits, std::size_t n) {
    return n < max_bits ? bits << n : 0;
  }
  static std::uint32_t size_here() {
    if (sycl::detail::builtin::__falx_is_device())
      return sycl::detail::builtin::__falx_sub_group_max_size();
    return max_bits;
  }
  std::uint64_t full() const { return up(1, size_) - 1; }
  std::uint64_t bit(id<1> at) const { return up(1, at[0]) & full(); }
  sub_group_mask with(std::uint64_t bits) const {
    sub_group_mask other = *this;
    other.bits_ = bits & full();
    return other;
  }

  std::uint32_t size_ = size_here();
  // Those from `size_` up are zero.
  std::uint64_t bits_ = 0;
};

template <class Group>
sycl::detail::if_sub_group<Group, sub_group_mask> group_ballot(Group, bool predicate = true) {
  // Libraries also call it in divergent control flow, and expect the votes of those that are there.
  return sycl::detail::builtin::__falx_ballot(0, predicate);
}

} // namespace ext::oneapi
} // namespace _V1
} // namespace sycl
