# ferry_private_openblas(TARGET)
#
# Gives TARGET an OpenBLAS that is Ferry's alone: the serial archive, linked into one object in
# which only a few renamed symbols stay global. An application's own OpenBLAS, with its threads and
# settings, never meets it. runtime/cpu/blas.cpp is the other half.
function(ferry_private_openblas target)
  find_file(FERRY_OPENBLAS_ARCHIVE openblas-serial/libopenblas.a
    PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} /usr/lib64 /usr/lib
    DOC "A static OpenBLAS built with USE_THREAD=0")
  find_path(FERRY_CBLAS_INCLUDE cblas.h PATH_SUFFIXES openblas-serial openblas)
  if(NOT FERRY_OPENBLAS_ARCHIVE OR NOT FERRY_CBLAS_INCLUDE)
    message(FATAL_ERROR "Install libopenblas-serial-dev, or set FERRY_OPENBLAS_ARCHIVE and "
                        "FERRY_CBLAS_INCLUDE to a static OpenBLAS built with USE_THREAD=0")
  endif()

  # What Ferry calls, as ferry_NAME.
  foreach(name cblas_sgemm cblas_sgemv openblas_get_corename blas_memory_alloc blas_memory_free)
    list(APPEND link -Wl,--undefined=${name})
    list(APPEND rename --redefine-sym ${name}=ferry_${name})
    # GNU objcopy looks at the new name, and LLVM's at the old.
    list(APPEND rename --keep-global-symbol ferry_${name} --keep-global-symbol ${name})
  endforeach()
  # What OpenBLAS calls and Ferry answers, as ferry_hook_NAME.
  foreach(name getenv mmap blas_memory_alloc blas_memory_free)
    list(APPEND link -Wl,--wrap=${name})
    list(APPEND rename --redefine-sym __wrap_${name}=ferry_hook_${name})
  endforeach()

  set(object ${CMAKE_CURRENT_BINARY_DIR}/private_openblas.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -z noexecstack ${link}
            ${FERRY_OPENBLAS_ARCHIVE} -o ${object}
    COMMAND ${CMAKE_OBJCOPY} ${rename} ${object}
    DEPENDS ${FERRY_OPENBLAS_ARCHIVE}
    COMMENT "Making a private OpenBLAS"
    VERBATIM)
  target_sources(${target} PRIVATE ${object})
  target_include_directories(${target} SYSTEM PRIVATE ${FERRY_CBLAS_INCLUDE})
endfunction()
