ferry_component(place COLD USES graph isa)
