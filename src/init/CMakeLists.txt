boxwright_room(init USES base detection graph cpu storage formats imaging config train check prepare
               PRIVATE absl::strings)
