// What `sycl::reduction` returns. It travels in the kernel's closure.
#pragma once

#include <cstddef>

#include <sycl/detail/accessor_storage.hpp>
#include <sycl/detail/reduce_groups.hpp>
#include <sycl/detail/submission.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

// The local memory that one variable may take, unless a single value is larger.
inline constexpr std::size_t reduction_local_bytes = 4096;

template <class T, class Op, std::size_t Extent, int Dims, bool HasIdentity>
struct reduction_variable {
  using partial_type = partial<T, HasIdentity>;
  using reducer_type = reducer<T, Op, Dims, HasIdentity>;
  static constexpr std::size_t extent = Extent;
  static constexpr bool has_builtin = HasIdentity && is_builtin_collective<Op, T>;

  static_assert(alignof(partial_type) <= reduction_counter_bytes,
                "the type of a reduction variable may be aligned to at most 128 bytes");

  data_pointer target;
  combiner<T, Op, HasIdentity> how;
  bool discards_old_value;
  std::size_t scratch_offset = 0, local_offset = 0, local_slots = 0;

  // Finds room for each group's results, and for combining them where no built-in does.
  void reserve(submission &to, std::size_t &scratch_bytes, std::size_t groups,
               std::size_t group_size) {
    constexpr std::size_t size = sizeof(partial_type), align = alignof(partial_type);
    const std::size_t bytes = saturating_product(groups, Extent * size);
    scratch_offset = (scratch_bytes + align - 1) / align * align;
    if (__builtin_add_overflow(scratch_offset, bytes, &scratch_bytes) ||
        scratch_bytes > ~std::size_t(0) / 2 || groups > ~std::uint32_t(0))
      fail(errc::nd_range, "the nd-range has too many work-groups to hold a result for each");

    if constexpr (!has_builtin) {
      constexpr std::size_t most = size < reduction_local_bytes ? reduction_local_bytes / size : 1;
      local_slots = group_size < most ? group_size : most;
      local_offset = falx_group_local_memory(to.group(), local_slots, size, align);
    }
  }

  void store(std::size_t element, const partial_type &result) const {
    T &variable = static_cast<T *>(target.get())[element];
    if constexpr (!HasIdentity)
      if (!result.filled) return;
    variable = discards_old_value ? result.value : static_cast<T>(how.op(variable, result.value));
  }
};

} // namespace detail
} // namespace _V1
} // namespace sycl
