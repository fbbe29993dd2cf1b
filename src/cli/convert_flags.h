#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <string>
#include <vector>

#include "cli/validators.h"
#include "prepare/convert.h"
#include "prepare/record_sets.h"

namespace boxwright::cli {

inline void AddReadingFlags(CLI::App& app, DataSource& source, bool& clip_boxes) {
  const auto& formats = kAnnotationFormatNames;
  app.add_option_function<std::string>(
         "--format",
         [&](const std::string& name) {
           source.format = static_cast<AnnotationFormat>(std::ranges::find(formats, name) - formats.begin());
         },
         "The annotations' format (told from the files)")
      ->transform(CLI::IsMember(std::vector<std::string>(formats.begin(), formats.end()), CLI::ignore_case));
  app.add_option("--image_list", source.image_list, "A file that names the photos to take, one a line")
      ->transform(Path());
  app.add_option("--class_names", source.class_names, "YOLO's list of classes (found near the annotations)")
      ->transform(Path());
  app.add_option_function<std::string>(
         "--unannotated", [&](const std::string& choice) { source.keep_unannotated = choice == "keep"; },
         "Keep photos with no annotation as background, or skip them (keep for YOLO, else skip)")
      ->transform(CLI::IsMember({"keep", "skip"}, CLI::ignore_case));
  app.add_flag("--clip_boxes", clip_boxes, "Cut boxes at the photo's edge, however far they reach");
}

// All but --threads and --json.
inline void AddConvertFlags(CLI::App& app, ConvertOptions& options) {
  app.add_option("--images", options.source.images, "The folder of the photos")
      ->required()
      ->transform(Path());
  app.add_option("--annotations", options.source.annotations, "A file, or a folder above the files")
      ->required()
      ->transform(Path());
  AddReadingFlags(app, options.source, options.clip_boxes);
  app.add_option("--output", options.output, "The TFRecord file to write")->required()->transform(Path());
  app.add_option("--label_map_path", options.label_map_path,
                 "The label map, written if there is none (label_map.pbtxt beside the output)")
      ->transform(Path());
  app.add_option("--num_shards", options.num_shards, "Write this many files, as OUTPUT-00000-of-00010")
      ->transform(Within(1, kMaxShards, fmt::format("a whole number from 1 to {}", kMaxShards)));
  CLI::Option* eval_output =
      app.add_option("--eval_output", options.eval_output, "Hold out some photos, and write them here")
          ->transform(Path());
  app.add_option("--eval_fraction", options.eval_fraction, "The share of photos to hold out (0.2)")
      ->transform(Share())
      ->needs(eval_output);
  app.add_option("--seed", options.seed, "Chooses the photos to hold out (0)")
      ->transform(AtLeast(0))
      ->needs(eval_output);
}

}  // namespace boxwright::cli
