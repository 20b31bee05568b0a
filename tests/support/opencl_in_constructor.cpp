// Plain OpenCL, without falx: a library whose constructor, which holds the loader's lock, waits for
// a kernel and then for a thread that builds one. PoCL 7.1 hangs at the first, and Intel's CPU
// runtime 2025.3 at the second.
//
//   c++ -shared -fPIC -DLIBRARY opencl_in_constructor.cpp -lOpenCL -o library.so
//   c++ opencl_in_constructor.cpp -o main && ./main
#include <cstdio>

#ifdef LIBRARY
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <thread>

[[gnu::constructor]] static void run_a_kernel() {
  const char *source = "kernel void nothing() {}";
  const size_t items = 1024;
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  const auto build = [&] {
    cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    clBuildProgram(program, 1, &device, "", nullptr, nullptr);
    return clCreateKernel(program, "nothing", nullptr);
  };
  cl_event event;
  clEnqueueNDRangeKernel(queue, build(), 1, nullptr, &items, nullptr, 0, nullptr, &event);
  clFlush(queue);
  std::fputs("waiting for a kernel\n", stderr);
  clWaitForEvents(1, &event);
  std::fputs("waiting for a build\n", stderr);
  std::thread(build).join();
}
#else
#include <dlfcn.h>

int main() { std::puts(dlopen("./library.so", RTLD_NOW) ? "ok" : dlerror()); }
#endif
