#pragma once

#include <optional>

#include "config/extractors.h"
#include "config/section.h"
#include "models/settings.h"

namespace boxwright::config {

SsdSettings ReadSsd(const Section& ssd, const Extractor& extractor, const Resizer& resizer);
FasterRcnnSettings ReadFasterRcnn(const Section& faster_rcnn, const Extractor& extractor);
CenterNetSettings ReadCenterNet(const Section& center_net, const Extractor& extractor,
                                const Resizer& resizer);

// None if the model is refused as a whole.
std::optional<ModelSettings> ReadModel(const Section& model);

// From merge_multiple_label_boxes.
int ReadLabelsPerBox(const Section& train_config, const ModelSettings& model);

}  // namespace boxwright::config
