#include "torch/entry_point.h"

#include "fingerprint.h"

const char* BoxwrightFingerprint() { return kFingerprint; }
