#include "cli/profile_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "cli/text.h"

namespace boxwright::cli {
namespace {

constexpr size_t kMostLayers = 60;

std::string Seconds(double seconds) { return fmt::format("{:.3f}", seconds); }
std::string Share(double part, double whole) { return fmt::format("{:.1f}%", 100 * part / whole); }
std::string Mebibytes(int64_t bytes) {
  return bytes == 0 ? "-" : fmt::format("{:.1f}", static_cast<double>(bytes) / (1 << 20));
}
std::string OfPeak(const cpu::Cost& cost, double peak) {
  return cost.operations == 0 ? "-" : fmt::format("{:.0f}%", 100 * cost.operations / cost.seconds / peak);
}

std::string PhaseTable(const cpu::Profile& profile) {
  std::vector<std::pair<std::string, cpu::PhaseCost>> phases(profile.phases.begin(), profile.phases.end());
  std::ranges::sort(phases, std::greater(), [](const auto& entry) { return entry.second.seconds; });
  cpu::PhaseCost all;
  for (const auto& [name, cost] : phases) {
    all = {{all.seconds + cost.seconds, all.operations + cost.operations},
           all.wide_seconds + cost.wide_seconds,
           all.narrow_seconds + cost.narrow_seconds,
           std::max(all.bytes, cost.bytes)};
  }
  phases.emplace_back("all phases", all);
  std::vector<Row> rows = {{"phase", "seconds", "share", "of peak", "arena MiB", "serial",
                            fmt::format("under {} pieces", cpu::Profile::kManyPieces)}};
  for (const auto& [name, cost] : phases) {
    const double serial = std::max(cost.seconds - cost.wide_seconds - cost.narrow_seconds, 0.0);
    rows.push_back({name, Seconds(cost.seconds), Share(cost.seconds, all.seconds), OfPeak(cost, profile.peak),
                    Mebibytes(cost.bytes), fmt::format("{:.2f}%", 100 * serial / all.seconds),
                    Share(cost.narrow_seconds, all.seconds)});
  }
  return Table(rows);
}

std::string LayerTable(const cpu::Profile& profile) {
  std::vector<std::pair<std::string, cpu::LayerCost>> layers(profile.layers.begin(), profile.layers.end());
  const auto seconds = [](const auto& entry) {
    return entry.second.forward.seconds + entry.second.backward.seconds;
  };
  double all = 0;
  for (const auto& entry : layers) all += seconds(entry);
  std::ranges::sort(layers, std::greater(), seconds);
  layers.resize(std::min(layers.size(), kMostLayers));
  std::vector<Row> rows = {
      {"layer", "forward, s", "of peak", "backward, s", "of peak", "share", "output MiB"}};
  for (const auto& entry : layers) {
    const cpu::LayerCost& cost = entry.second;
    rows.push_back({entry.first, Seconds(cost.forward.seconds), OfPeak(cost.forward, profile.peak),
                    Seconds(cost.backward.seconds), OfPeak(cost.backward, profile.peak),
                    Share(seconds(entry), all), Mebibytes(cost.bytes)});
  }
  return Table(rows);
}

}  // namespace

std::string ProfileReport(const cpu::Profile& profile) {
  return fmt::format(
      "{}\n{}\nThe peak is {:.0f} GFLOP/s. Work that is skipped counts as done, so a share of it can "
      "pass 100%.",
      PhaseTable(profile), LayerTable(profile), profile.peak / 1e9);
}

}  // namespace boxwright::cli
