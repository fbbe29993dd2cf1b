#include "storage/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <random>
#include <system_error>

#include "base/error.h"
#include "base/pages.h"
#include "storage/environment.h"
#include "storage/gcs/appender.h"
#include "storage/gcs/changes.h"
#include "storage/gcs/folders.h"
#include "storage/gcs/reader.h"

namespace boxwright {
namespace {

namespace fs = std::filesystem;
using gcs::Address;

constexpr std::string_view kTemporaryPrefix = ".boxwright-partial-";
constexpr std::string_view kLockName = ".boxwright-lock";
constexpr size_t kWriteBufferBytes = size_t{1} << 18;

// `action` completes "cannot ...".
[[noreturn]] void Fail(const std::string& path, std::string_view action, int number = errno) {
  const std::string message = fmt::format("cannot {}: {}", action, std::generic_category().message(number));
  switch (number) {
    case ENOENT:
      throw Error("file-not-found", path, message,
                  "check the path; a relative one starts at the working folder");
    case EACCES:
    case EPERM:
    case EROFS:
      throw Error("file-permission", path, message, "change the permissions, or choose another place");
    case EISDIR:
      throw Error("not-a-file", path, message, "give the path of a file");
    case EEXIST:
    case ENOTDIR:
      throw Error("not-a-folder", path, message,
                  "a file stands where a folder is needed; choose another path");
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      throw Error("disk-full", path, message, "free some disk space or raise the quota, then run this again");
    default:
      throw Error("file-io", path, message, "check the path, and the disk or mount that holds it");
  }
}

// Every path goes through here on its way to the system.
const char* Local(const std::string& path) {
  if (IsUrl(path)) {
    throw Error("unsupported-url", path,
                fmt::format("{}:// addresses are not supported", path.substr(0, path.find(':'))),
                "copy the files to a gs:// bucket, or to a local or mounted folder, and give that path");
  }
  return path.c_str();
}

// `shown` is the name in messages.
Descriptor Open(const std::string& path, int flags, const std::string& shown, std::string_view action,
                mode_t mode = 0666) {
  // Without O_NONBLOCK, opening a named pipe waits for ever. Regular files take no notice of it.
  const int number = open(Local(path), flags | O_CLOEXEC | O_NONBLOCK, mode);
  if (number < 0) Fail(shown, action);
  return Descriptor(number);
}

void RequireRegular(const std::string& path, const struct stat& status) {
  if (S_ISREG(status.st_mode)) return;
  throw Error("not-a-file", path, S_ISDIR(status.st_mode) ? "this is a folder" : "this is a device or a pipe",
              "give the path of a regular file");
}

struct stat StatusOf(const Descriptor& file, const std::string& path) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) Fail(path, "examine the file");
  return status;
}

int64_t RegularFileSize(const Descriptor& file, const std::string& path) {
  const struct stat status = StatusOf(file, path);
  RequireRegular(path, status);
  return status.st_size;
}

void WriteAll(const Descriptor& file, std::string_view bytes, const std::string& path) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(file.get(), bytes.data(), bytes.size()));
    if (count < 0) Fail(path, "write the file");
    bytes.remove_prefix(count);
  }
}

std::string TemporaryIn(const std::string& folder) {
  std::random_device random;
  return JoinPath(folder, fmt::format("{}{:08x}{:08x}", kTemporaryPrefix, random(), random()));
}

[[noreturn]] void FailTruncated(const std::string& path, int64_t offset, int64_t size) {
  throw Error("file-truncated", path,
              fmt::format("the file ends before the {} bytes at offset {}", size, offset),
              "copy or download the file again");
}

void ReadAll(const Descriptor& file, int64_t start, int64_t offset, std::span<char> out,
             const std::string& path) {
  for (int64_t done = 0; done < std::ssize(out);) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(file.get(), out.data() + done, out.size() - done, start + offset + done));
    if (count < 0) Fail(path, "read the file");
    if (count == 0) FailTruncated(path, offset, std::ssize(out));
    done += count;
  }
}

struct statfs FileSystemOf(const Descriptor& file, const std::string& path) {
  struct statfs system{};
  if (fstatfs(file.get(), &system) != 0) Fail(path, "examine the disk");
  return system;
}

[[noreturn]] void FailTooLarge(const std::string& path, int64_t size, int64_t max_bytes) {
  throw Error("file-too-large", path,
              fmt::format("the file has {} bytes, and the limit for its kind is {}", size, max_bytes),
              "check that this is the file you meant");
}

std::vector<FolderEntry> LocalEntries(const std::string& folder) {
  std::vector<FolderEntry> entries;
  try {
    std::error_code broken_link;
    for (const auto& entry : fs::directory_iterator(Local(folder)))
      entries.push_back({entry.path().filename(), entry.is_directory(broken_link)});
  } catch (const fs::filesystem_error& error) {
    Fail(folder, "list the folder", error.code().value());
  }
  return entries;
}

std::vector<std::string> LocalGlob(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(pattern.c_str(), GLOB_NOSORT | GLOB_MARK, nullptr, &found) == GLOB_NOSPACE) throw std::bad_alloc();
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::erase_if(paths, [](const std::string& path) { return path.ends_with('/'); });
  return paths;
}

}  // namespace

bool Exists(const std::string& path) {
  return IsCloudPath(path) ? IsFile(path) || IsFolder(path) : access(Local(path), F_OK) == 0;
}

bool IsFile(const std::string& path) {
  return IsCloudPath(path) ? gcs::Stat(Address(path)).has_value() : Exists(path) && !IsFolder(path);
}

std::string RealPath(const std::string& path) {
  if (IsCloudPath(path)) return Address(path).Url();
  std::error_code unresolved;
  const std::string real = fs::weakly_canonical(fs::absolute(Local(path), unresolved), unresolved);
  return unresolved ? path : real;
}

bool IsFolder(const std::string& path) {
  if (IsCloudPath(path)) return gcs::IsFolder(Address(path));
  std::error_code absent;
  return fs::is_directory(Local(path), absent);
}

std::vector<std::string> ListFolder(const std::string& folder) {
  std::vector<std::string> names;
  for (FolderEntry& entry : ListEntries(folder)) names.push_back(std::move(entry.name));
  return names;
}

std::vector<FolderEntry> ListEntries(const std::string& folder) {
  std::vector<FolderEntry> entries =
      IsCloudPath(folder) ? gcs::ListEntries(Address(folder)) : LocalEntries(folder);
  std::ranges::stable_sort(entries, {}, &FolderEntry::name);
  return entries;
}

std::vector<std::string> Glob(const std::string& pattern) {
  if (!IsCloudPath(pattern) && Exists(pattern)) return {pattern};
  std::vector<std::string> paths = IsCloudPath(pattern) ? gcs::Glob(Address(pattern)) : LocalGlob(pattern);
  // Bytewise, so that the order of the data does not depend on the locale.
  std::ranges::sort(paths);
  return paths;
}

void MakeFolders(const std::string& folder) {
  if (IsCloudPath(folder)) return gcs::RequireBucket(Address(folder));
  std::error_code error;
  fs::create_directories(Local(folder), error);
  if (error) Fail(folder, "make the folder", error.value());
}

void Remove(const std::string& path) {
  if (IsCloudPath(path)) return gcs::Remove(Address(path));
  if (std::remove(Local(path)) != 0 && errno != ENOENT) Fail(path, "remove it");
}

void Rename(const std::string& from, const std::string& to) {
  Require(IsCloudPath(from) == IsCloudPath(to), "a file cannot be renamed into or out of a bucket");
  if (IsCloudPath(to)) return gcs::Rename(Address(from), Address(to));
  if (std::rename(Local(from), Local(to)) != 0) Fail(to, "put the file in place");
}

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  if (!IsCloudPath(path_)) {
    descriptor_ = Open(path_, O_RDONLY, path_, "open the file");
    size_ = RegularFileSize(descriptor_, path_);
    return;
  }
  const std::shared_ptr<const gcs::Pinned> object = gcs::Pin(Address(path_));
  if (object->version.is_gzipped) {
    ScratchFile plain;
    gcs::ReadWhole(object->address, [&](std::string_view piece) { plain.Append(piece); });
    *this = plain.Part(path_, 0, plain.size());
  } else {
    remote_ = std::make_shared<gcs::Reader>(object);
    size_ = object->version.size;
  }
  generation_ = object->version.generation;
}

InputFile::InputFile(std::string path, Descriptor descriptor, int64_t start, int64_t size)
    : path_(std::move(path)), descriptor_(std::move(descriptor)), start_(start), size_(size) {}

int64_t InputFile::ModificationTime() const {
  if (generation_ != 0) return generation_;
  const timespec time = StatusOf(descriptor_, path_).st_mtim;
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void InputFile::Read(int64_t offset, std::span<char> out) const {
  if (!remote_) return ReadAll(descriptor_, start_, offset, out, path_);
  if (offset < 0 || std::ssize(out) > size_ - offset) FailTruncated(path_, offset, std::ssize(out));
  remote_->Read(offset, out);
}

void InputFile::Prefetch(Range bytes) const {
  if (remote_) remote_->Prefetch(bytes);
}

void InputFile::StopReadingAhead() {
  if (remote_) remote_->StopReadingAhead();
}

std::string InputFile::Read(int64_t offset, int64_t size) const {
  if (offset < 0 || size < 0 || size > size_ - offset) FailTruncated(path_, offset, size);
  std::string bytes;
  bytes.reserve(size);
  PreferHugePages(bytes.data(), size);
  bytes.resize(size);
  Read(offset, bytes);
  return bytes;
}

void PrefetchStart(const std::string& path, int64_t bytes) {
  const Address address(path);
  if (const std::optional<gcs::Version> version = gcs::VersionInLastGlob(address);
      version && !version->is_gzipped)
    gcs::Cache::Get().Prefetch(std::make_shared<gcs::Pinned>(address, *version), {0, bytes});
}

ScratchFile::ScratchFile() : folder_(FirstSetting({"TMPDIR"})) {
  if (folder_.empty()) folder_ = P_tmpdir;
  const std::string path = TemporaryIn(folder_);
  descriptor_ =
      Open(path, O_RDWR | O_CREAT | O_EXCL, folder_, "create a file in the temporary folder (TMPDIR)", 0600);
  Remove(path);
}

void ScratchFile::Append(std::string_view bytes) {
  WriteAll(descriptor_, bytes, folder_);
  size_ += std::ssize(bytes);
}

void ScratchFile::WriteAt(int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(descriptor_.get(), bytes.data(), bytes.size(), offset));
    if (count < 0) Fail(folder_, "write the file");
    bytes.remove_prefix(count);
    offset += count;
  }
}

void ScratchFile::ReadAt(int64_t offset, std::span<char> out) const {
  ReadAll(descriptor_, 0, offset, out, folder_);
}

int64_t ScratchFile::FreeBytes() const {
  const struct statfs system = FileSystemOf(descriptor_, folder_);
  return static_cast<int64_t>(system.f_bavail) * system.f_frsize;
}

bool ScratchFile::IsInMemory() const { return FileSystemOf(descriptor_, folder_).f_type == TMPFS_MAGIC; }

InputFile ScratchFile::Part(std::string name, int64_t start, int64_t size) const {
  const int number = fcntl(descriptor_.get(), F_DUPFD_CLOEXEC, 0);
  if (number < 0) Fail(name, "open the file");
  return {std::move(name), Descriptor(number), start, size};
}

std::string ReadFile(const std::string& path, int64_t max_bytes) {
  if (IsCloudPath(path)) {
    std::string bytes;
    gcs::ReadWhole(Address(path), [&](std::string_view piece) {
      const int64_t size = std::ssize(bytes) + std::ssize(piece);
      if (size > max_bytes)
        FailTooLarge(path, std::max(size, gcs::Pin(Address(path))->version.size), max_bytes);
      bytes += piece;
    });
    return bytes;
  }
  const InputFile file(path);
  if (file.size() > max_bytes) FailTooLarge(path, file.size(), max_bytes);
  return file.Read(0, file.size());
}

AtomicWriter::AtomicWriter(std::string path) : path_(std::move(path)) {
  if (IsCloudPath(path_)) {
    remote_ = std::make_unique<gcs::Writer>(Address(path_));
    return;
  }
  // A rename would replace even a device.
  if (struct stat status{}; stat(Local(path_), &status) == 0) RequireRegular(path_, status);
  temporary_ = TemporaryIn(ParentFolder(path_));
  descriptor_ = Open(temporary_, O_WRONLY | O_CREAT | O_EXCL, path_, "create the file");
}

AtomicWriter::~AtomicWriter() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicWriter::Write(std::string_view bytes) {
  if (remote_) return remote_->Write(bytes);
  if (buffer_.size() + bytes.size() > kWriteBufferBytes) Flush();
  if (bytes.size() > kWriteBufferBytes) {
    WriteAll(descriptor_, bytes, path_);
  } else {
    buffer_ += bytes;
  }
}

void AtomicWriter::Flush() {
  WriteAll(descriptor_, buffer_, path_);
  buffer_.clear();
}

void AtomicWriter::Commit() {
  if (remote_) return remote_->Commit();
  Flush();
  // Network file systems report a full disk as late as this.
  if (fsync(descriptor_.get()) != 0 || close(descriptor_.Release()) != 0) Fail(path_, "write the file");
  Rename(temporary_, path_);
  temporary_.clear();
  const Descriptor folder = Open(ParentFolder(path_), O_RDONLY | O_DIRECTORY, path_, "open its folder");
  // EINVAL: this file system has nothing to flush for a folder.
  if (fsync(folder.get()) != 0 && errno != EINVAL) Fail(path_, "flush its folder");
}

void WriteFile(const std::string& path, std::string_view bytes) {
  AtomicWriter file(path);
  file.Write(bytes);
  file.Commit();
}

void RemoveTemporaries(const std::string& folder) {
  if (IsCloudPath(folder)) return;
  for (const std::string& name : ListFolder(folder)) {
    if (name.starts_with(kTemporaryPrefix)) Remove(JoinPath(folder, name));
  }
}

AppendWriter::AppendWriter(std::string path) : path_(std::move(path)) {
  if (IsCloudPath(path_)) {
    remote_ = std::make_shared<gcs::Appender>(Address(path_));
  } else {
    descriptor_ = Open(path_, O_WRONLY | O_CREAT | O_APPEND, path_, "open the file");
  }
}

void AppendWriter::Flush() {
  if (remote_) remote_->Flush();
}

bool AppendWriter::IsFull() const { return remote_ && remote_->IsLong(); }

void AppendWriter::Append(std::string_view bytes) {
  if (remote_) return remote_->Append(bytes);
  const int64_t size = RegularFileSize(descriptor_, path_);
  try {
    WriteAll(descriptor_, bytes, path_);
  } catch (const Error&) {
    if (ftruncate(descriptor_.get(), size) != 0) Fail(path_, "take back a failed write");
    throw;
  }
}

FolderLock::FolderLock(const std::string& folder) {
  // The file is never removed: two processes could then each lock a file of this name.
  const std::string path = JoinPath(folder, kLockName);
  if (IsCloudPath(folder)) {
    remote_ = std::make_shared<gcs::Claim>(Address(path));
    return;
  }
  descriptor_ = Open(path, O_RDWR | O_CREAT, folder, "lock the folder");
  if (flock(descriptor_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) Fail(folder, "lock the folder");
    std::string holder(32, '\0');
    holder.resize(std::max<ssize_t>(pread(descriptor_.get(), holder.data(), holder.size(), 0), 0));
    throw Error(
        "folder-locked", folder,
        fmt::format("another run is using this folder (process {})", holder.empty() ? "unknown" : holder),
        "wait for that run or stop it, or choose another folder");
  }
  if (ftruncate(descriptor_.get(), 0) != 0) Fail(path, "write the file");
  WriteAll(descriptor_, std::to_string(getpid()), path);
}

}  // namespace boxwright
