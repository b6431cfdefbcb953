add_executable(ferry-xclbin ferry_xclbin.cpp)
target_link_libraries(ferry-xclbin PRIVATE ferry_overlay)

# A container for each description, without a bitstream. scripts/build-xclbin makes the real ones.
set(folder ${PROJECT_BINARY_DIR}/share/ferry/overlays)
file(MAKE_DIRECTORY ${folder})
file(GLOB descriptions CONFIGURE_DEPENDS *.json)
foreach(description IN LISTS descriptions)
  cmake_path(GET description STEM name)
  add_custom_command(OUTPUT ${folder}/${name}.xclbin
                     COMMAND ferry-xclbin make ${description} ${folder}/${name}.xclbin
                     DEPENDS ferry-xclbin ${description} VERBATIM)
  list(APPEND containers ${folder}/${name}.xclbin)
endforeach()
add_custom_target(ferry_overlays ALL DEPENDS ${containers})
