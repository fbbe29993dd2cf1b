#include "cloud/endpoint.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <memory>
#include <new>

#include "base/error.h"
#include "storage/curl_handle.h"
#include "storage/gcs/client.h"
#include "storage/system/environment.h"

namespace boxwright::cloud {
namespace {

constexpr long kConnectSeconds = 20;
constexpr long kCallSeconds = 90;
constexpr size_t kMaxReplyBytes = 32 << 20;

size_t Receive(char* bytes, size_t, size_t count, void* body) noexcept {
  auto* text = static_cast<std::string*>(body);
  if (text->size() + count > kMaxReplyBytes) return CURL_WRITEFUNC_ERROR;
  text->append(bytes, count);
  return count;
}

// libcurl calls it once the connection stands, just before it sends the request.
int NoteSending(void* was_sent, char*, char*, int, int) {
  *static_cast<bool*>(was_sent) = true;
  return CURL_PREREQFUNC_OK;
}

}  // namespace

Endpoint::Endpoint(const std::string& region)
    : address_(FirstSetting({"BOXWRIGHT_VERTEX_ENDPOINT"})), is_googles_(address_.empty()) {
  Require(region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos,
          "a region is put into a host's name unjudged");
  if (is_googles_) address_ = fmt::format("https://{}-aiplatform.googleapis.com", region);
  while (address_.ends_with('/')) address_.pop_back();
}

// Each call has a connection of its own: on one that is used again, libcurl repeats a request whose reply is
// lost.
Reply Endpoint::Call(const std::string& path, const std::optional<std::string>& body) {
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all);
  if (!headers) throw std::bad_alloc();
  CurlHandle curl(address_ + path, kConnectSeconds);
  Reply reply = {.was_sent = false};
  curl.Set(CURLOPT_PROTOCOLS_STR, is_googles_ ? "https" : "http,https");
  curl.Set(CURLOPT_TIMEOUT, kCallSeconds);
  curl.Set(CURLOPT_HTTPHEADER, headers.get());
  curl.Set(CURLOPT_WRITEFUNCTION, &Receive);
  curl.Set(CURLOPT_WRITEDATA, &reply.body);
  curl.Set(CURLOPT_PREREQFUNCTION, &NoteSending);
  curl.Set(CURLOPT_PREREQDATA, &reply.was_sent);
  if (body) curl.Set(CURLOPT_POSTFIELDS, body->c_str());
  if (is_googles_) curl.SetToken(gcs::AccessToken(address_));
  if (const CURLcode code = curl.Perform(); code != CURLE_OK)
    return {0, curl_easy_strerror(code), reply.was_sent};
  reply.status = curl.Status();
  return reply;
}

std::string UrlEscaped(const std::string& text) {
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

}  // namespace boxwright::cloud
