# ferry_schemas(TARGET file.proto...)
#
# Compiles protobuf schemas into TARGET, whose sources include them as "NAME.pb.h".
function(ferry_schemas target)
  find_package(Protobuf REQUIRED)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/schemas)
  file(MAKE_DIRECTORY ${folder})
  foreach(schema IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH schema)
    cmake_path(GET schema STEM name)
    cmake_path(GET schema PARENT_PATH source_folder)
    add_custom_command(OUTPUT ${folder}/${name}.pb.cc ${folder}/${name}.pb.h
      COMMAND protobuf::protoc --proto_path=${source_folder} --cpp_out=${folder} ${schema}
      DEPENDS ${schema}
      VERBATIM)
    target_sources(${target} PRIVATE ${folder}/${name}.pb.cc)
    set_source_files_properties(${folder}/${name}.pb.cc PROPERTIES COMPILE_OPTIONS "-w;-Og")
  endforeach()
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
  target_link_libraries(${target} PRIVATE protobuf::libprotobuf)
endfunction()
