boxwright_room(report USES base detection storage formats
               PRIVATE nlohmann_json::nlohmann_json utf8_range::utf8_validity)
# Nothing here takes time but compiling it.
target_compile_options(boxwright_report PRIVATE -O1)

file(READ style.css STYLE)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS style.css)
file(CONFIGURE OUTPUT report/style.h @ONLY CONTENT "inline constexpr char kStyle[] = R\"css(@STYLE@)css\";\n")
target_include_directories(boxwright_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
