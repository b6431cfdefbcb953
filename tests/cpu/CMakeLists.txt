ferry_test(cpu USES cpu)
# It compiles AVX-512's vectors without AVX-512.
target_compile_options(cpu_test PRIVATE -Wno-psabi)
