// Linked into every test, since other people's configs name buckets. With a key file that is empty, a gs://
// path fails before any connection is made. Nothing can listen on port 0.

#include <cstdlib>
#include <initializer_list>

namespace {

[[gnu::constructor]] void StayOffline() {
  for (const char* name :
       {"CLOUD_STORAGE_EMULATOR_ENDPOINT", "CLOUD_STORAGE_TESTBENCH_ENDPOINT", "STORAGE_EMULATOR_HOST"})
    unsetenv(name);
  setenv("GOOGLE_APPLICATION_CREDENTIALS", "/dev/null", 1);
  setenv("GCE_METADATA_ROOT", "127.0.0.1:0", 1);
  setenv("BOXWRIGHT_STORAGE_ENDPOINT", "http://127.0.0.1:0", 1);
}

}  // namespace
