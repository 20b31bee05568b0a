// A Python module whose queue outlives the interpreter.

#include <pybind11/numpy.h>
#include <sycl/sycl.hpp>

static sycl::queue queue;

PYBIND11_MODULE(squares, module) {
  module.def("in_place", [](pybind11::array_t<double> array) {
    sycl::buffer<double> buffer(array.mutable_data(), array.size());
    queue.submit([&](sycl::handler &group) {
      sycl::accessor data(buffer, group);
      group.parallel_for(buffer.get_range(), [=](sycl::id<1> i) { data[i] *= data[i]; });
    });
  });
  module.def("say_ok_later", [] {
    queue.submit([](sycl::handler &group) { group.host_task([] { std::puts("ok"); }); });
  });
}
