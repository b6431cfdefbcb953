# ferry_component(NAME [COLD] [USES component...] [LINKS library...])
#
# Builds the current folder's sources as ferry_NAME. Each component has an include root of its own,
# holding one link to its folder, so "other/header.h" is found only if `other` is among USES.
function(ferry_component name)
  cmake_parse_arguments(ARG "COLD" "" "USES;LINKS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(ferry_${name} STATIC ${sources})
  if(ARG_COLD)
    ferry_cold(ferry_${name})
  elseif(FERRY_SANITIZE AND name MATCHES "^(cpu|emulator|image|isa|quantize)$")
    target_compile_options(ferry_${name} PRIVATE -O1)
  endif()

  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/runtime ${CMAKE_CURRENT_SOURCE_DIR})
  set(root ${PROJECT_BINARY_DIR}/components/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
  target_include_directories(ferry_${name} PUBLIC ${root} ${PROJECT_SOURCE_DIR}/runtime/include)

  list(TRANSFORM ARG_USES PREPEND ferry_)
  target_link_libraries(ferry_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_LINKS})
endfunction()
