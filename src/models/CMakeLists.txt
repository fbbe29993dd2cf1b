boxwright_room(models USES base detection graph imaging)
