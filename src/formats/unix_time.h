#pragma once

#include <chrono>

namespace boxwright {

// Seconds since 1970, as TensorFlow's files give the time.
inline double UnixTime() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace boxwright
