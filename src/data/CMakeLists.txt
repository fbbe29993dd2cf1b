boxwright_room(data USES base detection storage formats imaging)
