boxwright_room(train USES base detection graph cpu storage workers formats imaging models data engine config report
               PRIVATE absl::strings nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
boxwright_fingerprint(boxwright_train)
