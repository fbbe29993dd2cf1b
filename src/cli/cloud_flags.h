#pragma once

#include <CLI/CLI.hpp>

#include "cli/arguments.h"
#include "cli/validators.h"

namespace boxwright::cli {

inline CLI::Option* AddJobFileFlag(CLI::App& app, CloudArguments& cloud, cloud::CloudOptions::Use use,
                                   const std::string& about) {
  app.preparse_callback([&cloud, use](size_t) { cloud.options.use = use; });
  return app.add_option("--job", cloud.options.job_file, about)->transform(Path());
}

inline void AddCloudCheckFlags(CLI::App& app, CloudArguments& cloud) {
  AddJobFileFlag(app, cloud, cloud::CloudOptions::Use::kCheck,
                 "Check this cloud job's file too, and the job on its machines");
}

inline void AddCloudPlanFlags(CLI::App& app, CloudArguments& cloud) {
  AddJobFileFlag(app, cloud, cloud::CloudOptions::Use::kPlan,
                 "Estimate for the machines of this cloud job's file");
}

inline void AddSubmitFlags(CLI::App& app, CloudArguments& cloud) {
  using Use = cloud::CloudOptions::Use;
  AddJobFileFlag(app, cloud, Use::kSubmit, "The job's file, for Vertex AI or AI Platform")->required();
  app.add_option("--image", cloud.options.overrides.image,
                 "The address of Boxwright's image (the file's imageUri)");
  app.add_option("--staging", cloud.options.staging,
                 "The gs:// folder for local files and a relative --model_dir (the job's own output folder)")
      ->check([](const std::string& text) {
        return text.starts_with("gs://") && text.size() > 5 ? ""
                                                            : "it must be gs://BUCKET or a folder in one";
      });
  app.add_option("--project", cloud.submit.project, "The project's id (GOOGLE_CLOUD_PROJECT)");
  app.add_option("--region", cloud.options.overrides.region, "Where it runs (the file's, or us-central1)");
  CLI::Option* dry_run = app.add_flag_callback(
      "--dry_run", [&cloud] { cloud.options.use = Use::kDryRun; }, "Print the request, and change nothing");
  CLI::Option* again =
      app.add_flag("--again", cloud.submit.again, "Start a new job even if the same one has run before");
  app.add_flag_callback(
         "--cancel", [&cloud] { cloud.options.use = Use::kCancel; },
         "Cancel the job that runs for this model folder")
      ->excludes(dry_run)
      ->excludes(again);
  app.add_flag_callback(
      "--no_wait", [&cloud] { cloud.submit.waits = false; }, "Do not follow the job to its end");
  app.add_option("--poll_seconds", cloud.submit.poll_seconds,
                 "The time between looks at the job's state (15)")
      ->transform(Within(0.01, 3600.0, "a number of seconds up to 3600"));
  app.add_flag("--json", "Print the result as one JSON document")->disable_flag_override();
}

}  // namespace boxwright::cli
