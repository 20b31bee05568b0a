// Libraries of small vectors compute with x86 intrinsics. Kernels give what the host gives.
#include <sycl/sycl.hpp>

#include <immintrin.h>

using results = std::array<float, 72>;

results compute(int i) {
  const float odd = i % 4 == 0 ? NAN : i % 4 == 1 ? 3e9f : -0.5f;
  const __m128 x = _mm_setr_ps(i - 3.5f, odd, 2.5f, -i), y = _mm_setr_ps(1, i, odd, 7);
  const __m128i whole = _mm_cvttps_epi32(x);
  __m128 chosen = y;
  asm("# a comment");
  asm("maxps %[x], %[result]" : [result] "+x"(chosen) : [x] "x"(x));
  asm("" : "+x"(chosen));
  asm("" : "+g,x"(chosen));
  const __m128d pair = _mm_hadd_pd(_mm_setr_pd(i, 2), _mm_min_pd(_mm_set1_pd(i), _mm_set1_pd(5)));
  const __m128 all[] = {chosen,
                        _mm_max_ps(x, y),
                        _mm_min_ps(x, y),
                        _mm_max_ss(x, y),
                        _mm_floor_ps(x),
                        _mm_round_ps(x, _MM_FROUND_CUR_DIRECTION),
                        _mm_hadd_ps(x, y),
                        _mm_cvtepi32_ps(_mm_hadd_epi32(whole, _mm_set1_epi32(i))),
                        _mm_cvtepi32_ps(_mm_cvtpd_epi32(_mm_cvtps_pd(x))),
                        _mm_addsub_ps(x, y),
                        _mm_blendv_ps(x, y, x),
                        _mm_cvtepi32_ps(whole),
                        _mm_cvtepi32_ps(_mm_cvtps_epi32(x)),
                        _mm_cvtepi32_ps(_mm_slli_epi32(whole, i)),
                        _mm_cvtepi32_ps(_mm_srai_epi32(whole, i)),
                        _mm_cvtepi32_ps(_mm_srli_epi32(whole, i)),
                        _mm_setr_ps(pair[0], pair[1], _mm_movemask_ps(x), 0),
                        _mm_ceil_ps(_mm_rcp_ps(_mm_rsqrt_ps(_mm_set1_ps(2))))};
  return sycl::bit_cast<results>(all);
}

int main() {
  constexpr int count = 40;
  sycl::queue q;
  results *all = sycl::malloc_shared<results>(count, q);
  q.parallel_for(count, [=](sycl::id<1> i) { all[i] = compute(i); }).wait_and_throw();
  for (int i = 0; i < count; ++i) {
    const results wanted = compute(i);
    for (std::size_t k = 0; k < wanted.size(); ++k)
      if (all[i][k] != wanted[k] && !(std::isnan(all[i][k]) && std::isnan(wanted[k])))
        return std::printf("result %zu of item %d is %g, not %g\n", k, i, all[i][k], wanted[k]);
  }
  sycl::free(all, q);
  std::puts("ok");
}
