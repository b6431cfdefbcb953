include(${PROJECT_SOURCE_DIR}/cmake/OnDemand.cmake)

find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(GIF REQUIRED)
find_package(TIFF REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(WEBP REQUIRED IMPORTED_TARGET libwebp libwebpdemux)

ferry_component(image USES base LINKS JPEG::JPEG PNG::PNG GIF::GIF PkgConfig::WEBP)
file(GLOB formats CONFIGURE_DEPENDS formats/*.cpp)
target_sources(ferry_image PRIVATE ${formats})

# These and their codecs would slow every start.
ferry_load_on_demand(ferry_image TIFF::TIFF FERRY_LIBTIFF)
ferry_find_on_demand(ferry_image avcodec libavcodec/avcodec.h FERRY_LIBAVCODEC)
ferry_find_on_demand(ferry_image exif libexif/exif-data.h FERRY_LIBEXIF)
ferry_find_on_demand(ferry_image heif libheif/heif.h FERRY_LIBHEIF)
