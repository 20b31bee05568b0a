// Plain OpenCL, without falx: each mode shows one fault of a driver that docs/opencl.md lists.
//
//   c++ opencl_faults.cpp -lOpenCL -o faults && ./faults MODE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace fs = std::filesystem;

struct Device {
  cl_device_id id;
  cl_context context;
  cl_command_queue queue;
  cl_kernel kernel;
  cl_mem result;

  explicit Device(
      const char *source = "kernel void k(global float *y, float x) { *y = tgamma(x); }") {
    cl_platform_id platform;
    clGetPlatformIDs(1, &platform, nullptr);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, nullptr);
    context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
    queue = clCreateCommandQueue(context, id, 0, nullptr);
    cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    clBuildProgram(program, 1, &id, "", nullptr, nullptr);
    kernel = clCreateKernel(program, "k", nullptr);
    result = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(float), nullptr, nullptr);
    clSetKernelArg(kernel, 0, sizeof result, &result);
  }

  float run(float x) const {
    const size_t items = 1;
    clSetKernelArg(kernel, 1, sizeof x, &x);
    clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr, nullptr);
    clEnqueueReadBuffer(queue, result, CL_TRUE, 0, sizeof x, &x, 0, nullptr, nullptr);
    return x;
  }
};

// Whether a child that runs `body` and exits does so cleanly, and in time.
template <class Body> bool survives(Body body) {
  if (fork() == 0) {
    alarm(20);
    body();
    std::exit(0);
  }
  int status;
  wait(&status);
  if (status != 0) std::printf("wait status 0x%x\n", status);
  return status == 0;
}

int main(int argc, char **argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  char cache[] = "cacheXXXXXX";
  setenv("POCL_CACHE_DIR", fs::absolute(mkdtemp(cache)).c_str(), 1);
  const auto compute = [] { Device().run(1); };

  if (mode == "tgamma") {
    std::printf("%g, where -0 is due\n", Device().run(-200.5f));
  } else if (mode == "twice") {
    const Device device(R"(kernel void k(volatile global float *y, float x) {
      if (x > 0) {
        printf("this line is due once\n");
        if (*y == 7) return;
      }
      barrier(CLK_GLOBAL_MEM_FENCE);
      *y = x;
    })");
    device.run(1);
  } else if (mode == "damaged-cache") {
    survives(compute);
    for (const fs::directory_entry &file : fs::recursive_directory_iterator(cache))
      if (file.is_regular_file()) fs::resize_file(file, file.file_size() / 2);
    survives(compute);
  } else if (mode == "full-disk") {
    survives([] {
      const Device device;
      const rlimit full{0, 0};
      setrlimit(RLIMIT_FSIZE, &full);
      if (device.run(5) != 24) std::abort();
    });
  } else if (mode == "fork") {
    const Device device;
    device.run(1);
    std::thread([device] {
      while (true) device.run(1);
    }).detach();
    // The child calls nothing but `exit`.
    for (int round = 0; round < 300 && survives([] {});) ++round;
  } else {
    std::puts("the modes are tgamma, twice, damaged-cache, full-disk and fork");
  }
  std::fflush(stdout);
  fs::remove_all(cache);
  std::_Exit(0);
}
