ferry_test(execute USES execute compile_harness)
