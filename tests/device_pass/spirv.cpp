// Code behind __SPIR__ calls SPIR-V's built-ins, and may declare them itself.
#include <sycl/sycl.hpp>

#ifdef __SPIR__
template <class T>
__SYCL_CONVERGENT__ extern SYCL_EXTERNAL __SYCL_EXPORT T
__spirv_GroupNonUniformShuffleUp(__spv::Scope::Flag, T, unsigned) noexcept;
SYCL_EXTERNAL int __spirv_ReadClockKHR(int);
#endif

int main() {
  sycl::queue q;
  int *right = sycl::malloc_shared<int>(8, q);
  q.parallel_for(sycl::nd_range<1>(8, 8), [right](
                                              sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(
                                              8)]] {
     const int i = item.get_local_id(0);
     right[i] = 0;
#ifdef __SPIR__
     constexpr auto all = __spv::Scope::Subgroup, group = __spv::Scope::Workgroup;
     const double earlier = __spirv_GroupNonUniformShuffleUp(all, i * 0.5, 2);
     const short later = __spirv_GroupNonUniformShuffleDown(all, short(-i), 1);
     const float third = __spirv_GroupNonUniformShuffle(all, i * 1.5f, 3);
     const int partner = __spirv_SubgroupShuffleXorINTEL(i, 1);
     right[i] = (i < 2 || earlier == i * 0.5 - 1) && (i == 7 || later == -i - 1) && third == 4.5f &&
                partner == (i ^ 1);
     __spirv_ControlBarrier(group, group, __spv::MemorySemanticsMask::SequentiallyConsistent);
     if (i == 0) right[0] = std::accumulate(right, right + 8, 0);
#ifdef UNKNOWN
     right[i] = __spirv_ReadClockKHR(1);
#endif
#endif
   }).wait();
  if (*right == 8) std::puts("ok");
  sycl::free(right, q);
}
