# find_package(falx) gives:
#
#   add_sycl_to_target(TARGET t [SOURCES a.cpp ...])
#       Compiles those sources of t, or all its C++ sources, with falx++, whatever the project's
#       compiler is, and links t with the runtime.
#   falx::falx     The runtime and its headers.
#   FALX_COMPILER  The path of falx++.
#   FALX_TARGETS   A cache variable: what to compile kernels for ahead of time, as for -fsycl-targets.

get_filename_component(_falx_prefix "${CMAKE_CURRENT_LIST_FILE}" REALPATH)
get_filename_component(_falx_prefix "${_falx_prefix}/../../../.." ABSOLUTE)
set(FALX_COMPILER "${_falx_prefix}/bin/falx++" CACHE INTERNAL "")
set(FALX_TARGETS "" CACHE STRING "What to compile kernels for ahead of time, as for -fsycl-targets")

if(NOT TARGET falx::falx)
  add_library(falx::falx SHARED IMPORTED)
  set_target_properties(falx::falx PROPERTIES
    IMPORTED_LOCATION "${_falx_prefix}/lib/libfalx.so"
    INTERFACE_INCLUDE_DIRECTORIES "${_falx_prefix}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_17)
endif()
unset(_falx_prefix)

# `sources` may be empty, and `options` are for falx++ alone.
function(_falx_compile_as_sycl target sources options)
  if(NOT TARGET "${target}")
    message(FATAL_ERROR "add_sycl_to_target needs TARGET and a target's name, not '${target}'")
  endif()
  if(FALX_TARGETS)
    string(REPLACE ";" "," targets "${FALX_TARGETS}")
    list(APPEND options "-fsycl-targets=${targets}")
  endif()

  # CMake has one C++ compiler for a whole project, so a launcher swaps it for the marked sources.
  get_property(launcher TARGET "${target}" PROPERTY CXX_COMPILER_LAUNCHER)
  if(NOT launcher MATCHES ";--falx-launch;")
    set_property(TARGET "${target}" PROPERTY CXX_COMPILER_LAUNCHER
      "${FALX_COMPILER}" --falx-launch "${CMAKE_CXX_COMPILER}" ${options} -- ${launcher})
    # These properties suit both signatures of target_link_libraries, which cannot be mixed.
    set_property(TARGET "${target}" APPEND PROPERTY LINK_LIBRARIES falx::falx)
    set_property(TARGET "${target}" APPEND PROPERTY INTERFACE_LINK_LIBRARIES falx::falx)
  endif()

  # Make does not notice a change of launcher, so the mark changes with the options.
  string(MD5 hash "${options}")
  if(sources)
    set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_DEFINITIONS "FALX_SYCL_SOURCE=${hash}")
  else()
    set_property(TARGET "${target}" APPEND PROPERTY COMPILE_DEFINITIONS "FALX_SYCL_SOURCE=${hash}")
  endif()
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # The other compiler's options for these mean nothing to clang.
    set_target_properties("${target}" PROPERTIES
      CXX_SCAN_FOR_MODULES OFF DISABLE_PRECOMPILE_HEADERS ON INTERPROCEDURAL_OPTIMIZATION OFF)
  endif()
endfunction()

function(add_sycl_to_target)
  cmake_parse_arguments(PARSE_ARGV 0 given "" TARGET SOURCES)
  _falx_compile_as_sycl("${given_TARGET}" "${given_SOURCES}" "")
endfunction()
