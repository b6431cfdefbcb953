ferry_component(load COLD USES execute quantize tasks import store hub data)
