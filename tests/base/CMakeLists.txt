ferry_test(base)
