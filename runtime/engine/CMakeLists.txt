ferry_component(engine USES base graph compile cpu device image)
