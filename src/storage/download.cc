#include "storage/download.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <array>
#include <chrono>
#include <exception>
#include <memory>
#include <thread>

#include "base/error.h"
#include "base/stopwatch.h"
#include "storage/environment.h"
#include "storage/files.h"

namespace boxwright {
namespace {

constexpr int kAttempts = 3;
constexpr std::chrono::milliseconds kPause(500);
constexpr long kConnectSeconds = 30;
constexpr long kStallSeconds = 120;

std::string_view FixFor(CURLcode code) {
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
    return "If your network has its own certificate authority, name its file in SSL_CERT_FILE.";
  }
  return "Check the address, the network and https_proxy, then run this again.";
}

// One attempt.
class Transfer {
 public:
  Transfer(const std::string& url, const std::string& token, const std::string& path, Observer& observer)
      : url_(url), observer_(observer), file_(path) {
    if (!curl_) throw std::bad_alloc();
    Set(CURLOPT_URL, url.c_str());
    Set(CURLOPT_USERAGENT, "boxwright");
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    Set(CURLOPT_REDIR_PROTOCOLS_STR, url.starts_with("http:") ? "http,https" : "https");
    Set(CURLOPT_FOLLOWLOCATION, 1L);
    Set(CURLOPT_FAILONERROR, 1L);
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    Set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    Set(CURLOPT_LOW_SPEED_TIME, kStallSeconds);
    Set(CURLOPT_ERRORBUFFER, detail_.data());
    Set(CURLOPT_WRITEFUNCTION, &Transfer::Receive);
    Set(CURLOPT_WRITEDATA, this);
    Set(CURLOPT_NOPROGRESS, 0L);
    Set(CURLOPT_XFERINFOFUNCTION, &Transfer::Watch);
    Set(CURLOPT_XFERINFODATA, this);
    if (!token.empty()) {
      // libcurl withholds it once a redirect changes the host, port or scheme.
      Set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      Set(CURLOPT_XOAUTH2_BEARER, token.c_str());
    }
    SetIfGiven(CURLOPT_CAINFO, CertificateFile());
    SetIfGiven(CURLOPT_CAPATH, FirstSetting({"SSL_CERT_DIR"}));
  }

  void Run() {
    code_ = curl_easy_perform(curl_.get());
    if (write_failure_) std::rethrow_exception(write_failure_);
    Heed(observer_, url_);
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status_);
  }

  bool MayPass() const {
    if (code_ == CURLE_HTTP_RETURNED_ERROR) return status_ == 408 || status_ == 429 || status_ >= 500;
    return code_ == CURLE_PARTIAL_FILE || code_ == CURLE_RECV_ERROR || code_ == CURLE_GOT_NOTHING ||
           code_ == CURLE_HTTP2_STREAM;
  }

  int Finish() {
    if (code_ != CURLE_OK && code_ != CURLE_HTTP_RETURNED_ERROR) {
      throw Error("download-failed", url_,
                  fmt::format("cannot download it: {}",
                              detail_[0] == '\0' ? curl_easy_strerror(code_) : detail_.data()),
                  std::string(FixFor(code_)));
    }
    if (status_ == kHttpOk) file_.Commit();
    return static_cast<int>(status_);
  }

 private:
  template <typename T>
  void Set(CURLoption option, T value) {
    Require(curl_easy_setopt(curl_.get(), option, value) == CURLE_OK, "libcurl refuses an option");
  }

  void SetIfGiven(CURLoption option, const std::string& value) {
    if (!value.empty()) Set(option, value.c_str());
  }

  // An exception must not pass through libcurl.
  static size_t Receive(char* bytes, size_t, size_t count, void* self) {
    auto* transfer = static_cast<Transfer*>(self);
    try {
      transfer->file_.Write({bytes, count});
      return count;
    } catch (...) {
      transfer->write_failure_ = std::current_exception();
      return CURL_WRITEFUNC_ERROR;
    }
  }

  // Small files come and go without a word.
  static int Watch(void* self, curl_off_t total, curl_off_t done, curl_off_t, curl_off_t) {
    constexpr int kMegabyte = 1'000'000;
    auto* transfer = static_cast<Transfer*>(self);
    const int64_t megabytes = done / kMegabyte;
    if (std::exchange(transfer->megabytes_, megabytes) < megabytes) {
      transfer->observer_.Show({"downloading megabyte", megabytes, total / kMegabyte, "",
                                transfer->since_start_.Seconds() / static_cast<double>(megabytes)});
    }
    return transfer->observer_.ShouldStop() ? 1 : 0;
  }

  const std::string& url_;
  Observer& observer_;
  AtomicWriter file_;
  std::array<char, CURL_ERROR_SIZE> detail_ = {};
  std::unique_ptr<CURL, void (*)(CURL*)> curl_{curl_easy_init(), curl_easy_cleanup};
  std::exception_ptr write_failure_;
  CURLcode code_ = CURLE_OK;
  long status_ = 0;
  int64_t megabytes_ = 0;
  Stopwatch since_start_;
};

}  // namespace

void Heed(const Observer& observer, const std::string& url) {
  if (observer.ShouldStop())
    throw Error("download-stopped", url, "the download was stopped", "Run this again to start it anew.");
}

int Download(const std::string& url, const std::string& token, const std::string& path, Observer& observer) {
  for (int attempt = 1;; ++attempt) {
    Transfer transfer(url, token, path, observer);
    transfer.Run();
    if (!transfer.MayPass() || attempt == kAttempts) return transfer.Finish();
    std::this_thread::sleep_for(attempt * kPause);
  }
}

}  // namespace boxwright
