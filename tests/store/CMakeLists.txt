ferry_test(store USES store cpu)
