include(${PROJECT_SOURCE_DIR}/cmake/Probe.cmake)

ferry_test(data USES data SOURCES data_test.cpp)
ferry_probe(data)
