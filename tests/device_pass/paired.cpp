// Kernels come from the device's parse, and each launch finds its own.
#include <sycl/sycl.hpp>

#include <library.hpp>

static bool is_ok = true;
#define EXPECT(value, wanted)                                                                      \
  if (int got = (value); got != (wanted))                                                          \
  is_ok = false, std::printf("line %d gave %d\n", __LINE__, got)
#define TWO_KERNELS(q) on_device(q, [] { return 10 + side; }) - on_device(q, [] { return 3; })

constexpr sycl::specialization_id<int> factor{2};
static sycl::ext::oneapi::experimental::device_global<int> only_in_kernels{40};
static const CONSTANT char text[] = "a";

// Lambdas of an inline function are numbered in another way than those of a static one.
#define SHIFTED(linkage, name)                                                                     \
  linkage void name(sycl::queue &q) {                                                              \
    ONLY_HOST(EXPECT([] { return 5; }(), 5));                                                      \
    EXPECT(TWO_KERNELS(q), 8);                                                                     \
  }
#ifdef __SYCL_DEVICE_ONLY__
#define ONLY_HOST(code)
#else
#define ONLY_HOST(code) code
#endif
SHIFTED(inline, shifted_inline)
SHIFTED(static, shifted_static)

template <class T> struct Holder {
  T value;
  int read(sycl::queue &q) const {
    return on_device(q, [copy = value] { return copy() + side; });
  }
};

// The same bytes under other names.
struct Storage {
#ifdef __SYCL_DEVICE_ONLY__
  int native;
#else
  unsigned emulated;
#endif
};

int main() {
  sycl::queue q;
#ifndef __SYCL_DEVICE_ONLY__
  EXPECT([] { return 100; }(), 100);
#endif
  EXPECT(side, 0);
  EXPECT(on_device(q, [] { return 1 + side; }), 2);
  EXPECT(on_device(q, [] { return 2 + side; }), 3);
#ifdef __SYCL_DEVICE_ONLY__
  on_device(q, [] { return 200; });
#endif
  shifted_inline(q);
  shifted_static(q);
  auto seven = [] { return 7; };
  auto eight = [] { return 8; };
  EXPECT(Holder<decltype(eight)>{eight}.read(q), 9);
  EXPECT(Holder<decltype(seven)>{seven}.read(q), 8);
  EXPECT(on_device(q, [] { return sycl::ext::falx::is_device() + *text; }), 'b');
  EXPECT(on_device(q, [s = Storage{6}] { return sycl::bit_cast<int>(s); }), 6);
  EXPECT(on_device(q,
                   [] {
#ifdef __SYCL_DEVICE_ONLY__
                     return only_in_kernels + 2;
#else
                     return 0;
#endif
                   }),
         42);

  int *p = sycl::malloc_shared<int>(1, q);
#ifdef __SYCL_DEVICE_ONLY__
  q.single_task<class Twice>([=] { *p = 11; });
#else
  q.single_task<class Twice>([p] { *p = 0; }).wait();
#endif
  EXPECT(*p, 11);
  q.submit([&](sycl::handler &h) {
     h.set_specialization_constant<factor>(21);
     h.single_task(
         [=](sycl::kernel_handler k) { *p = k.get_specialization_constant<factor>() + side; });
   }).wait();
  EXPECT(*p, 22);
  sycl::free(p, q);
  if (is_ok) std::puts("ok");
}
