# XRT is not instrumented, so ThreadSanitizer would report its synchronisation as races.
if(FERRY_SANITIZE MATCHES thread)
  return()
endif()

# The two back ends that reach a card through XRT. Its pkg-config file is wrong, and Debian ships no
# CMake package for it. AMD's own installation is preferred to the system's.
set(xrt_roots $ENV{XILINX_XRT} /opt/xilinx/xrt)
find_path(XRT_INCLUDE_DIR xrt/xrt_kernel.h HINTS ${xrt_roots} PATH_SUFFIXES include xrt)
find_library(XRT_LIBRARY xrt_coreutil HINTS ${xrt_roots} PATH_SUFFIXES lib lib64)
find_library(XRT_OPENCL_LIBRARY xilinxopencl HINTS ${xrt_roots} PATH_SUFFIXES lib lib64)
find_library(UUID_LIBRARY uuid)
find_path(OPENCL_INCLUDE_DIR CL/cl.h)

if(NOT XRT_INCLUDE_DIR OR NOT XRT_LIBRARY OR NOT UUID_LIBRARY)
  message(STATUS "XRT was not found: --device xrt and --device opencl are left out")
  return()
endif()

add_library(ferry_xrt STATIC setup.cpp)
target_include_directories(ferry_xrt SYSTEM PUBLIC ${XRT_INCLUDE_DIR})
target_link_libraries(ferry_xrt PUBLIC ferry_base ${XRT_LIBRARY} ${UUID_LIBRARY} ${CMAKE_DL_LIBS})

ferry_backend(xrt SOURCES native.cpp LINKS ferry_xrt)

if(XRT_OPENCL_LIBRARY AND OPENCL_INCLUDE_DIR)
  ferry_backend(opencl SOURCES opencl.cpp LINKS ferry_xrt ${XRT_OPENCL_LIBRARY})
  target_include_directories(ferry_backend_opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})

  # A folder for $XILINX_XRT to name: see point_xrt_at_its_libraries().
  cmake_path(GET XRT_LIBRARY PARENT_PATH libraries)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ferry/xrt-home)
  file(CREATE_LINK ${libraries} ${PROJECT_BINARY_DIR}/lib/ferry/xrt-home/lib SYMBOLIC)
else()
  message(STATUS "The OpenCL headers were not found: --device opencl is left out")
endif()
