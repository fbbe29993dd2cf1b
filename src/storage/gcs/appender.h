#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "base/error.h"
#include "storage/gcs/address.h"

namespace boxwright::gcs {

// An AppendWriter's way to an object. Objects cannot grow, so a thread sends the whole of it again.
class Appender {
 public:
  explicit Appender(Address object);
  Appender(const Appender&) = delete;
  Appender& operator=(const Appender&) = delete;
  ~Appender();

  // Throws what the thread has met, unless that was an outage, which it outlasts.
  void Append(std::string_view bytes);
  void Flush();
  bool IsLong();

 private:
  void Serve(const std::stop_token& stop);

  Address object_;
  std::mutex sending_;  // Taken before the other.
  std::mutex mutex_;
  std::condition_variable_any appended_;
  std::string content_;
  size_t sent_ = 0;
  Findings failure_;
  std::jthread thread_;
};

}  // namespace boxwright::gcs
