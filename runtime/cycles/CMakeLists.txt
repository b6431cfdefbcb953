ferry_component(cycles USES isa)
