// Plain OpenCL, without falx: a library whose constructor runs a kernel and waits for it. A driver
// whose own threads take the loader's lock never returns from `dlopen`.
//
//   c++ -shared -fPIC -DLIBRARY opencl_in_constructor.cpp -lOpenCL -o library.so
//   c++ opencl_in_constructor.cpp -o main && ./main
#include <cstdio>

#ifdef LIBRARY
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

[[gnu::constructor]] static void run_a_kernel() {
  const char *source = "kernel void nothing() {}";
  const size_t items = 1024;
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  clBuildProgram(program, 1, &device, "", nullptr, nullptr);
  cl_kernel kernel = clCreateKernel(program, "nothing", nullptr);
  cl_event event;
  clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr, &event);
  clFlush(queue);
  std::fputs("waiting\n", stderr);
  std::fprintf(stderr, "status %d\n", clWaitForEvents(1, &event));
}
#else
#include <dlfcn.h>

int main() { std::puts(dlopen("./library.so", RTLD_NOW) ? "ok" : dlerror()); }
#endif
