ferry_test(graph USES graph cpu)
