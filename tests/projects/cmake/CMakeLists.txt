# With PACKAGE, one source of a library is SYCL and the project's compiler builds the rest. Without
# it, the project's compiler must know SYCL.
cmake_minimum_required(VERSION 3.16)
project(mixed CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_library(kernels STATIC kernel.cpp compiler.cpp)
add_executable(main main.cpp)
target_link_libraries(main kernels)

if(PACKAGE)
  find_package(${PACKAGE} REQUIRED)
  add_sycl_to_target(TARGET kernels SOURCES kernel.cpp)
else()
  target_compile_options(kernels PRIVATE -fsycl)
endif()
