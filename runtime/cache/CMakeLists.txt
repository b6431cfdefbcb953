find_package(OpenSSL REQUIRED COMPONENTS Crypto)

ferry_component(cache COLD USES base LINKS OpenSSL::Crypto)
