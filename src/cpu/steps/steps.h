#pragma once

#include <memory>

#include "base/overloaded.h"
#include "cpu/step.h"

namespace boxwright::cpu {

// Stores its input's values. It gives a bias, batch norm or activation a tensor to be the epilogue of,
// and a plain array to those that cannot apply an epilogue themselves.
std::unique_ptr<Step> MakeCopy(StepParts parts);

// A 1x1 layer with an epilogue that neither clamps nor needs moments, scaled and added to the last input. To
// run backward it must learn, and its output must have an activation alone.
std::unique_ptr<Step> MakeResidualConv(const op::Conv& op, Epilogue epilogue, float scale, StepParts parts);

// A 1x1 layer with an epilogue that needs no moments, and then a 3x3 depthwise one. It cannot run backward.
std::unique_ptr<Step> MakeExpandedDepthwise(const op::Conv& conv, Epilogue epilogue,
                                            const op::Depthwise& depthwise, StepParts parts);

// These apply the epilogues of their inputs.
// A 1x1 layer may have up to kMostConvInputs, which it joins along their channels. All or none take a
// gradient.
inline constexpr size_t kMostConvInputs = 4;
std::unique_ptr<Step> MakeStep(const op::Conv& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::TransposedConv& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::Depthwise& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::MaxPool& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::AveragePool& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::Add& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::Blend& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::Gate& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::Dropout& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::Concat& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::SpatialMean& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::Upsample& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::JoinRows& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::Anchors& op, StepParts parts);

// These need inputs with none.
std::unique_ptr<Step> MakeStep(const op::CropAndResize& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::Columns& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::Inside& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::DecodeBoxes& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::Scores& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::Nms& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::Peaks& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::BoxLoss& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::ClassLoss& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::HeatLoss& op, StepParts parts);
std::unique_ptr<Step> MakeStep(const op::WeightedSum& op, StepParts parts);

template <typename T>
concept NeedsPlainInputs =
    OneOf<T, op::CropAndResize, op::Columns, op::Inside, op::DecodeBoxes, op::Scores, op::Nms, op::Peaks,
          op::BoxLoss, op::ClassLoss, op::HeatLoss, op::WeightedSum>;

}  // namespace boxwright::cpu
