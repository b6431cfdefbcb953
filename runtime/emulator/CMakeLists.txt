ferry_component(emulator USES isa)
