boxwright_room(storage USES base)
