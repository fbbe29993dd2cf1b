boxwright_room_test(engine)
