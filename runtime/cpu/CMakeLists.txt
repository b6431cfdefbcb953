include(${PROJECT_SOURCE_DIR}/cmake/PrivateOpenBlas.cmake)

ferry_component(cpu USES base graph)
ferry_private_openblas(ferry_cpu)
# A loop that chooses between floats is vectorised only if they cannot trap, and one that takes
# square roots only if it need not set errno. Neither flag changes a result.
target_compile_options(ferry_cpu PRIVATE -ftree-vectorize -fno-trapping-math -fno-math-errno)

# One file an instruction set. No stored model's device input comes from them, so they may fuse
# multiply-adds.
function(add_sums name)
  target_sources(ferry_cpu PRIVATE sums/${name}.cpp)
  set_source_files_properties(sums/${name}.cpp PROPERTIES
    COMPILE_OPTIONS "-ffp-contract=fast;${ARGN}")
endfunction()

add_sums(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_sums(avx2 -mavx2 -mfma)
  add_sums(avx512 -mavx512f -mfma)
endif()
