#include <sycl/sycl.hpp>

int own_memory;

// Sends the buffers' contents to a pointer, through an iterator, and to memory that goes with it.
extern "C" void compute(sycl::queue &q, sycl::buffer<int> *buffers, int *plain,
                        std::vector<int> &list) {
  buffers[0].set_final_data(plain);
  buffers[1].set_final_data(std::back_inserter(list));
  buffers[2].set_final_data(&own_memory);
  for (int i = 0; i < 3; ++i)
    q.submit([&](sycl::handler &h) {
      h.single_task([a = sycl::accessor{buffers[i], h}] { a[0] = 7; });
    });
}
