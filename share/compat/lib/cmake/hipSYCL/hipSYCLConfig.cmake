# AdaptiveCpp's former name.
include("${CMAKE_CURRENT_LIST_DIR}/../AdaptiveCpp/AdaptiveCppConfig.cmake")
