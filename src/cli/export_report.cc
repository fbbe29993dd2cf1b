#include "cli/export_report.h"

#include <fmt/format.h>

#include <array>
#include <utility>

namespace boxwright::cli {
namespace {

constexpr const char* kStart = R"(
# {title}
import numpy as np
from PIL import Image, ImageOps
labels = open({labels:?}, encoding="utf-8").read().splitlines()
photo = ImageOps.exif_transpose(Image.open("photo.jpg")).convert("RGB")
)";

constexpr const char* kTensorFlow = R"(import tensorflow as tf
found = tf.saved_model.load({path:?})({input})
boxes, ids, scores = (found["detection_" + name][0].numpy() for name in ("boxes", "classes", "scores"))
)";

constexpr const char* kOnnx = R"(import onnxruntime
names = ["detection_boxes", "detection_classes", "detection_scores"]
(boxes,), (ids,), (scores,) = onnxruntime.InferenceSession({path:?}).run(names, {{"input_tensor": {input}}})
)";

constexpr const char* kTflite = R"(from ai_edge_litert.interpreter import Interpreter
model = Interpreter({path:?}).get_signature_runner()
_, height, width, _ = model.get_input_details()["input"]["shape"]
found = model(input={input})
boxes, ids, scores = found["output_3"][0], found["output_2"][0] + 1, found["output_1"][0]
)";

constexpr const char* kEnd = R"(for box, class_id, score in zip(boxes, ids, scores):
    if score >= 0.3:
        print(labels[int(class_id) - 1], score, box)
)";

constexpr std::array kInputs = {"np.uint8(photo)[None]", "np.float32(photo)[None]",
                                R"(tf.stack([tf.io.read_file("photo.jpg")]))",
                                R"(tf.constant([tf.train.Example(features={"feature": {"image/encoded": {
    "bytes_list": {"value": [open("photo.jpg", "rb").read()]}}}}).SerializeToString()]))"};

struct Example {
  const char* title;
  const char* text;
  const char* input = nullptr;  // That of --input_type.
};

constexpr std::array<Example, 4> kExamples = {{
    {"With TensorFlow", kTensorFlow},
    {"With ONNX Runtime", kOnnx},
    {"With LiteRT", kTflite, "np.float32(photo.resize((width, height)))[None] / 127.5 - 1"},
    {"With LiteRT, in int8", kTflite, "np.uint8(photo.resize((width, height)))[None]"},
}};

}  // namespace

std::string ExportExamples(const ExportOptions& options) {
  std::string text;
  for (const ExportFormat format : options.formats) {
    const auto& [title, middle, own_input] = kExamples.at(std::to_underlying(format));
    const char* input = own_input != nullptr ? own_input : kInputs.at(std::to_underlying(options.input_type));
    text += fmt::format(fmt::runtime(std::string(kStart) + middle + kEnd), fmt::arg("title", title),
                        fmt::arg("labels", LabelsPath(options.out)),
                        fmt::arg("path", PathOf(format, options.out)), fmt::arg("input", input));
  }
  return text;
}

}  // namespace boxwright::cli
