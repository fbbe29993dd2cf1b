#include "plan/cloud_machine.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

namespace boxwright {
namespace {

constexpr int64_t kGiB = 1 << 30;

struct Family {
  std::string_view name;
  std::vector<int> vcpus;
  std::array<double, 3> gib_per_vcpu;  // Standard, highmem and highcpu; 0 if there is none.
};

std::vector<CloudMachine> AllMachines() {
  const std::vector<Family> families = {
      {"n1", {1, 2, 4, 8, 16, 32, 64, 96}, {3.75, 6.5, 0.9}},
      {"n2", {2, 4, 8, 16, 32, 48, 64, 80, 96, 128}, {4, 8, 1}},
      {"e2", {2, 4, 8, 16, 32}, {4, 8, 1}},
      {"c2", {4, 8, 16, 30, 60}, {4, 0, 0}},
      {"c3", {4, 8, 22, 44, 88, 176}, {4, 8, 2}},
      {"c4", {2, 4, 8, 16, 24, 32, 48, 96, 144, 192, 288}, {3.75, 7.75, 2}}};
  constexpr std::array kKinds = {"standard", "highmem", "highcpu"};
  std::map<std::string, CloudMachine> by_type;
  const auto add = [&](const std::string& type, int vcpus, double gib, const char* gpu = "", int gpus = 0) {
    if (gib > 0) by_type[type] = {type, vcpus, static_cast<int64_t>(gib * kGiB), gpu, gpus};
  };
  for (const Family& family : families) {
    for (const int vcpus : family.vcpus) {
      for (size_t kind = 0; kind < kKinds.size(); ++kind)
        add(fmt::format("{}-{}-{}", family.name, kKinds.at(kind), vcpus), vcpus,
            vcpus * family.gib_per_vcpu.at(kind));
    }
  }
  for (const char* absent : {"n1-highmem-1", "n1-highcpu-1", "n2-highcpu-128", "e2-highmem-32"})
    by_type.erase(absent);
  add("n2-highmem-128", 128, 864);
  add("c4-standard-2", 2, 7);
  add("c4-highmem-2", 2, 15);
  for (const int vcpus : {4, 8, 12, 16, 24, 32, 48, 96})
    add(fmt::format("g2-standard-{}", vcpus), vcpus, 4 * vcpus, "NVIDIA_L4",
        vcpus % 24 == 0 ? vcpus / 12 : 1);
  for (const int gpus : {1, 2, 4, 8}) {
    add(fmt::format("a2-highgpu-{}g", gpus), 12 * gpus, 85 * gpus, "NVIDIA_TESLA_A100", gpus);
    add(fmt::format("a2-ultragpu-{}g", gpus), 12 * gpus, 170 * gpus, "NVIDIA_A100_80GB", gpus);
    add(fmt::format("a3-highgpu-{}g", gpus), 26 * gpus, 234 * gpus, "NVIDIA_H100_80GB", gpus);
  }
  add("a2-megagpu-16g", 96, 1360, "NVIDIA_TESLA_A100", 16);

  std::vector<CloudMachine> machines;
  machines.reserve(by_type.size());
  for (const auto& [type, machine] : by_type) machines.push_back(machine);
  std::ranges::stable_sort(machines, {}, &CloudMachine::memory_bytes);
  return machines;
}

// For each count of a GPU, the most vCPUs that an n1 may have beside them.
const std::map<std::string_view, std::map<int, int>> kN1Limits = {
    {"NVIDIA_TESLA_T4", {{1, 16}, {2, 32}, {4, 96}}},
    {"NVIDIA_TESLA_P4", {{1, 16}, {2, 32}, {4, 96}}},
    {"NVIDIA_TESLA_V100", {{1, 8}, {2, 16}, {4, 32}, {8, 96}}},
    {"NVIDIA_TESLA_P100", {{1, 16}, {2, 32}, {4, 64}}}};

template <typename Item>
std::optional<Item> Find(const std::vector<Item>& items, std::string_view type) {
  const auto found = std::ranges::find(items, type, &Item::type);
  return found == items.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

bool CloudMachine::Takes(std::string_view gpu) const {
  return Family() == "n1" ? kN1Limits.contains(gpu) : gpu == built_in_gpu;
}

std::vector<int> CloudMachine::GpuCounts(std::string_view gpu) const {
  if (!Takes(gpu)) return {};
  if (Family() != "n1") return {built_in_gpus};
  std::vector<int> counts;
  for (const auto& [count, most_vcpus] : kN1Limits.at(gpu)) {
    if (vcpus <= most_vcpus) counts.push_back(count);
  }
  return counts;
}

const std::vector<CloudMachine>& CloudMachines() {
  static const std::vector<CloudMachine> kMachines = AllMachines();
  return kMachines;
}

const std::vector<CloudGpu>& CloudGpus() {
  static const std::vector<CloudGpu> kGpus = {{"NVIDIA_TESLA_P4", 8 * kGiB, false},
                                              {"NVIDIA_TESLA_T4", 16 * kGiB, false},
                                              {"NVIDIA_TESLA_P100", 16 * kGiB, false},
                                              {"NVIDIA_TESLA_V100", 16 * kGiB, false},
                                              {"NVIDIA_L4", 24 * kGiB},
                                              {"NVIDIA_TESLA_A100", 40 * kGiB},
                                              {"NVIDIA_A100_80GB", 80 * kGiB},
                                              {"NVIDIA_H100_80GB", 80 * kGiB}};
  return kGpus;
}

std::optional<CloudMachine> FindCloudMachine(std::string_view type) { return Find(CloudMachines(), type); }

std::optional<CloudGpu> FindCloudGpu(std::string_view type) { return Find(CloudGpus(), type); }

}  // namespace boxwright
