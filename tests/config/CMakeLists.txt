boxwright_room_test(config LIBRARIES protobuf::libprotobuf)
