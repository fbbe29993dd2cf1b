// The only file that sees google-cloud-cpp.

#include "storage/gcs/client.h"

#include <absl/strings/match.h>
#include <fmt/format.h>
#include <google/cloud/internal/oauth2_google_application_default_credentials_file.h>
#include <google/cloud/internal/unified_rest_credentials.h>
#include <google/cloud/storage/client.h>

#include <chrono>
#include <filesystem>
#include <future>
#include <mutex>
#include <set>
#include <thread>
#include <variant>

#include "base/error.h"
#include "base/stopwatch.h"
#include "storage/gcs/patience.h"
#include "storage/system/environment.h"

namespace boxwright::gcs {
namespace {

namespace cloud = google::cloud;
namespace storage = google::cloud::storage;
using cloud::Status;
using cloud::StatusCode;
using Token = cloud::StatusOr<cloud::AccessToken>;
using namespace std::chrono_literals;

// A request that moves nothing for so long has failed.
constexpr auto kStall = 20s;
constexpr auto kTokenWait = 8s;
// A new machine's metadata server may need a moment.
constexpr double kTokenRetrySeconds = 1;
constexpr size_t kConnections = 40;
constexpr size_t kPieceBytes = 64 << 10;
constexpr size_t kMostCauseBytes = 400;

constexpr const char* kLogIn =
    "Run `gcloud auth application-default login`, or name a key file in GOOGLE_APPLICATION_CREDENTIALS.";

bool MayPass(const Status& status) {
  return !storage::LimitedErrorCountRetryPolicy(0).IsPermanentFailure(status);
}

class PatientRetries : public storage::RetryPolicy {
 public:
  std::unique_ptr<storage::RetryPolicy> clone() const override { return std::make_unique<PatientRetries>(); }
  bool IsPermanentFailure(const Status& status) const override { return !MayPass(status); }
  bool IsExhausted() const override { return is_exhausted_; }
  bool OnFailure(const Status& status) override {
    if (!MayPass(status)) return false;
    is_exhausted_ = since_start_.Seconds() >= Patience::Get().Seconds();
    return !is_exhausted_;
  }

 private:
  Stopwatch since_start_;
  bool is_exhausted_ = false;
};

// The service's own words, less the library's account of its retries.
std::string Cause(const Status& status) {
  const auto& notes = status.error_info().metadata();
  const auto original = notes.find("gcloud-cpp.retry.original-message");
  std::string cause =
      (original == notes.end() ? status.message() : original->second).substr(0, kMostCauseBytes);
  std::ranges::replace_if(cause, [](unsigned char c) { return c < ' '; }, ' ');
  return cause;
}

// Google's libraries for other languages obey this variable, and the one for C++ does not.
bool WouldAskMetadataServerUnbidden() {
  std::error_code unreadable;
  return absl::EqualsIgnoreCase(FirstSetting({"NO_GCE_CHECK"}), "true") &&
         cloud::oauth2_internal::GoogleAdcFilePathFromEnvVarOrEmpty().empty() &&
         !std::filesystem::exists(cloud::oauth2_internal::GoogleAdcFilePathFromWellKnownPathOrEmpty(),
                                  unreadable);
}

// A request would report the lack of a token as an outage, and only after all its retries. The library lets
// no time limit be set on this, so a thread that is still waiting is left behind.
Token TryForToken(const std::shared_ptr<cloud::oauth2_internal::Credentials>& source) {
  if (WouldAskMetadataServerUnbidden())
    return Status(StatusCode::kUnauthenticated, "there is no key file or login, and NO_GCE_CHECK is set");
  std::packaged_task<Token()> task([source] {
    for (const Stopwatch stopwatch;; std::this_thread::sleep_for(250ms)) {
      Token token = source->GetToken(std::chrono::system_clock::now());
      if (token || !MayPass(token.status()) || stopwatch.Seconds() > kTokenRetrySeconds) return token;
    }
  });
  std::future<Token> outcome = task.get_future();
  std::thread thread(std::move(task));
  if (outcome.wait_for(kTokenWait) == std::future_status::ready) {
    thread.join();
    return outcome.get();
  }
  thread.detach();
  return Status(StatusCode::kDeadlineExceeded, "the source of tokens does not answer");
}

std::string Emulator() {
  return FirstSetting(
      {"CLOUD_STORAGE_EMULATOR_ENDPOINT", "CLOUD_STORAGE_TESTBENCH_ENDPOINT", "STORAGE_EMULATOR_HOST"});
}

// Empty for Google's own.
std::string Endpoint() {
  return Emulator().empty() ? FirstSetting({"BOXWRIGHT_STORAGE_ENDPOINT"}) : Emulator();
}

cloud::Options WithCertificates() {
  cloud::Options options;
  if (const std::string roots = CertificateFile(); !roots.empty())
    options.set<cloud::CARootsFilePathOption>(roots);
  return options;
}

Error NoCredentials(const std::string& where, const Status& status) {
  return {"cloud-credentials", where, "no usable credentials for Google Cloud were found: " + Cause(status),
          kLogIn};
}

cloud::StatusOr<storage::Client> Connect() {
  Patience::Get().ReadSetting();
  cloud::Options options = WithCertificates();
  const bool is_emulated = !Emulator().empty();
  // Left to itself, the library asks the metadata server for a token even for an emulator.
  const auto credentials =
      is_emulated ? cloud::MakeInsecureCredentials() : cloud::MakeGoogleDefaultCredentials(options);
  if (!is_emulated) {
    if (const Token token = TryForToken(cloud::rest_internal::MapCredentials(*credentials)); !token)
      return token.status();
  }
  if (!Endpoint().empty()) options.set<storage::RestEndpointOption>(Endpoint());
  options.set<cloud::UnifiedCredentialsOption>(credentials)
      .set<storage::RetryPolicyOption>(std::make_shared<PatientRetries>())
      .set<storage::BackoffPolicyOption>(storage::ExponentialBackoffPolicy(20ms, 2s, 2).clone())
      .set<storage::TransferStallTimeoutOption>(kStall)
      .set<storage::DownloadStallTimeoutOption>(kStall)
      .set<storage::ConnectionPoolSizeOption>(kConnections)
      .set<storage::UploadBufferSizeOption>(LongUpload::kChunkBytes)
      // The signal is the program's own to handle.
      .set<storage::EnableCurlSigpipeHandlerOption>(false);
  return storage::Client(std::move(options));
}

// Copies share their connections, and each may be used by one thread.
storage::Client ClientFor(const Address& address) {
  static const cloud::StatusOr<storage::Client> client = Connect();
  if (client) return *client;
  throw NoCredentials(address.path, client.status());
}

Error NoBucket(const Address& address) {
  return {
      "cloud-no-bucket", address.path, fmt::format("there is no bucket {}", address.bucket),
      fmt::format("Check its spelling, or make it: gcloud storage buckets create gs://{}", address.bucket)};
}

// `action` completes "cannot ...". Gives false for `expected`, and throws for any other failure.
bool Succeeded(const Status& status, const Address& address, std::string_view action,
               std::initializer_list<StatusCode> expected = {}) {
  const auto fail = [&](std::string code, std::string_view kind, std::string fix) {
    return Error(std::move(code), address.path, fmt::format("cannot {}: {}: {}", action, kind, Cause(status)),
                 std::move(fix));
  };
  if (!status.ok() && MayPass(status)) {
    Patience::Get().NoteOutage();
    throw fail(
        "cloud-unavailable", "Cloud Storage is out of reach, or keeps failing",
        "Check the network and https_proxy, then run this again. BOXWRIGHT_RETRY_SECONDS sets how long "
        "to keep trying.");
  }
  Patience::Get().NoteAnswer();
  if (status.ok() || std::ranges::contains(expected, status.code())) return status.ok();
  switch (status.code()) {
    case StatusCode::kUnauthenticated:
      throw fail("cloud-credentials", "Cloud Storage does not accept the credentials", kLogIn);
    case StatusCode::kPermissionDenied:
      throw fail("cloud-permission", "permission is denied",
                 fmt::format("Grant this account roles/storage.objectViewer on gs://{} to read, or "
                             "roles/storage.objectUser to write.",
                             address.bucket));
    default:
      throw fail("cloud-refused", "the request failed", "Check the bucket's settings, then run this again.");
  }
}

bool WasFound(const Status& status, const Address& address, std::string_view action) {
  if (Succeeded(status, address, action, {StatusCode::kNotFound})) return true;
  RequireBucket(address);
  return false;
}

Version VersionOf(const storage::ObjectMetadata& object) {
  return {object.generation(), static_cast<int64_t>(object.size()), object.content_encoding() == "gzip"};
}

storage::IfGenerationMatch Only(Condition condition) {
  return condition ? storage::IfGenerationMatch(*condition) : storage::IfGenerationMatch();
}

bool WasWritten(const Status& status, const Address& address) {
  if (status.code() == StatusCode::kNotFound) RequireBucket(address);
  return Succeeded(status, address, "write the file", {StatusCode::kFailedPrecondition});
}

// False if the sink ended it.
bool Drain(storage::ObjectReadStream& stream, const Sink& sink) {
  std::string piece(kPieceBytes, '\0');
  while (stream.good()) {
    stream.read(piece.data(), std::ssize(piece));
    if (!stream.status().ok()) break;
    if (!sink(std::string_view(piece).substr(0, stream.gcount()))) return false;
  }
  return true;
}

}  // namespace

std::string AccessToken(const std::string& where) {
  static const auto kSource =
      cloud::rest_internal::MapCredentials(*cloud::MakeGoogleDefaultCredentials(WithCertificates()));
  const Token token = TryForToken(kSource);
  if (!token) throw NoCredentials(where, token.status());
  return token->token;
}

bool UsesTls() { return Endpoint().empty() || Endpoint().starts_with("https:"); }

// A missing bucket and a missing object have the same status, except in a listing.
void RequireBucket(const Address& address) {
  static std::mutex mutex;
  static std::set<std::string> known;
  const std::scoped_lock lock(mutex);
  if (known.contains(address.bucket)) return;
  auto objects =
      ClientFor(address).ListObjects(address.bucket, storage::Prefix(address.name), storage::MaxResults(1));
  const auto first = objects.begin();
  const Status status = first == objects.end() ? Status() : first->status();
  if (status.code() == StatusCode::kNotFound) throw NoBucket(address);
  Succeeded(status, address, "look for the bucket", {StatusCode::kPermissionDenied});
  known.insert(address.bucket);
}

std::optional<Version> Stat(const Address& object) {
  if (object.name.empty()) return std::nullopt;
  const auto found = ClientFor(object).GetObjectMetadata(object.bucket, object.name);
  return WasFound(found.status(), object, "look for the file") ? std::optional(VersionOf(*found))
                                                               : std::nullopt;
}

void List(const Address& folder, std::string_view start, const std::function<bool(Listed)>& take) {
  const std::string prefix = folder.Prefix();
  storage::Client client = ClientFor(folder);
  for (const auto& item : client.ListObjectsAndPrefixes(
           folder.bucket, storage::Prefix(prefix + std::string(start)), storage::Delimiter("/"))) {
    if (!Succeeded(item.status(), folder, "list the folder", {StatusCode::kNotFound})) throw NoBucket(folder);
    const auto* object = std::get_if<storage::ObjectMetadata>(&*item);
    const std::string& name = object != nullptr ? object->name() : std::get<std::string>(*item);
    if (!name.starts_with(prefix)) continue;
    if (!take({name.substr(prefix.size()),
               object != nullptr ? std::optional(VersionOf(*object)) : std::nullopt}))
      return;
  }
  Patience::Get().NoteAnswer();
}

bool Download(const Address& object, const Sink& sink) {
  if (object.name.empty()) return false;
  storage::ObjectReadStream stream = ClientFor(object).ReadObject(object.bucket, object.name);
  Drain(stream, sink);
  return WasFound(stream.status(), object, "read the file");
}

void Download(const Address& object, int64_t generation, Range bytes, const Sink& sink) {
  storage::ObjectReadStream stream =
      ClientFor(object).ReadObject(object.bucket, object.name, storage::Generation(generation),
                                   storage::ReadRange(bytes.begin, bytes.end));
  int64_t left = bytes.size();
  const bool is_whole = Drain(stream, [&](std::string_view piece) {
    left -= std::ssize(piece);
    return left >= 0 && sink(piece);
  });
  if (!Succeeded(stream.status(), object, "read the file", {StatusCode::kNotFound})) {
    throw Error("cloud-file-changed", object.path, "the file was replaced or removed while it was in use",
                "Run this again, and leave the file as it is meanwhile.");
  }
  if (left < 0 || (is_whole && left > 0)) {
    throw Error("cloud-refused", object.path, "the server did not send the range of bytes that was asked for",
                "Check the endpoint and https_proxy.");
  }
}

std::optional<int64_t> Upload(const Address& object, std::string_view bytes, Condition condition) {
  const auto made = ClientFor(object).InsertObject(object.bucket, object.name, bytes, Only(condition));
  return WasWritten(made.status(), object) ? std::optional(made->generation()) : std::nullopt;
}

bool Delete(const Address& object, Condition condition) {
  const Status status = ClientFor(object).DeleteObject(object.bucket, object.name, Only(condition));
  Succeeded(status, object, "remove it", {StatusCode::kNotFound, StatusCode::kFailedPrecondition});
  return status.code() != StatusCode::kFailedPrecondition;
}

void Copy(const Address& from, const Address& to) {
  Succeeded(ClientFor(to).RewriteObjectBlocking(from.bucket, from.name, to.bucket, to.name).status(), to,
            "put the file in place");
}

struct LongUpload::Stream {
  storage::ObjectWriteStream out;
};

// By default, destroying the stream would publish whatever had been written.
LongUpload::LongUpload(const Address& object, Condition condition)
    : object_(object),
      stream_(std::make_unique<Stream>(ClientFor(object).WriteObject(
          object.bucket, object.name, Only(condition), storage::AutoFinalizeDisabled()))) {}

LongUpload::~LongUpload() = default;

void LongUpload::Write(std::string_view bytes) {
  storage::ObjectWriteStream& out = stream_->out;
  // In pieces, since the library sends all that it is given in one request.
  for (; !bytes.empty() && out.good(); bytes.remove_prefix(std::min(bytes.size(), kChunkBytes)))
    out.write(bytes.data(), static_cast<std::streamsize>(std::min(bytes.size(), kChunkBytes)));
  if (!out.good()) WasWritten(out.last_status(), object_);
}

std::optional<int64_t> LongUpload::Finish() {
  storage::ObjectWriteStream& out = stream_->out;
  if (!out.good()) return std::nullopt;
  out.Close();
  if (!WasWritten(out.metadata().status(), object_)) return std::nullopt;
  if (!out.bad()) return out.metadata()->generation();
  Delete(object_, out.metadata()->generation());
  throw Error("cloud-refused", object_.path, "the upload does not match its checksum, and was removed",
              "Run this again.");
}

}  // namespace boxwright::gcs
