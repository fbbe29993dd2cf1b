#pragma once

#include <optional>
#include <string>

namespace boxwright::cloud {

struct Reply {
  int status = 0;        // 0 if none came.
  std::string body;      // If none came, why.
  bool was_sent = true;  // If not, the service cannot have acted on the request.
};

// Vertex AI's server for a region, or the one that BOXWRIGHT_VERTEX_ENDPOINT names. Only Google's is given an
// access token, which comes from the application default credentials.
class Endpoint {
 public:
  explicit Endpoint(const std::string& region);

  const std::string& address() const { return address_; }
  // One attempt: a POST if there is a body, else a GET. Throws cloud-credentials.
  Reply Call(const std::string& path, const std::optional<std::string>& body);

 private:
  std::string address_;
  bool is_googles_;
};

// As a segment of a path, or a value of a query.
std::string UrlEscaped(const std::string& text);

}  // namespace boxwright::cloud
