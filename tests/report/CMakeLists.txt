boxwright_room_test(report)
