// libc++ keeps `std::sort` for the arithmetic types in its shared library, so no unit defines it.
#pragma once

namespace std {
inline namespace __1 {

template <class, class> struct __less {};

// Heapsort, which needs no stack.
template <class Compare, class Iterator> void __sort(Iterator first, Iterator last, Compare) {
  for (auto size = last - first, built = size / 2; size > 1;) {
    auto value = built > 0 ? first[--built] : first[--size];
    auto hole = built;
    if (size < last - first) first[size] = first[0];
    for (auto child = 2 * hole + 1; child < size; child = 2 * hole + 1) {
      child += child + 1 < size && first[child] < first[child + 1];
      if (!(value < first[child])) break;
      first[hole] = first[child];
      hole = child;
    }
    first[hole] = value;
  }
}

#define SORT(T) template void __sort<__less<T, T> &, T *>(T *, T *, __less<T, T> &);
#define SORT_BOTH(T) SORT(signed T) SORT(unsigned T)
SORT_BOTH(char)
SORT_BOTH(short)
SORT_BOTH(int)
SORT_BOTH(long)
SORT_BOTH(long long)
SORT(char)
SORT(wchar_t)
SORT(float)
SORT(double)

} // namespace __1
} // namespace std
