ferry_component(graph USES base)
