#pragma once

// Marks what the program may look up in the plug-in: see train/plugin.h. Entry points pass C++ objects and
// exceptions; only their names are C's. The headers that declare them include nothing of LibTorch's.
#define BOXWRIGHT_ENTRY_POINT extern "C" __attribute__((visibility("default")))

// A hash of the sources that the plug-in was built from.
BOXWRIGHT_ENTRY_POINT const char* BoxwrightFingerprint();
