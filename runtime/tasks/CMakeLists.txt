ferry_component(tasks USES graph image)
