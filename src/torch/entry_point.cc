#include "plugin/entry_point.h"

#include "fingerprint.h"

const char* BoxwrightFingerprint() { return kFingerprint; }
