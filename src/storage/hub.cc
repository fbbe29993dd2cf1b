#include "storage/hub.h"

#include <fmt/format.h>

#include <chrono>
#include <regex>
#include <thread>

#include "base/error.h"
#include "storage/files.h"
#include "storage/folder_lock.h"
#include "storage/system/environment.h"
#include "storage/writers.h"

namespace boxwright {
namespace {

constexpr int kHttpNotFound = 404;

struct HubModel {
  std::string repository;
  std::string revision;
};

// No part may start with a dot, since each becomes a folder of the cache.
HubModel Parse(const std::string& address) {
  const std::regex form(R"(hf://(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w.-]*))?/?)");
  std::smatch parts;
  if (!std::regex_match(address, parts, form)) {
    throw Error("hub-address", address, "this is not the address of a model",
                "Write hf://OWNER/NAME or hf://OWNER/NAME@REVISION, as in hf://timm/resnet50.a1_in1k.");
  }
  return {parts[1], parts[2].matched ? parts[2].str() : "main"};
}

std::string CacheFolder(const HubModel& model, const std::string& address) {
  std::string root = FirstSetting({"XDG_CACHE_HOME"});
  if (const std::string home = FirstSetting({"HOME"}); root.empty() && !home.empty())
    root = JoinPath(home, ".cache");
  if (root.empty()) {
    throw Error("hub-no-cache", address, "there is no home folder to keep the download in",
                "Name a folder in XDG_CACHE_HOME.");
  }
  return JoinPath(root, fmt::format("boxwright/hub/{}/{}", model.repository, model.revision));
}

std::string UrlOf(const HubModel& model, std::string_view name) {
  std::string endpoint = FirstSetting({"HF_ENDPOINT"});
  if (endpoint.empty()) endpoint = "https://huggingface.co";
  if (endpoint.ends_with('/')) endpoint.pop_back();
  return fmt::format("{}/{}/resolve/{}/{}", endpoint, model.repository, model.revision, name);
}

// One that was read from a file often ends in a line break.
std::string Token() {
  std::string token = FirstSetting({"HF_TOKEN"});
  std::erase_if(token, [](unsigned char c) { return c <= ' '; });
  return token;
}

bool IsOffline() {
  return std::regex_match(FirstSetting({"HF_HUB_OFFLINE"}), std::regex("1|on|yes|true", std::regex::icase));
}

// Runs that start together take turns, so one of them downloads for all.
FolderLock AwaitLock(const std::string& folder, Observer& observer) {
  while (true) {
    try {
      return FolderLock(folder);
    } catch (const Error& error) {
      if (error.findings().front().code != "folder-locked") throw;
    }
    Heed(observer, folder);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

[[noreturn]] void Fail(const std::string& address, const std::string& url, int status) {
  const std::string answer = fmt::format("{} answers with status {}", url, status);
  if (status == 401 || status == 403) {
    // The hub does not tell strangers whether a model exists.
    throw Error(
        "hub-denied", address, "there is no such model, or it is private or gated: " + answer,
        "Check the spelling. For a private or gated model, put a token that may read it in HF_TOKEN.");
  }
  if (status == kHttpNotFound) {
    throw Error("hub-not-found", address,
                fmt::format("there is no such model, or it has no {}: {}", kHubWeightsName, answer),
                "Check the spelling. Weights in another format must be saved as a .safetensors file first.");
  }
  throw Error("download-failed", address, answer, "Run this again later.");
}

}  // namespace

std::string FetchFromHub(const std::string& address, Observer& observer) {
  const HubModel model = Parse(address);
  std::string folder = CacheFolder(model, address);
  const std::string weights = JoinPath(folder, kHubWeightsName);
  if (Exists(weights)) return folder;
  if (IsOffline()) {
    throw Error("hub-offline", address, fmt::format("HF_HUB_OFFLINE is set, and there is no {}", weights),
                "Unset HF_HUB_OFFLINE for one run, or put the file there.");
  }
  observer.Say(fmt::format("Downloading {} into {}.", address, folder));
  MakeFolders(folder);
  const FolderLock lock = AwaitLock(folder, observer);
  if (Exists(weights)) return folder;
  RemoveTemporaries(folder);
  // The weights come last, so that they mark the folder as whole.
  for (const std::string_view name : {kHubConfigName, kHubPreprocessorName, kHubWeightsName}) {
    const std::string url = UrlOf(model, name);
    const std::string path = JoinPath(folder, name);
    Remove(path);
    const int status = Download(url, Token(), path, observer);
    if (status != kHttpOk && (status != kHttpNotFound || name == kHubWeightsName)) Fail(address, url, status);
  }
  return folder;
}

}  // namespace boxwright
