# falx, for projects that call find_package(AdaptiveCpp).

include("${CMAKE_CURRENT_LIST_DIR}/../../../../share/cmake/falx/falxConfig.cmake")
get_filename_component(ACPP_COMPILER "${CMAKE_CURRENT_LIST_DIR}/../../../bin/acpp" ABSOLUTE)
set(ACPP_TARGETS "$ENV{ACPP_TARGETS}" CACHE STRING "As for --acpp-targets")

if(NOT TARGET AdaptiveCpp::acpp-rt)
  add_library(AdaptiveCpp::acpp-rt INTERFACE IMPORTED)
  set_property(TARGET AdaptiveCpp::acpp-rt PROPERTY INTERFACE_LINK_LIBRARIES falx::falx)
endif()

# As in AdaptiveCpp, the whole target is SYCL, whatever SOURCES says.
function(add_sycl_to_target)
  cmake_parse_arguments(PARSE_ARGV 0 given "" TARGET SOURCES)
  string(REPLACE ";" " " targets "${ACPP_TARGETS}")
  _falx_compile_as_sycl("${given_TARGET}" "" "--acpp-targets=${targets}")
endfunction()
