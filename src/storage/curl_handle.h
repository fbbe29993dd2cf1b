#pragma once

#include <curl/curl.h>

#include <memory>
#include <new>
#include <string>

#include "base/error.h"
#include "storage/system/environment.h"

namespace boxwright {

// One request, set up as all of ours are.
class CurlHandle {
 public:
  CurlHandle(const std::string& url, long connect_seconds) {
    if (!curl_) throw std::bad_alloc();
    Set(CURLOPT_URL, url.c_str());
    Set(CURLOPT_USERAGENT, "boxwright");
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_CONNECTTIMEOUT, connect_seconds);
    SetIfGiven(CURLOPT_CAINFO, CertificateFile());
    SetIfGiven(CURLOPT_CAPATH, FirstSetting({"SSL_CERT_DIR"}));
  }

  template <typename Value>
  void Set(CURLoption option, Value value) {
    Require(curl_easy_setopt(curl_.get(), option, value) == CURLE_OK, "libcurl refuses an option");
  }

  // libcurl withholds it once a redirect changes the host, port or scheme.
  void SetToken(const std::string& token) {
    Set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    Set(CURLOPT_XOAUTH2_BEARER, token.c_str());
  }

  CURLcode Perform() { return curl_easy_perform(curl_.get()); }

  int Status() const {
    long status = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    return static_cast<int>(status);
  }

 private:
  void SetIfGiven(CURLoption option, const std::string& value) {
    if (!value.empty()) Set(option, value.c_str());
  }

  std::unique_ptr<CURL, void (*)(CURL*)> curl_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace boxwright
