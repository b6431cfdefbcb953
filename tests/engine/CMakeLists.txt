ferry_test(engine USES engine compile_harness)
