ferry_test(quantize USES compile_harness)
