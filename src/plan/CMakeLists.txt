boxwright_room(plan USES base detection graph storage imaging models data engine config train)
