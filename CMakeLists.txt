cmake_minimum_required(VERSION 3.22)
project(Ferry VERSION 0.1.0 LANGUAGES C CXX)

option(FERRY_TESTS "Build the tests" OFF)
option(FERRY_WERROR "Treat warnings as errors" OFF)
set(FERRY_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

include(cmake/Toolchain.cmake)
include(cmake/Component.cmake)

add_subdirectory(runtime)
add_subdirectory(host)

if(FERRY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
