find_package(GTest REQUIRED)
include(GoogleTest)

# ferry_test(NAME [USES component...] [LINKS library...] [SOURCES file...])
#
# Builds the current folder's sources, or SOURCES, as one test program.
function(ferry_test name)
  cmake_parse_arguments(ARG "" "" "USES;LINKS;SOURCES" ${ARGN})
  if(NOT ARG_SOURCES)
    file(GLOB ARG_SOURCES CONFIGURE_DEPENDS *.cpp)
  endif()
  add_executable(${name}_test ${ARG_SOURCES})
  list(TRANSFORM ARG_USES PREPEND ferry_)
  target_link_libraries(${name}_test PRIVATE ferry_test_support ${ARG_USES} ${ARG_LINKS})
  # Test bodies are straight-line code: optimising them only slows the build.
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
                       PROPERTIES TIMEOUT 600 LABELS "${name}")
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER folders EXCLUDE REGEX /virtual_card/CMakeLists.txt$)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
