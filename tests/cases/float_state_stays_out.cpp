// Kernels and host tasks compute in the default floating-point environment on whichever thread runs
// them, and leave that thread's rounding mode, flushing, traps and flags as they were.
#include <sycl/sycl.hpp>

#include <cfenv>
#include <xmmintrin.h>

int main() {
  constexpr int most = 1 << 18;
  constexpr unsigned flush_to_zero = 0x8040;
  // The runtime's threads start while this is in force.
  std::fesetround(FE_UPWARD);
  _mm_setcsr(_mm_getcsr() | flush_to_zero);
  sycl::queue q;
  float *in = sycl::malloc_shared<float>(most, q), *out = sycl::malloc_shared<float>(3 * most, q);
  std::fill_n(in, most, 2.f);
  in[1] = 0x1p-30f, in[2] = 0x1p-110f;
  const auto bits = [](float value) { return sycl::bit_cast<unsigned>(value); };
  const auto run = [&](int n) {
    return q.parallel_for(n, [=](sycl::id<1> i) {
      out[3 * i] = in[0] + in[1];
      out[3 * i + 1] = in[1] * in[2];
      out[3 * i + 2] = 1 / in[i]; // lanes beyond the range divide by zero
    });
  };

  for (int n : {5, 101, most}) {
    run(n).wait();
    std::feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_DIVBYZERO | FE_INVALID);
    const unsigned before = _mm_getcsr();
    run(n).wait();
    const unsigned after = _mm_getcsr();
    fedisableexcept(FE_ALL_EXCEPT);
    // A driver's own arithmetic may be inexact.
    const unsigned ignored = q.get_backend() == sycl::backend::ext_falx_cpu ? 0 : FE_INEXACT;
    if ((before ^ after) & ~ignored || std::fegetround() != FE_UPWARD)
      return std::printf("MXCSR went from %x to %x\n", before, after), 1;
    for (int i = 0; i < n; ++i)
      if (bits(out[3 * i]) != bits(2) || bits(out[3 * i + 1]) != 1 << 9)
        return std::printf("item %d of %d: %x %x\n", i, n, bits(out[3 * i]), bits(out[3 * i + 1])),
               1;
  }

  int changed = 0;
  for (int round = 0; round < 8; ++round)
    q.submit([&](sycl::handler &h) {
       h.host_task(
           [&] { changed += std::fegetround() != FE_TONEAREST, std::fesetround(FE_DOWNWARD); });
     }).wait();
  std::puts(changed ? "a host task met another's rounding mode" : "ok");
}
