#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cloud/job_file.h"
#include "train/training.h"

namespace boxwright::cloud {

// What a command line of train or eval says. The config and the model folder may be missing.
struct RunArguments {
  bool trains = true;
  std::optional<std::string> scored;  // The --checkpoint of an eval that waits for none.
  TrainOptions options;
  std::string config_override;
  std::optional<int64_t> sample_1_of_n_eval_examples;
  std::vector<std::string> allowed;
  Findings findings;  // Their `where` is a flag.
};

// The program's own parser, so that a job's args are judged by what will read them.
struct ArgumentReader {
  std::function<RunArguments(const std::vector<std::string>& words)> read;  // It throws for wrong usage.
  std::vector<std::string> flags;                                           // All of train's.
};

// The first pool's arguments, with `typed` over them. Faults in the args of any pool are added to `findings`.
// None if the first pool's cannot be read.
std::optional<RunArguments> ReadRunArguments(const JobFile& file, const RunArguments& typed,
                                             const ArgumentReader& reader, Findings& findings);

// The word of the args that names the config, whether with its flag or bare.
Field ConfigArgument(const Field& args);

}  // namespace boxwright::cloud
