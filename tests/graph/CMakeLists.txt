boxwright_room_test(graph)
