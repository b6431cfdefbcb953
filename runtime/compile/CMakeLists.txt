ferry_component(compile USES quantize isa)
