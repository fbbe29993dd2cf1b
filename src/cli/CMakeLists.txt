boxwright_room(cli USES base detection graph cpu storage workers formats imaging models engine config train
                        check plan export prepare init cloud
               PRIVATE CLI11::CLI11 indicators::indicators nlohmann_json::nlohmann_json)
target_compile_definitions(boxwright_cli PRIVATE BOXWRIGHT_VERSION="${PROJECT_VERSION}")
# Nothing here takes time but compiling it.
target_compile_options(boxwright_cli PRIVATE -O1)

add_executable(boxwright main.cc)
target_link_libraries(boxwright PRIVATE boxwright_cli)
