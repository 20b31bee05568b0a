# falx, for projects that call find_package(IntelSYCL).

include("${CMAKE_CURRENT_LIST_DIR}/../../../../share/cmake/falx/falxConfig.cmake")
set(SYCL_COMPILER "${FALX_COMPILER}")
set(SYCL_FLAGS -fsycl)
set(SYCL_LANGUAGE_VERSION 202012)
get_target_property(SYCL_INCLUDE_DIR falx::falx INTERFACE_INCLUDE_DIRECTORIES)

if(NOT TARGET IntelSYCL::SYCL_CXX)
  add_library(IntelSYCL::SYCL_CXX INTERFACE IMPORTED)
  set_property(TARGET IntelSYCL::SYCL_CXX PROPERTY INTERFACE_LINK_LIBRARIES falx::falx)
endif()
