# A user's project. It finds an installed Ferry, or fetches the one at FERRY_URL.
cmake_minimum_required(VERSION 3.22)
project(Consumer LANGUAGES CXX)

if(FERRY_URL)
  include(FetchContent)
  FetchContent_Declare(Ferry GIT_REPOSITORY ${FERRY_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Ferry)
else()
  find_package(Ferry 0.1 REQUIRED)
endif()

foreach(source IN LISTS EXAMPLE)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE Ferry::ferry)
endforeach()
