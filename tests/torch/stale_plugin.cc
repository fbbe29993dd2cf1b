// A plug-in that was built from other sources.

#include "torch/entry_point.h"

const char* BoxwrightFingerprint() { return "other"; }
