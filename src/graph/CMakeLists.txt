boxwright_room(graph USES base detection)
