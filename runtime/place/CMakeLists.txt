ferry_component(place COLD USES cpu isa)
