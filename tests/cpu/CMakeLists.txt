ferry_test(cpu USES cpu)
