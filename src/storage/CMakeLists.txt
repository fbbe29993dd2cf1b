boxwright_room(storage USES base PRIVATE CURL::libcurl)
