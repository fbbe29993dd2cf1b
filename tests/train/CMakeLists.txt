boxwright_room_test(train)
