include(${PROJECT_SOURCE_DIR}/cmake/Probe.cmake)

ferry_test(image USES image SOURCES image_test.cpp)
ferry_probe(image)
