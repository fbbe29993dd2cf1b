boxwright_room(cloud USES base detection graph storage workers formats models data engine config train check plan
               PRIVATE absl::strings CURL::libcurl nlohmann_json::nlohmann_json
                       OpenSSL::Crypto re2::re2 yaml-cpp::yaml-cpp)
# Nothing here takes time but compiling it.
target_compile_options(boxwright_cloud PRIVATE -O1)
