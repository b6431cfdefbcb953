# ferry_embed(TARGET FILE...)
#
# Lets the target's sources write `#include "FILE.inc"` for a string literal of each text file.
function(ferry_embed target)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  foreach(file IN LISTS ARGN)
    file(READ ${file} text)
    file(CONFIGURE OUTPUT ${folder}/${file}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
