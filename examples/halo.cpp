// Heat spreads over a plate whose rows are shared out among MPI ranks.
//
//   falx++ -O2 halo.cpp $(mpicxx --showme:compile) $(mpicxx --showme:link) -o halo
//   mpirun -n 4 ./halo [SIZE [STEPS]]
//
// In each step a host task swaps the edge rows with the neighbours while a kernel updates the rows
// that need nothing from them. The checksum is the same for any number of ranks.

#define OMPI_SKIP_MPICXX
#include <mpi.h>
#include <sycl/sycl.hpp>

#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

namespace {

// A rank's rows are 1 to `rows`. Rows 0 and `rows + 1` are its halo: copies of its neighbours'
// edges.
struct slab {
  std::size_t width, rows, first_row;
  int above, below;
};

slab share_of(std::size_t size, int rank, int ranks) {
  const std::size_t first = size * rank / ranks, end = size * (rank + 1) / ranks;
  return {size, end - first, first, rank > 0 ? rank - 1 : MPI_PROC_NULL,
          rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL};
}

// Updates `count` rows, `stride` apart, from the row `first`. All around the plate it is cold.
sycl::event diffuse(sycl::queue &queue, std::size_t width, const float *from, float *to,
                    std::size_t first, std::size_t count, std::size_t stride,
                    const std::vector<sycl::event> &after) {
  return queue.parallel_for(sycl::range<2>(count, width), after, [=](sycl::id<2> at) {
    const std::size_t column = at[1], cell = (first + at[0] * stride) * width + column;
    const float left = column > 0 ? from[cell - 1] : 0;
    const float right = column + 1 < width ? from[cell + 1] : 0;
    to[cell] = 0.2f * (from[cell] + left + right + from[cell - width] + from[cell + width]);
  });
}

// Fills the halo of `grid`. The rows pass through four rows of host memory, so any MPI will do.
std::vector<sycl::event> exchange(sycl::queue &queue, slab own, float *grid, float *staging,
                                  const std::vector<sycl::event> &after) {
  const std::size_t width = own.width;
  float *top = staging, *bottom = top + width, *over = bottom + width, *under = over + width;
  const std::vector<sycl::event> packed{queue.copy(grid + width, top, width, after),
                                        queue.copy(grid + own.rows * width, bottom, width, after)};
  const sycl::event swapped = queue.submit([&](sycl::handler &group) {
    group.depends_on(packed);
    group.host_task([=] {
      const int count = static_cast<int>(width);
      MPI_Sendrecv(top, count, MPI_FLOAT, own.above, 0, under, count, MPI_FLOAT, own.below, 0,
                   MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Sendrecv(bottom, count, MPI_FLOAT, own.below, 1, over, count, MPI_FLOAT, own.above, 1,
                   MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    });
  });
  return {queue.copy(over, grid, width, swapped),
          queue.copy(under, grid + (own.rows + 1) * width, width, swapped)};
}

// Returns the rank's rows after the last step.
std::vector<float> simulate(sycl::queue &queue, slab own, long steps) {
  const std::size_t width = own.width, rows = own.rows;
  float *now = sycl::malloc_device<float>((rows + 2) * width, queue);
  float *next = sycl::malloc_device<float>((rows + 2) * width, queue);
  float *staging = sycl::malloc_host<float>(4 * width, queue);
  if (!now || !next || !staging) throw std::bad_alloc();

  const auto heat_stripes = [=](sycl::id<2> at) {
    now[(at[0] + 1) * width + at[1]] = (own.first_row + at[0] + 2 * at[1]) / 37 % 2 * 100.0f;
  };
  std::vector<sycl::event> done{queue.fill(staging, 0.0f, 4 * width),
                                queue.parallel_for(sycl::range<2>(rows, width), heat_stripes)};
  for (long step = 0; step < steps; ++step) {
    const std::vector<sycl::event> halo = exchange(queue, own, now, staging, done);
    done = {diffuse(queue, width, now, next, 2, rows - 2, 1, done),
            diffuse(queue, width, now, next, 1, 2, rows - 1, halo)};
    std::swap(now, next);
  }

  std::vector<float> result(rows * width);
  queue.copy(now + width, result.data(), result.size(), done);
  queue.wait_and_throw();
  for (float *memory : {now, next, staging}) sycl::free(memory, queue);
  return result;
}

// Depends on every bit and on where it is, and not on the order of the sum.
std::uint64_t checksum(const std::vector<float> &cells, std::uint64_t index) {
  std::uint64_t sum = 0;
  for (float cell : cells) sum += sycl::bit_cast<std::uint32_t>(cell) * (2 * index++ + 1);
  return sum;
}

} // namespace

int main(int argc, char **argv) {
  // Host tasks call MPI from the runtime's threads, but events keep them one at a time.
  int threading = 0, rank = 0, ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long size = argc > 1 ? std::atol(argv[1]) : 1024;
  const long steps = argc > 2 ? std::atol(argv[2]) : 200;
  if (threading < MPI_THREAD_SERIALIZED || size < 2 * ranks || steps < 0) {
    if (rank == 0)
      std::fputs("usage: halo [SIZE [STEPS]], with two rows or more for each rank, and an MPI "
                 "that has MPI_THREAD_SERIALIZED\n",
                 stderr);
    MPI_Finalize();
    return 1;
  }

  // Ranks that are next to each other take turns at the devices of the best platform.
  const std::vector<sycl::device> devices = sycl::device().get_platform().get_devices();
  sycl::queue queue(devices[rank % devices.size()]);
  const slab own = share_of(size, rank, ranks);
  const std::uint64_t part = checksum(simulate(queue, own, steps), own.first_row * own.width);
  std::uint64_t whole = 0;
  MPI_Reduce(&part, &whole, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);

  std::printf("rank %d: %zu rows on %u compute units of %s\n", rank, own.rows,
              queue.get_device().get_info<sycl::info::device::max_compute_units>(),
              queue.get_device().get_info<sycl::info::device::name>().c_str());
  if (rank == 0) std::printf("checksum %016llx\n", static_cast<unsigned long long>(whole));
  MPI_Finalize();
}
