ferry_component(quantize USES place)
