#pragma once

#include <functional>
#include <string>

namespace boxwright {

inline constexpr int kHttpOk = 200;

// Whoever waits for a download.
struct Watcher {
  std::function<void(const std::string&)> say = [](const std::string&) {};
  std::function<bool()> should_stop = [] { return false; };

  // Throws download-stopped if it should stop.
  void Heed(const std::string& url) const;
};

// Puts what `url` holds at `path`, whole or not at all, and returns the server's last status. Only with
// kHttpOk is anything written. The token, if there is one, goes to the first server alone.
// Proxies and certificates are those of the environment, as for curl.
// Throws download-failed if no whole answer comes, and the errors of files.h.
int Download(const std::string& url, const std::string& token, const std::string& path,
             const Watcher& watcher);

}  // namespace boxwright
