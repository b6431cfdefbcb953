ferry_component(quantize USES graph cpu isa)
