ferry_component(execute USES compile cpu device image)
