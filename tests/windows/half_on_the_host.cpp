// Host code converts every half exactly, and rounds to the nearest with ties to even.
#include <sycl/sycl.hpp>

#include <cmath>
#include <cstdio>

template <class T> unsigned nearest(T value) {
  const volatile T hidden = value;
  return sycl::bit_cast<unsigned short>(sycl::half(T(hidden)));
}

double value_of(unsigned bits) {
  return bits < 0x400 ? std::ldexp(bits, -24)
                      : std::ldexp(bits % 0x400 + 0x400, int(bits >> 10) - 25);
}

template <class T> bool rounds_around(unsigned bits) {
  const T value = value_of(bits), tie = (value + T(value_of(bits + 1))) / 2;
  return nearest(value) == bits && nearest(-value) == (bits | 0x8000) &&
         nearest(tie) == bits + bits % 2 && nearest(std::nextafter(tie, T(0))) == bits &&
         nearest(std::nextafter(tie, T(1e9))) == bits + 1;
}

int main() {
  for (unsigned short bits = 0; bits < 0x7c00; ++bits) {
    const sycl::half half = sycl::bit_cast<sycl::half>(bits);
    if (float(half) != value_of(bits) || double(-half) != -value_of(bits) ||
        !rounds_around<float>(bits) || !rounds_around<double>(bits) ||
        !rounds_around<long double>(bits))
      return std::printf("0x%04x is converted wrongly\n", bits), 1;
  }
  if (nearest(1e30) != 0x7c00 || nearest(1e-30) != 0 || nearest(NAN) <= 0x7c00)
    return std::puts("a value out of range is converted wrongly"), 1;
  std::puts("ok");
}
