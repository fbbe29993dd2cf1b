#include "data/record_checksum.h"

#include <algorithm>

#include "base/random.h"
#include "base/tally.h"
#include "storage/cloud.h"

namespace boxwright {

uint64_t Checksum(const RecordIndex& records) {
  constexpr int64_t kRecordsCompared = 16;
  uint64_t hash = 0;
  for (int64_t number = 0; number < records.size(); ++number) hash = Mix(hash + records.Bytes(number));
  const int64_t count = std::min(records.size(), kRecordsCompared);
  Tally faults;
  for (int64_t i = 0; i < count; ++i)
    faults.Attempt([&] { hash = Mix(hash ^ Hash(records.Read(i * records.size() / count).bytes)); });
  ThrowIfCloudFault(faults.Grouped());
  return hash;
}

}  // namespace boxwright
