#include "storage/system/descriptor.h"

#include <unistd.h>

namespace boxwright {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

}  // namespace boxwright
