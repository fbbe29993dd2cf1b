find_package(Threads REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(Crc32c CONFIG REQUIRED)
find_package(Snappy CONFIG REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(CURL 7.87 REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(indicators CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

# libgd ships no CMake package, and its pkg-config file asks for headers that we do not need.
find_path(GD_INCLUDE_DIR gd.h REQUIRED)
find_library(GD_LIBRARY gd REQUIRED)
add_library(gd::gd UNKNOWN IMPORTED)
set_target_properties(gd::gd PROPERTIES IMPORTED_LOCATION ${GD_LIBRARY}
                                        INTERFACE_INCLUDE_DIRECTORIES ${GD_INCLUDE_DIR})
