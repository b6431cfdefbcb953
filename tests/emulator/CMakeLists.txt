ferry_test(emulator USES emulator random_program)
