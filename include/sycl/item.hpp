// A work-item of a kernel over a range.
#pragma once

#include <sycl/id.hpp>

namespace sycl {
inline namespace _V1 {

template <int Dimensions = 1, bool WithOffset = true>
class item : public detail::bases::converts_to_size<item<Dimensions, WithOffset>, Dimensions> {
public:
  static constexpr int dimensions = Dimensions;

  item() = delete;
  template <bool Other, std::enable_if_t<WithOffset && !Other, int> = 0>
  constexpr item(const item<Dimensions, Other> &other) noexcept
      : id_(other.get_id()), range_(other.get_range()) {}

  constexpr id<Dimensions> get_id() const noexcept { return id_; }
  constexpr std::size_t get_id(int dimension) const noexcept { return id_[dimension]; }
  constexpr std::size_t operator[](int dimension) const noexcept { return id_[dimension]; }
  constexpr range<Dimensions> get_range() const noexcept { return range_; }
  constexpr std::size_t get_range(int dimension) const noexcept { return range_[dimension]; }
  FALX_DEPRECATED("add the offset in the kernel")
  constexpr id<Dimensions> get_offset() const noexcept { return offset_; }
  FALX_DEPRECATED("add the offset in the kernel")
  constexpr std::size_t get_offset(int dimension) const noexcept { return offset_[dimension]; }
  constexpr std::size_t get_linear_id() const noexcept {
    return detail::linearize(id_, range_) - detail::linearize(offset_, range_);
  }

  friend constexpr bool operator==(const item &lhs, const item &rhs) noexcept {
    return lhs.id_ == rhs.id_ && lhs.range_ == rhs.range_ && lhs.offset_ == rhs.offset_;
  }
  friend constexpr bool operator!=(const item &lhs, const item &rhs) noexcept {
    return !(lhs == rhs);
  }

private:
  friend detail::work_item_access;
  template <int> friend class h_item;

  constexpr item(const id<Dimensions> &point, const range<Dimensions> &extent,
                 const id<Dimensions> &offset) noexcept
      : id_(point), range_(extent), offset_(offset) {}

  id<Dimensions> id_;
  range<Dimensions> range_;
  id<Dimensions> offset_;
};

} // namespace _V1
} // namespace sycl
