boxwright_room(storage USES base PRIVATE absl::strings CURL::libcurl google-cloud-cpp::storage utf8_range::utf8_validity)
# It waits on the network, and is slow to compile.
set_source_files_properties(gcs/client.cc PROPERTIES COMPILE_OPTIONS -O1)
