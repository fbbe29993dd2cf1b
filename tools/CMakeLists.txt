# The config is compiled in, so that the program needs no file beside it.
file(READ demo.config DEMO_CONFIG)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS demo.config)
file(CONFIGURE OUTPUT demo_config.h @ONLY
     CONTENT "inline constexpr char kDemoConfig[] = R\"config(@DEMO_CONFIG@)config\";\n")

add_executable(boxwright-demo-data demo_data.cc)
target_include_directories(boxwright-demo-data PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(boxwright-demo-data PRIVATE boxwright_formats boxwright_imaging)

file(GLOB parity_sources CONFIGURE_DEPENDS parity/*.cc)
add_executable(boxwright-parity ${parity_sources})
target_compile_options(boxwright-parity PRIVATE -O1)
target_link_libraries(boxwright-parity PRIVATE boxwright_train)

# So that it is linted.
add_executable(boxwright-example ${PROJECT_SOURCE_DIR}/examples/cpp/find_objects.cc)
target_link_libraries(boxwright-example PRIVATE boxwright_api)

add_executable(boxwright-bench-scoring ${PROJECT_SOURCE_DIR}/bench/scoring_driver.cc)
target_link_libraries(boxwright-bench-scoring PRIVATE boxwright_detection)
