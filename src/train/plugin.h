#pragma once

#include <string>

// The LibTorch plug-in, which is loaded when first needed, and stays.

namespace boxwright {

// lib/libboxwright_torch.so beside the program's folder, unless BOXWRIGHT_TORCH_PLUGIN names another file.
std::string PluginPath();

// Throws plugin-missing, plugin-broken or plugin-stale. `needed_by` is their `where`: "--device cuda".
void* PluginSymbol(const char* name, const std::string& needed_by);

// A function that a header of src/plugin declares as a BOXWRIGHT_ENTRY_POINT.
#define BOXWRIGHT_FROM_PLUGIN(function, needed_by) \
  reinterpret_cast<decltype(&(function))>(::boxwright::PluginSymbol(#function, needed_by))

}  // namespace boxwright
