ferry_component(isa USES base)
