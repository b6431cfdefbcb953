# Every implementation of the instruction set is tested on these programs.
add_library(ferry_random_program STATIC random_program.cpp)
target_include_directories(ferry_random_program PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(ferry_random_program PUBLIC ferry_isa)

ferry_test(isa USES random_program SOURCES isa_test.cpp)
