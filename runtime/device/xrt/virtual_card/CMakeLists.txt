# The kernel driver's interface changes between releases, and this stands in for that of 2.13.
if(EXISTS ${XRT_INCLUDE_DIR}/version.h)
  file(STRINGS ${XRT_INCLUDE_DIR}/version.h matches REGEX "XRT_VERSION_CODE XRT_VERSION.2, 13.")
endif()
if(NOT matches)
  message(STATUS "The virtual card needs XRT 2.13, and is left out")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ferry_virtual_card MODULE ${sources})
set_target_properties(ferry_virtual_card PROPERTIES
  PREFIX "" OUTPUT_NAME virtual-card LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ferry)
target_include_directories(ferry_virtual_card SYSTEM PRIVATE ${XRT_INCLUDE_DIR})
target_link_libraries(ferry_virtual_card PRIVATE
  ferry_overlay ferry_emulator Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(ferry_device ferry_virtual_card)
