#pragma once

#include <optional>
#include <span>

#include "cloud/field.h"
#include "plan/cloud_machine.h"

namespace boxwright::cloud {

// The first two of a CustomJob's pools, whose machines train. The second may be empty or missing.
std::span<const Field> TrainingPools(const Field& job);

// About the machines, accelerators, counts, roles and disks of the pools.
Findings JudgeMachines(const Field& job);

struct Fleet {
  int64_t workers = 1;
  std::optional<CloudMachine> machine;  // That with the least memory, if all are known.
  Field machine_type;
  Field accelerator;  // Absent unless every worker has one. That with the least memory.
  int64_t gpus = 0;   // On the first machine.
  Field worker_count;
  Field disk_size;  // The smallest, in GB.
};

Fleet FleetOf(const Field& job);

}  // namespace boxwright::cloud
