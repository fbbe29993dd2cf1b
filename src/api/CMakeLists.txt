# libboxwright.so: all the rooms behind include/boxwright, whose symbols are the only ones that it shows.
add_library(boxwright_api SHARED boxwright.cc)
set_target_properties(boxwright_api PROPERTIES OUTPUT_NAME boxwright EXPORT_NAME boxwright CXX_VISIBILITY_PRESET hidden
                                               LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_sources(boxwright_api PUBLIC FILE_SET HEADERS BASE_DIRS ../../include FILES ../../include/boxwright/boxwright.h)
target_compile_features(boxwright_api INTERFACE cxx_std_20)
target_compile_definitions(boxwright_api PRIVATE BOXWRIGHT_VERSION="${PROJECT_VERSION}")
target_compile_options(boxwright_api PRIVATE -O1)
target_link_libraries(boxwright_api PRIVATE boxwright_cli nlohmann_json::nlohmann_json)
target_link_options(boxwright_api PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
