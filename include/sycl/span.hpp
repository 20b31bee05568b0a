// A view of consecutive objects, with the interface of C++20's `std::span`.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

namespace sycl {
inline namespace _V1 {

inline constexpr std::size_t dynamic_extent = static_cast<std::size_t>(-1);

template <class ElementType, std::size_t Extent = dynamic_extent> class span;

namespace detail {

// The length of a container, where its type tells.
template <class Container> inline constexpr std::size_t extent_of = dynamic_extent;
template <class T, std::size_t N> inline constexpr std::size_t extent_of<T[N]> = N;
template <class T, std::size_t N> inline constexpr std::size_t extent_of<std::array<T, N>> = N;
template <class T, std::size_t N> inline constexpr std::size_t extent_of<span<T, N>> = N;

template <class Container>
inline constexpr std::size_t static_extent =
    extent_of<std::remove_cv_t<std::remove_reference_t<Container>>>;

template <class Container, class = decltype(std::size(std::declval<Container &>()))>
using contained_t = std::remove_pointer_t<decltype(std::data(std::declval<Container &>()))>;

} // namespace detail

template <class ElementType, std::size_t Extent> class span {
  template <class Container>
  static constexpr bool keeps_extent =
      Extent == dynamic_extent || Extent == detail::static_extent<Container>;

  template <class Container, bool Wanted>
  using if_views = std::enable_if_t<
      Wanted && std::is_convertible_v<detail::contained_t<Container> (*)[], ElementType (*)[]>,
      int>;

public:
  using element_type = ElementType;
  using value_type = std::remove_cv_t<ElementType>;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using pointer = ElementType *;
  using const_pointer = const ElementType *;
  using reference = ElementType &;
  using const_reference = const ElementType &;
  using iterator = pointer;
  using reverse_iterator = std::reverse_iterator<iterator>;
  static constexpr size_type extent = Extent;

  template <size_type N = Extent, std::enable_if_t<N == 0 || N == dynamic_extent, int> = 0>
  constexpr span() noexcept {}
  constexpr span(pointer first, size_type count) noexcept : data_(first), size_(count) {}
  // A template, so that a literal 0 is a count and not a null pointer.
  template <class End, std::enable_if_t<std::is_convertible_v<End, const_pointer>, int> = 0>
  constexpr span(pointer first, End last) noexcept
      : span(first, static_cast<size_type>(last - first)) {}

  template <class Container, if_views<Container, keeps_extent<Container>> = 0>
  constexpr span(Container &&source) noexcept : span(std::data(source), std::size(source)) {}
  template <class Container,
            if_views<Container, Extent != dynamic_extent &&
                                    detail::static_extent<Container> == dynamic_extent> = 0,
            class = void>
  constexpr explicit span(Container &&source) noexcept
      : span(std::data(source), std::size(source)) {}

  constexpr size_type size() const noexcept { return Extent == dynamic_extent ? size_ : Extent; }
  constexpr size_type size_bytes() const noexcept { return size() * sizeof(ElementType); }
  [[nodiscard]] constexpr bool empty() const noexcept { return size() == 0; }

  constexpr reference operator[](size_type index) const { return data_[index]; }
  constexpr reference front() const { return data_[0]; }
  constexpr reference back() const { return data_[size() - 1]; }
  constexpr pointer data() const noexcept { return data_; }

  constexpr iterator begin() const noexcept { return data_; }
  constexpr iterator end() const noexcept { return data_ + size(); }
  constexpr reverse_iterator rbegin() const noexcept { return reverse_iterator(end()); }
  constexpr reverse_iterator rend() const noexcept { return reverse_iterator(begin()); }

  constexpr span<ElementType> first(size_type count) const { return {data_, count}; }
  constexpr span<ElementType> last(size_type count) const { return {end() - count, count}; }
  constexpr span<ElementType> subspan(size_type offset, size_type count = dynamic_extent) const {
    return {data_ + offset, count == dynamic_extent ? size() - offset : count};
  }

  template <size_type Count> constexpr span<ElementType, Count> first() const {
    return subspan<0, Count>();
  }
  template <size_type Count> constexpr span<ElementType, Count> last() const {
    static_assert(Count <= Extent, "the span is shorter than that");
    return {end() - Count, Count};
  }
  template <size_type Offset, size_type Count = dynamic_extent> constexpr auto subspan() const {
    static_assert(Offset <= Extent && (Count == dynamic_extent || Count <= Extent - Offset),
                  "the span is shorter than that");
    constexpr size_type rest = Extent == dynamic_extent ? dynamic_extent : Extent - Offset;
    return span<ElementType, Count == dynamic_extent ? rest : Count>(subspan(Offset, Count));
  }

private:
  pointer data_ = nullptr;
  size_type size_ = 0;
};

template <class T, class EndOrCount> span(T *, EndOrCount) -> span<T>;
template <class Container>
span(Container &&) -> span<detail::contained_t<Container>, detail::static_extent<Container>>;

template <class T, std::size_t Extent>
span<const std::byte, Extent == dynamic_extent ? Extent : Extent * sizeof(T)>
as_bytes(span<T, Extent> source) noexcept {
  return {reinterpret_cast<const std::byte *>(source.data()), source.size_bytes()};
}

template <class T, std::size_t Extent, std::enable_if_t<!std::is_const_v<T>, int> = 0>
span<std::byte, Extent == dynamic_extent ? Extent : Extent * sizeof(T)>
as_writable_bytes(span<T, Extent> source) noexcept {
  return {reinterpret_cast<std::byte *>(source.data()), source.size_bytes()};
}

} // namespace _V1
} // namespace sycl
