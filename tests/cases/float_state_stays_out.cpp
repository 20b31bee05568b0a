// Kernels and host tasks compute in the default floating-point environment on whichever thread runs
// them, and leave that thread's rounding mode, flushing, traps and flags as they were.
#include <sycl/sycl.hpp>

#include <cfenv>

// The register that has the rounding mode and the flags, and its bits that flush to zero.
#ifdef __aarch64__
constexpr unsigned long flush_to_zero = 1ul << 56;
static unsigned long get_state() {
  return __builtin_arm_rsr64("fpcr") << 32 | __builtin_arm_rsr64("fpsr");
}
static void set_state(unsigned long state) { __builtin_arm_wsr64("fpcr", state >> 32); }
#else
constexpr unsigned long flush_to_zero = 0x8040;
static unsigned long get_state() { return __builtin_ia32_stmxcsr(); }
static void set_state(unsigned long state) { __builtin_ia32_ldmxcsr(state); }
#endif

int main() {
  constexpr int most = 1 << 18;
  // The runtime's threads start while this is in force.
  std::fesetround(FE_UPWARD);
  set_state(get_state() | flush_to_zero);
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
    const unsigned long before = get_state();
    run(n).wait();
    const unsigned long after = get_state();
    fedisableexcept(FE_ALL_EXCEPT);
    // A driver's own arithmetic may be inexact.
    const unsigned long ignored = q.get_backend() == sycl::backend::ext_falx_cpu ? 0 : FE_INEXACT;
    if ((before ^ after) & ~ignored || std::fegetround() != FE_UPWARD)
      return std::printf("the state went from %lx to %lx\n", before, after), 1;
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
