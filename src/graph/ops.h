#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <variant>
#include <vector>

#include "base/overloaded.h"
#include "detection/anchors.h"
#include "detection/box_coder.h"
#include "detection/centers.h"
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

// (image). The kernel is [height, width, in, out]; the first three may be merged into one.
struct Conv {
  Window window;
  VariableId kernel = 0;
};

// (image): what a Conv's way back does, so each side grows by the stride. The padding is kSame, and the
// kernel [height, width, out, in].
struct TransposedConv {
  Window window;
  VariableId kernel = 0;
};

// (image). The kernel is [height, width, channels], whose last dimension may be split in two.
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
  bool unbiased = true;          // The moving variance follows the batch's times n / (n - 1).
};

// (x)
struct Activation {
  ActivationKind kind = ActivationKind::kRelu;
};

// (a, b): a + scale * b.
struct Add {
  float scale = 1;
};

// (images...): their sum, each times a share that follows from its weight.
struct Blend {
  BlendKind kind = BlendKind::kFastAttention;
  VariableId weights = 0;
};

// (image, gates [batch, 1, 1, channels]): their product.
struct Gate {};

// (x): in training, zeroes elements at random and divides the rest by the probability.
struct Dropout {
  float keep_probability = 1;
  bool whole_images = false;  // One draw serves all of an image.
};

// (images...): joined along their channels.
struct Concat {};

// (image). Padding takes no part in a pool. The first of equal maxima gets the gradient.
struct MaxPool {
  Window window;
  bool pads_with_zeros = false;  // Which do take part.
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
  // For a level of a pyramid: a box whose area is not from the first up to the second gives zeros.
  float least_area = -std::numeric_limits<float>::infinity();
  float too_large_area = std::numeric_limits<float>::infinity();
};

// (image, arrays...): the arrays' elements, image by image, as [batch, rows, columns].
struct JoinRows {
  int columns = 1;
};

// (x): these of its channels, in this order. No gradient.
struct Columns {
  std::vector<int> picks;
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

// (boxes [batch, N, 4 or 4 * classes], scores [batch, N, first_class_column + classes], windows [batch, 4],
// and optionally a mask [N, 1] or [batch, N, 1] that is 0 for rows to leave out):
// [batch, max_total_detections, kColumns], best first, padded with zeros.
struct Nms {
  enum Column { kBox = 0, kScore = 4, kClass, kSource, kColumns };

  NmsSettings settings;
  int first_class_column = 1;  // 0 if there is no column for the background.
};

// (maps of scores, sizes and offsets, and windows [batch, 4] in cells): rows as Nms gives them.
struct Peaks {
  PeakSettings settings;
};

// (codes [batch, N, 4 or 4 * classes], targets [batch, N, 4], labels [batch, N, 1]): each row's Huber loss.
// With a code for each class, the label picks one.
struct BoxLoss {
  float delta = 1;
};

// (logits [batch, N, columns], labels [batch, N, 1]): each row's loss. The label is the column whose
// target is 1; a negative one leaves them all 0.
struct ClassLoss {
  ClassLossKind kind;
};

// (logits, weights), both [batch, N, classes]: each row's sum of focal losses, each times its weight's size.
// The target is 1 where the weight is negative, and else 0.
struct HeatLoss {
  static constexpr float kLargestLogit = 9.2102404F;  // They are clamped, for scores of 1e-4 to 1 - 1e-4.

  float gamma = 2;
};

// (x, weights): the one number scale * sum(x * weights). The weights get no gradient.
struct WeightedSum {
  float scale = 1;
};

}  // namespace op

template <typename T>
concept KernelOp = OneOf<T, op::Conv, op::TransposedConv, op::Depthwise>;

using Op = std::variant<op::Input, op::Conv, op::TransposedConv, op::Depthwise, op::Bias, op::BatchNorm,
                        op::Activation, op::Add, op::Blend, op::Gate, op::Dropout, op::Concat, op::MaxPool,
                        op::AveragePool, op::SpatialMean, op::Upsample, op::CropAndResize, op::JoinRows,
                        op::Columns, op::Anchors, op::Inside, op::DecodeBoxes, op::Scores, op::Nms, op::Peaks,
                        op::BoxLoss, op::ClassLoss, op::HeatLoss, op::WeightedSum>;

}  // namespace boxwright
