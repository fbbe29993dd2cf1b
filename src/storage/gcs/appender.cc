#include "storage/gcs/appender.h"

#include <chrono>
#include <utility>

#include "base/tally.h"
#include "storage/gcs/changes.h"

namespace boxwright::gcs {
namespace {

// The service takes about one write a second to a name.
constexpr std::chrono::seconds kPause(1);
constexpr size_t kLongBytes = 2 << 20;

}  // namespace

Appender::Appender(Address object) : object_(std::move(object)) {
  Download(object_, [&](std::string_view piece) {
    content_ += piece;
    return true;
  });
  sent_ = content_.size();
  thread_ = std::jthread([this](const std::stop_token& stop) { Serve(stop); });
}

Appender::~Appender() {
  thread_.request_stop();
  thread_.join();
  Tally().Attempt([&] { Flush(); });
}

void Appender::Append(std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  ThrowIfErrors(failure_);
  content_ += bytes;
  appended_.notify_one();
}

void Appender::Flush() {
  const std::scoped_lock sending(sending_);
  std::unique_lock lock(mutex_);
  if (sent_ == content_.size()) return;
  const std::string content = content_;
  lock.unlock();
  Put(object_, content);
  lock.lock();
  sent_ = content.size();
}

bool Appender::IsLong() {
  const std::scoped_lock lock(mutex_);
  return content_.size() > kLongBytes;
}

void Appender::Serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (failure_.empty() && appended_.wait(lock, stop, [&] { return sent_ != content_.size(); })) {
    appended_.wait_for(lock, stop, kPause, [] { return false; });
    if (stop.stop_requested()) return;
    lock.unlock();
    Tally faults;
    faults.Attempt([&] { Flush(); });
    lock.lock();
    failure_ = faults.Grouped();
    std::erase_if(failure_, [](const Finding& finding) { return finding.code == "cloud-unavailable"; });
  }
}

}  // namespace boxwright::gcs
