ferry_test(server USES server tiny_model LINKS Ferry::ferry)
