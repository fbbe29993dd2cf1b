#pragma once

#include <gmock/gmock.h>

#include <string>

#include "config/job.h"
#include "storage/writers.h"
#include "support/errors.h"
#include "support/files.h"

namespace boxwright {

inline constexpr std::string_view kConfig = R"(model {
  ssd {
    num_classes: 2
    image_resizer { fixed_shape_resizer { height: 96 width: 128 } }
    feature_extractor { type: "ssd_mobilenet_v2_keras" conv_hyperparams { batch_norm {} } }
    box_coder { faster_rcnn_box_coder {} }
    matcher { argmax_matcher {} }
    similarity_calculator { iou_similarity {} }
    box_predictor { convolutional_box_predictor {} }
    anchor_generator { ssd_anchor_generator { aspect_ratios: [1, 2] } }
    loss { localization_loss { weighted_smooth_l1 {} } classification_loss { weighted_sigmoid {} } }
  }
}
train_config {
  num_steps: 100
  optimizer { momentum_optimizer { learning_rate { constant_learning_rate {} } } }
}
train_input_reader { label_map_path: "labels.pbtxt" tf_record_input_reader { input_path: "train-*" } }
eval_input_reader { label_map_path: "labels.pbtxt" tf_record_input_reader { input_path: "test" } }
)";

class LoadJobTest : public ::testing::Test {
 protected:
  LoadJobTest() {
    WriteFile(path_, kConfig);
    WriteFile(folder_ / "labels.pbtxt", "item { id: 1 name: 'cat' } item { id: 2 name: 'dog' }");
    WriteFile(folder_ / "train-0", "");
    WriteFile(folder_ / "test", "");
  }

  void Edit(std::string_view from, std::string_view to) {
    text_.replace(text_.find(from), from.size(), to);
    WriteFile(path_, text_);
  }

  Job Load(std::string_view override_text = "", Purpose purpose = Purpose::kTrain) const {
    return LoadJob(path_, override_text, purpose);
  }

  std::string Errors(std::string_view override_text = "", Purpose purpose = Purpose::kTrain) const {
    return testing::ErrorText([&] { Load(override_text, purpose); });
  }

  std::string Remarks(std::string_view override_text = "", Purpose purpose = Purpose::kTrain) const {
    std::string text;
    for (const Finding& finding : Load(override_text, purpose).findings) text += ToString(finding) + "\n";
    return text;
  }

  testing::TemporaryFolder folder_;
  std::string path_ = folder_ / "job.config";
  std::string text_{kConfig};
};

}  // namespace boxwright
