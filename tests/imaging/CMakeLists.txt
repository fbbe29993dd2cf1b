boxwright_room_test(imaging LIBRARIES boxwright_formats JPEG::JPEG PNG::PNG gd::gd)
