#include "train/plugin.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "base/error.h"
#include "fingerprint.h"
#include "plugin/entry_point.h"

namespace boxwright {
namespace {

void* Load(const std::string& needed_by) {
  const std::string path = PluginPath();
  const auto refusal = [&](const char* code, const std::string& fault) {
    return Error(code, needed_by, "this needs the LibTorch plug-in, but " + path + " " + fault,
                 "Build it with ./run build --all.");
  };
  if (!std::filesystem::exists(path)) throw refusal("plugin-missing", "is not there");
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw refusal("plugin-broken", std::string("does not load: ") + dlerror());
  const auto fingerprint =
      reinterpret_cast<decltype(&BoxwrightFingerprint)>(dlsym(library, "BoxwrightFingerprint"));
  if (fingerprint == nullptr || std::string_view(fingerprint()) != kFingerprint)
    throw refusal("plugin-stale", "was built from other sources than this program");
  return library;
}

}  // namespace

std::string PluginPath() {
  if (const char* path = std::getenv("BOXWRIGHT_TORCH_PLUGIN")) return std::filesystem::absolute(path);
  // This code is in lib/libboxwright.so, or else in bin/boxwright, for which the loader has no name.
  Dl_info info;
  link_map* file = nullptr;
  dladdr1(reinterpret_cast<void*>(&Load), &info, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP);
  const char* own = file != nullptr ? file->l_name : "";
  return (*own == '\0' ? std::filesystem::read_symlink("/proc/self/exe")
                       : std::filesystem::weakly_canonical(own))
             .parent_path()
             .parent_path() /
         "lib/libboxwright_torch.so";
}

void* PluginSymbol(const char* name, const std::string& needed_by) {
  static void* const library = Load(needed_by);
  void* symbol = dlsym(library, name);
  Require(symbol != nullptr, std::string("the plug-in has no ") + name);
  return symbol;
}

}  // namespace boxwright
