boxwright_room(base PUBLIC fmt::fmt Threads::Threads)
