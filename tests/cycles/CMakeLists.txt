ferry_test(cycles USES cycles rtl_bench)
