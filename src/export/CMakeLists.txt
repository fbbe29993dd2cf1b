add_library(boxwright_export_schemas STATIC export/tflite_generated.h)
file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/export/*.proto)
protobuf_generate(TARGET boxwright_export_schemas PROTOS ${protos} IMPORT_DIRS ${PROJECT_SOURCE_DIR}/proto)
set(schema ${PROJECT_SOURCE_DIR}/proto/export/tflite.fbs)
add_custom_command(OUTPUT export/tflite_generated.h DEPENDS ${schema}
                   COMMAND flatbuffers::flatc --cpp --gen-object-api --scoped-enums -o export ${schema})
target_include_directories(boxwright_export_schemas SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(boxwright_export_schemas PUBLIC protobuf::libprotobuf flatbuffers::flatbuffers)

boxwright_room(export USES base detection graph storage formats imaging models data engine config train
               PRIVATE boxwright_export_schemas ZLIB::ZLIB)
# Nothing here takes time but compiling it.
target_compile_options(boxwright_export_schemas PRIVATE -O1)
target_compile_options(boxwright_export PRIVATE -O1)
