ferry_component(emulator USES isa)

# One file an instruction set. Which of them runs is decided at run time. Vectors never cross a call
# between two sets, so their ABI does not matter.
function(add_kernels name)
  target_sources(ferry_emulator PRIVATE kernels/${name}.cpp)
  set_source_files_properties(kernels/${name}.cpp PROPERTIES COMPILE_OPTIONS "-Wno-psabi;${ARGN}")
endfunction()

add_kernels(portable)
if(FERRY_SIMDE)
  # For scripts/test-foreign: the VNNI kernels, on a CPU that lacks them.
  target_compile_definitions(ferry_emulator PRIVATE FERRY_SIMDE)
  foreach(name avx_vnni avx512_vnni)
    add_kernels(${name} -O1 -include ${PROJECT_SOURCE_DIR}/tests/emulator/simde.h)
  endforeach()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 -mavx2)
  add_kernels(avx_vnni -mavx2 -mavxvnni)
  add_kernels(avx512_vnni -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_kernels(neon_dot -march=armv8.2-a+dotprod)
endif()
