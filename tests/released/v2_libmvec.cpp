// The source of v2_libmvec.o, whose precompiled kernels import glibc's vector maths. That object
// stands for users' binaries, so it is never built again. It was made by:
//   falx++ -Os -fPIC -fsycl-targets=native_cpu -c v2_libmvec.cpp
#include <sycl/sycl.hpp>

#include <cmath>
#include <cstdio>

int main() {
  sycl::queue q{sycl::cpu_selector_v};
  double *x = sycl::malloc_shared<double>(100, q);
  q.parallel_for(100, [=](size_t i) {
     x[i] = sycl::cbrt(double(i * i * i)) + sycl::sin(float(i)) * sycl::atan2(float(i), 2.0f);
   }).wait();
  bool ok = true;
  for (int i = 0; i < 100; ++i) ok &= std::abs(x[i] - i - std::sin(i) * std::atan2(i, 2)) < 1e-5;
  std::printf("root %.1f\n%s\n", x[33] - std::sin(33) * std::atan2(33, 2), ok ? "ok" : "wrong");
}
