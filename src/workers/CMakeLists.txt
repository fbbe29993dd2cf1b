boxwright_room(workers USES base storage PRIVATE nlohmann_json::nlohmann_json)
# Nothing here takes time but compiling it.
target_compile_options(boxwright_workers PRIVATE -O1)
