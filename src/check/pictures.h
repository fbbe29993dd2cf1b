#pragma once

#include <string>

#include "check/data_set.h"
#include "models/settings.h"

namespace boxwright::check {

// Writes samples as the network will see them, and each faulty photo that can be decoded. Returns how many.
int64_t DrawPictures(DataSet& set, const ModelSettings& model, const std::string& folder, ThreadPool& pool,
                     const Observer& observer);

}  // namespace boxwright::check
