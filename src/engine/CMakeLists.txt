boxwright_room(engine USES base detection graph storage formats imaging models data
               PRIVATE nlohmann_json::nlohmann_json)
# Lets the optimisers' square roots be vectorised. No result changes.
target_compile_options(boxwright_engine PRIVATE -fno-math-errno)
