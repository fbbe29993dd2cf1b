// A plug-in that was built from other sources.

#include "plugin/entry_point.h"

const char* BoxwrightFingerprint() { return "other"; }
