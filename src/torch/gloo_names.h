#pragma once

#include <chrono>
#include <string>
#include <vector>

// LibTorch has Gloo built in, but ships none of its headers, which c10d's own header includes. These names
// stand in for them. c10d holds such objects only by pointer, and we neither make nor call one, so no layout
// is assumed.
// NOLINTBEGIN(readability-identifier-naming): they are Gloo's names.
namespace gloo {

class Context {
 public:
  void setTimeout(std::chrono::milliseconds);
};

namespace rendezvous {
class Store {
 public:
  virtual ~Store();
  virtual void set(const std::string&, const std::vector<char>&) = 0;
  virtual std::vector<char> get(const std::string&) = 0;
  virtual void wait(const std::vector<std::string>&) = 0;
  virtual void wait(const std::vector<std::string>&, const std::chrono::milliseconds&) = 0;
};
}  // namespace rendezvous

namespace transport {
class Device;
class UnboundBuffer {};
}  // namespace transport

}  // namespace gloo
// NOLINTEND(readability-identifier-naming)
