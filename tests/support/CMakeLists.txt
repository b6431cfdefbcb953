add_library(ferry_test_support STATIC support.cpp)
target_include_directories(ferry_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(ferry_test_support PRIVATE FERRY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(ferry_test_support PUBLIC ferry_base GTest::gtest GTest::gtest_main)
