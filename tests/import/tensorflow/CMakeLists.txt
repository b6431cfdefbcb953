find_package(ZLIB REQUIRED)

ferry_test(tensorflow USES import compile_harness LINKS ZLIB::ZLIB)
