include(${PROJECT_SOURCE_DIR}/cmake/PrivateOpenBlas.cmake)

ferry_component(cpu USES base graph)
ferry_private_openblas(ferry_cpu)
target_compile_options(ferry_cpu PRIVATE -ftree-vectorize)
