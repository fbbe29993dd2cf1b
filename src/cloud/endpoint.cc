#include "cloud/endpoint.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <memory>
#include <new>

#include "base/error.h"
#include "storage/environment.h"
#include "storage/gcs/client.h"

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
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  if (!curl || !headers) throw std::bad_alloc();
  const auto set = [&](CURLoption option, auto value) {
    Require(curl_easy_setopt(curl.get(), option, value) == CURLE_OK, "libcurl refuses an option");
  };
  Reply reply = {.was_sent = false};
  set(CURLOPT_URL, (address_ + path).c_str());
  set(CURLOPT_USERAGENT, "boxwright");
  set(CURLOPT_PROTOCOLS_STR, is_googles_ ? "https" : "http,https");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  set(CURLOPT_TIMEOUT, kCallSeconds);
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_WRITEFUNCTION, &Receive);
  set(CURLOPT_WRITEDATA, &reply.body);
  set(CURLOPT_PREREQFUNCTION, &NoteSending);
  set(CURLOPT_PREREQDATA, &reply.was_sent);
  if (body) set(CURLOPT_POSTFIELDS, body->c_str());
  if (const std::string file = CertificateFile(); !file.empty()) set(CURLOPT_CAINFO, file.c_str());
  if (is_googles_) {
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, gcs::AccessToken(address_).c_str());
  }
  if (const CURLcode code = curl_easy_perform(curl.get()); code != CURLE_OK)
    return {0, curl_easy_strerror(code), reply.was_sent};
  long status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  reply.status = static_cast<int>(status);
  return reply;
}

std::string UrlEscaped(const std::string& text) {
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

}  // namespace boxwright::cloud
