#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "detection/anchors.h"
#include "detection/box_coder.h"
#include "detection/nms.h"
#include "graph/op_settings.h"
#include "graph/window.h"

namespace boxwright {

// An index into a graph's variables.
using VariableId = int;

// Every op gives one array of floats whose last dimension is its channels. Images are [batch, height,
// width, channels]. Each comment names the inputs, in order.
namespace op {

// (): fed by the caller.
struct Input {
  int channels = 0;
};

// (image). The kernel is [height, width, in, out]; under a 1x1 window, [in, out] serves too.
struct Conv {
  Window window;
  VariableId kernel = 0;
};

// (image). The kernel is [height, width, channels, 1].
struct Depthwise {
  Window window;
  VariableId kernel = 0;
};

// (x)
struct Bias {
  VariableId bias = 0;
};

// (x)
struct BatchNorm {
  std::optional<VariableId> gamma;
  std::optional<VariableId> beta;
  VariableId mean = 0;
  VariableId variance = 0;
  float epsilon = 0.001F;
  float decay = 0.999F;
  bool batch_statistics = true;  // In training. Inference always uses the moving ones.
};

// (x)
struct Activation {
  ActivationKind kind = ActivationKind::kRelu;
};

// (a, b): a + scale * b.
struct Add {
  float scale = 1;
};

// (x): in training, zeroes elements at random and divides the rest by the probability.
struct Dropout {
  float keep_probability = 1;
};

// (images...): joined along their channels.
struct Concat {};

// (image). Padding takes no part in a pool. The first of equal maxima gets the gradient.
struct MaxPool {
  Window window;
};

// (image)
struct AveragePool {
  Window window;
};

// (image): [batch, 1, 1, channels].
struct SpatialMean {};

// (coarse, fine): each pixel of `coarse` becomes four, and the result is cut to the size of `fine`.
struct Upsample {};

// (features, boxes [batch, N, 4] in pixels, image): [batch * N, size, size, channels], sampled bilinearly
// from corner to corner of each box. Boxes get no gradient.
struct CropAndResize {
  int size = 1;
};

// (image, arrays...): the arrays' elements, image by image, as [batch, rows, columns].
struct JoinRows {
  int columns = 1;
};

// (x): some of its channels. No gradient.
struct Columns {
  int first = 0;
  int count = 1;
};

// (image, maps...): [anchors, 4].
struct Anchors {
  enum class Clip { kNever, kInInference, kAlways };

  AnchorSettings settings;
  Clip clip = Clip::kNever;  // To the image, for anchors in pixels.
};

// (boxes in pixels, image): 1 for each box that lies within the image, else 0.
struct Inside {};

// (codes [batch, N, 4 * k], anchors [N, 4] or [batch, N, 4]): the boxes, shaped like the codes.
struct DecodeBoxes {
  BoxCoder coder;
};

// (logits)
struct Scores {
  ScoreKind kind = ScoreKind::kIdentity;
  float logit_scale = 1;
};

// (boxes [batch, N, 4 or 4 * classes], scores [batch, N, 1 + classes], windows [batch, 4], and optionally
// a mask [N, 1] or [batch, N, 1] that is 0 for rows to leave out): [batch, max_total_detections, kColumns],
// best first, padded with zeros.
struct Nms {
  enum Column { kBox = 0, kScore = 4, kClass, kSource, kColumns };

  NmsSettings settings;
};

// (codes [batch, N, 4 or 4 * classes], targets [batch, N, 4], labels [batch, N, 1]): each row's Huber loss.
// With a code for each class, the label picks one.
struct BoxLoss {
  float delta = 1;
};

// (logits [batch, N, 1 + classes], labels [batch, N, 1]): each row's loss. The label is the column whose
// target is 1; a negative one leaves them all 0.
struct ClassLoss {
  ClassLossKind kind;
};

// (x, weights): the one number scale * sum(x * weights). The weights get no gradient.
struct WeightedSum {
  float scale = 1;
};

}  // namespace op

using Op = std::variant<op::Input, op::Conv, op::Depthwise, op::Bias, op::BatchNorm, op::Activation, op::Add,
                        op::Dropout, op::Concat, op::MaxPool, op::AveragePool, op::SpatialMean, op::Upsample,
                        op::CropAndResize, op::JoinRows, op::Columns, op::Anchors, op::Inside,
                        op::DecodeBoxes, op::Scores, op::Nms, op::BoxLoss, op::ClassLoss, op::WeightedSum>;

}  // namespace boxwright
