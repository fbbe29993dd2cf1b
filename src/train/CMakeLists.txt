boxwright_room(train USES base detection graph cpu storage formats imaging models data engine config)
