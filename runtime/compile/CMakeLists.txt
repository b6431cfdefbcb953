ferry_component(compile USES place isa)

# Without this, clamping floats cannot be vectorised.
set_source_files_properties(boundary.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
