boxwright_room_test(base)
