#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <string>
#include <vector>

#include "cli/convert_flags.h"
#include "init/init.h"

namespace boxwright::cli {

// All but --threads and --json.
inline void AddInitFlags(CLI::App& app, InitOptions& options) {
  app.add_option("data", options.source.images, "A folder of photos, with their annotations in or below it")
      ->required()
      ->transform(Path());
  app.add_option("--out", options.out, "The folder for the job")->required()->transform(Path());
  app.add_option("--time", options.seconds, "How long training may take (10m)")
      ->transform(Seconds())
      ->type_name("TIME");
  std::vector<std::string> names;
  names.reserve(kModelChoices.size());
  for (const ModelChoice& model : kModelChoices) names.emplace_back(model.name);
  app.add_option_function<std::string>(
         "--model",
         [&](const std::string& name) {
           options.model = *std::ranges::find(kModelChoices, name, &ModelChoice::name);
         },
         "The detector (the first)")
      ->transform(CLI::IsMember(names, CLI::ignore_case));
  app.add_option("--annotations", options.source.annotations, "Where they are, if not among the photos")
      ->transform(Path());
  AddReadingFlags(app, options.source, options.clip_boxes);
  app.add_option("--eval_fraction", options.eval_fraction,
                 "The share of photos to hold out (0.15), in place of the data's own split")
      ->transform(Share());
  app.add_option("--seed", options.seed, "Chooses the photos to hold out (0)")->transform(AtLeast(0));
}

}  // namespace boxwright::cli
