include(${PROJECT_SOURCE_DIR}/cmake/Probe.cmake)

ferry_probe(video)

add_library(stand_in_camera MODULE camera.cpp)
target_link_libraries(stand_in_camera PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(stand_in_camera PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
