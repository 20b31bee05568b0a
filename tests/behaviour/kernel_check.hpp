// Checks that are made inside kernels, so that one kernel can hold many.
#pragma once

#include "check.hpp"

#include <sycl/sycl.hpp>

#include <algorithm>

// Keeps the line of the first expectation that fails. It needs an `int &failed` in scope.
#define EXPECT(...) (failed = (__VA_ARGS__) || failed != 0 ? failed : __LINE__)

namespace check {

inline sycl::queue &queue() {
  static sycl::queue shared{sycl::property::queue::in_order()};
  return shared;
}

// An array that both the host and kernels can use. Kernels capture `data()`.
template <class T> class shared_array {
public:
  explicit shared_array(std::size_t size, const T &value = T())
      : data_(sycl::malloc_shared<T>(size, queue())), size_(size) {
    std::fill_n(data_, size, value);
  }
  shared_array(const shared_array &) = delete;
  ~shared_array() { sycl::free(data_, queue()); }

  T *data() const { return data_; }
  T *begin() const { return data_; }
  T *end() const { return data_ + size_; }
  T &operator[](std::size_t index) const { return data_[index]; }

private:
  T *data_;
  std::size_t size_;
};

inline constexpr int never_ran = -1;

inline void report(const shared_array<int> &lines, const char *file) {
  const int *bad = std::find_if(lines.begin(), lines.end(), [](int line) { return line != 0; });
  if (bad == lines.end()) return;
  fail(file, *bad,
       "work-item " + std::to_string(bad - lines.begin()) +
           (*bad == never_ran ? " never ran" : " saw this expectation fail"));
}

// Runs `body(failed, one)` on the host and in a kernel. `one` is a 1 that the compiler cannot see,
// so what is computed from it is computed by the device, in every lane.
template <class Body> void on_host_and_device(Body body, const char *file = __builtin_FILE()) {
  constexpr std::size_t work_items = 19;
  shared_array<int> ones(work_items, 1), lines(work_items, never_ran);

  int failed_on_host = 0;
  body(failed_on_host, ones[0]);
  if (failed_on_host != 0) fail(file, failed_on_host, "the host saw this expectation fail");

  const int *one = ones.data();
  int *line = lines.data();
  queue()
      .parallel_for(work_items,
                    [=](sycl::id<1> i) {
                      int failed = 0;
                      body(failed, one[i]);
                      line[i] = failed;
                    })
      .wait_and_throw();
  report(lines, file);
}

// Runs `body(failed, item)` for each work-item of `space`.
template <int Dimensions, class Body>
void in_groups(sycl::nd_range<Dimensions> space, Body body, const char *file = __builtin_FILE()) {
  shared_array<int> lines(space.get_global_range().size(), never_ran);
  int *line = lines.data();
  queue()
      .parallel_for(space,
                    [=](sycl::nd_item<Dimensions> item) {
                      int failed = 0;
                      body(failed, item);
                      line[item.get_global_linear_id()] = failed;
                    })
      .wait_and_throw();
  report(lines, file);
}

// Whether a `vec`, a swizzle or an `marray` has exactly these elements.
template <class Vector, class... Values> bool holds(const Vector &vector, Values... values) {
  static_assert(Vector::size() == sizeof...(Values));
  int place = 0;
  return ((vector[place++] == static_cast<typename Vector::value_type>(values)) && ...);
}

} // namespace check

#define SAME_TYPE(expression, ...) static_assert(std::is_same_v<decltype(expression), __VA_ARGS__>)
