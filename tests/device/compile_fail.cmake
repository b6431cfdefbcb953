# cmake -DCOMPILER=... -DRUNTIME=... -DSOURCE=... -P compile_fail.cmake
#
# Passes if the lines of SOURCE that have errors are exactly those marked "must not compile".

set(ENV{LC_ALL} C)
if(COMPILER MATCHES clang)
  set(flags -ferror-limit=0)
endif()
execute_process(COMMAND ${COMPILER} -std=c++20 -fsyntax-only ${flags} -I${RUNTIME} -I${RUNTIME}/include
                        ${SOURCE} ERROR_VARIABLE report)
cmake_path(GET SOURCE FILENAME name)
string(REGEX MATCHALL "${name}:[0-9]+:[0-9]+: error" failed "${report}")
list(TRANSFORM failed REPLACE "^[^:]*:([0-9]+):.*" "\\1")
list(REMOVE_DUPLICATES failed)

execute_process(COMMAND grep -n "// must not compile" ${SOURCE} COMMAND cut -d: -f1
                OUTPUT_VARIABLE marked OUTPUT_STRIP_TRAILING_WHITESPACE)
string(REPLACE "\n" ";" marked "${marked}")

if(NOT marked OR NOT failed STREQUAL marked)
  message(FATAL_ERROR "${report}\nlines that must not compile: ${marked}\nlines that do not: ${failed}")
endif()
