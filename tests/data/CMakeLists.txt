boxwright_room_test(data)
