# The user's oneMath, for projects that call find_package(MKL) for its SYCL interface.

find_path(ONEMATH_INCLUDE_DIR oneapi/math.hpp HINTS ${ONEMATH_ROOT} ENV ONEMATH_ROOT
  PATH_SUFFIXES include)
find_library(ONEMATH_LIBRARY onemath HINTS "${ONEMATH_INCLUDE_DIR}/../lib")
if(NOT ONEMATH_INCLUDE_DIR OR NOT ONEMATH_LIBRARY)
  set(MKL_FOUND FALSE)
  set(MKL_NOT_FOUND_MESSAGE "With falx, oneMath stands in for oneMKL. Build \
https://github.com/uxlfoundation/oneMath with falx, as docs/libraries.md shows, and set ONEMATH_ROOT \
to where it is installed.")
  return()
endif()

get_filename_component(MKL_ROOT "${ONEMATH_INCLUDE_DIR}" DIRECTORY)
get_filename_component(MKL_INCLUDE "${CMAKE_CURRENT_LIST_DIR}/../../../../lib/falx/mkl" ABSOLUTE)
list(APPEND MKL_INCLUDE "${ONEMATH_INCLUDE_DIR}")
set(MKL_IMPORTED_TARGETS MKL::MKL MKL::MKL_DPCPP MKL::MKL_SYCL MKL::MKL_SYCL::BLAS
  MKL::MKL_SYCL::DFT MKL::MKL_SYCL::LAPACK MKL::MKL_SYCL::RNG MKL::MKL_SYCL::SPARSE)
foreach(name IN LISTS MKL_IMPORTED_TARGETS)
  if(NOT TARGET ${name})
    add_library(${name} INTERFACE IMPORTED)
    set_target_properties(${name} PROPERTIES
      INTERFACE_INCLUDE_DIRECTORIES "${MKL_INCLUDE}" INTERFACE_LINK_LIBRARIES "${ONEMATH_LIBRARY}")
  endif()
endforeach()
