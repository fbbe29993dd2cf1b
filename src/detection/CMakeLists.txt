boxwright_room(detection USES base)
