#include "storage/download.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <array>
#include <chrono>
#include <exception>
#include <thread>

#include "base/error.h"
#include "base/stopwatch.h"
#include "storage/curl_handle.h"
#include "storage/writers.h"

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
      : url_(url), observer_(observer), file_(path), curl_(url, kConnectSeconds) {
    curl_.Set(CURLOPT_PROTOCOLS_STR, "http,https");
    curl_.Set(CURLOPT_REDIR_PROTOCOLS_STR, url.starts_with("http:") ? "http,https" : "https");
    curl_.Set(CURLOPT_FOLLOWLOCATION, 1L);
    curl_.Set(CURLOPT_FAILONERROR, 1L);
    curl_.Set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_.Set(CURLOPT_LOW_SPEED_TIME, kStallSeconds);
    curl_.Set(CURLOPT_ERRORBUFFER, detail_.data());
    curl_.Set(CURLOPT_WRITEFUNCTION, &Transfer::Receive);
    curl_.Set(CURLOPT_WRITEDATA, this);
    curl_.Set(CURLOPT_NOPROGRESS, 0L);
    curl_.Set(CURLOPT_XFERINFOFUNCTION, &Transfer::Watch);
    curl_.Set(CURLOPT_XFERINFODATA, this);
    if (!token.empty()) curl_.SetToken(token);
  }

  void Run() {
    code_ = curl_.Perform();
    if (write_failure_) std::rethrow_exception(write_failure_);
    Heed(observer_, url_);
    status_ = curl_.Status();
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
    return status_;
  }

 private:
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
  CurlHandle curl_;
  std::exception_ptr write_failure_;
  CURLcode code_ = CURLE_OK;
  int status_ = 0;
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
