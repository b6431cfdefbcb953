ferry_component(compile USES quantize isa)

# Without this, clamping floats cannot be vectorised.
set_source_files_properties(port.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
