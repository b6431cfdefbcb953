# Compiler and linker settings for every target.

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
elseif(NOT CMAKE_BUILD_TYPE)
  # The enclosing project's build type is its own to choose, but the emulator must be fast.
  add_compile_options(-O2)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# A target's files are compiled together, since most of a file's time goes to the same headers and
# templates. So names that are private to a file must still be unique in their folder's namespace.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # It takes each of those files for a header.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Fused multiply-adds would make quantised weights differ from one CPU to the next.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(FERRY_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL Debug)
  add_compile_definitions(FERRY_ASSERTIONS)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
  # GCC 12 sees overlapping copies in ordinary std::string code.
  add_compile_options(-Wno-restrict)
endif()
if(FERRY_WERROR)
  add_compile_options(-Werror)
endif()

if(FERRY_SANITIZE)
  # Inlining instrumented code takes longer than it saves, but in the hottest components.
  add_compile_options(-Og -g1 -fsanitize=${FERRY_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${FERRY_SANITIZE})
endif()
if(FERRY_SANITIZE MATCHES thread AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Its instrumentation makes GCC see uninitialised strings in std::variant.
  add_compile_options(-Wno-maybe-uninitialized)
endif()

# ferry_cold(TARGET)
#
# For code that runs once for a model, and not once for each image or weight. It gets the
# optimisations that are quick to apply.
function(ferry_cold target)
  target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Og>)
endfunction()
