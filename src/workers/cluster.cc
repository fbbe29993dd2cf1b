#include "workers/cluster.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

#include "base/spelling.h"
#include "base/tally.h"
#include "base/text.h"

namespace boxwright {
namespace {

using Json = nlohmann::json;
using Role = Cluster::Role;

constexpr int kLastPort = 65535;
constexpr int kTorchPort = 29500;

struct TaskType {
  const char* name;
  Role role;
  bool is_primary = false;
};

// In the order of their ranks.
constexpr std::array<TaskType, 9> kTaskTypes = {{{"workerpool0", Role::kWorker, true},
                                                 {"chief", Role::kWorker, true},
                                                 {"master", Role::kWorker, true},
                                                 {"workerpool1", Role::kWorker},
                                                 {"worker", Role::kWorker},
                                                 {"workerpool2", Role::kIdle},
                                                 {"ps", Role::kIdle},
                                                 {"workerpool3", Role::kEvaluator},
                                                 {"evaluator", Role::kEvaluator}}};

std::optional<int> WholeNumber(std::string_view text, int least, int most) {
  int number = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (fault != std::errc() || end != text.data() + text.size() || number < least || number > most)
    return std::nullopt;
  return number;
}

// Reads CLUSTER_SPEC or TF_CONFIG. They differ only in the names of their tasks, and either takes all.
class SpecReader {
 public:
  explicit SpecReader(const char* variable) { cluster_.source = variable; }

  // None if it names no machine and no task.
  std::optional<Cluster> Read(const std::string& text) && {
    if (text.empty()) return std::nullopt;
    const Json spec = Json::parse(text, nullptr, false);
    if (!spec.is_object()) throw Malformed(fmt::format("'{}' is not a JSON object", Shown(text)));
    const Json& pools = Member(spec, "cluster");
    const Json& task = Member(spec, "task");
    if (pools.empty() && task.empty()) return std::nullopt;
    for (const auto& pool : pools.items()) TypeNamed(pool.key());
    ReadTask(task, pools);
    for (const TaskType& type : kTaskTypes) {
      if (pools.contains(type.name)) ReadPool(type, pools[type.name]);
    }
    cluster_.size = std::max(static_cast<int>(cluster_.hosts.size()), 1);
    if (cluster_.size == 1 || cluster_.role != Role::kWorker) return cluster_;
    if (type_ == nullptr) throw Malformed("there is no task.type, so this worker cannot tell which it is");
    const auto own = cluster_.hosts.begin() + cluster_.rank;
    cluster_.size_here = static_cast<int>(std::ranges::count(cluster_.hosts, *own));
    cluster_.rank_here = static_cast<int>(std::count(cluster_.hosts.begin(), own, *own));
    return cluster_;
  }

 private:
  Error Malformed(std::string message, const std::string& hint = "") const {
    return {"cluster-malformed", cluster_.source, std::move(message),
            hint + R"(It should be like {"cluster": {"chief": ["a:2222"], "worker": ["b:2222"]}, )"
                   R"("task": {"type": "worker", "index": 0}}.)"};
  }

  Error Contradictory(std::string message) const {
    return {"cluster-contradictory", cluster_.source, std::move(message),
            "Give every machine the same \"cluster\", and each a \"task\" of its own from it."};
  }

  const Json& Member(const Json& spec, const char* name) const {
    static const Json kNone = Json::object();
    if (!spec.contains(name) || spec[name].is_null()) return kNone;
    if (!spec[name].is_object()) throw Malformed(fmt::format("\"{}\" is not an object", name));
    return spec[name];
  }

  const TaskType& TypeNamed(const std::string& name) const {
    std::vector<std::string> names;
    for (const TaskType& type : kTaskTypes) {
      if (name == type.name) return type;
      names.emplace_back(type.name);
    }
    throw Malformed(fmt::format("\"{}\" is not a type of task", Shown(name)), Suggest(name, names) + " ");
  }

  static std::string TextOf(const Json& value) {
    if (value.is_string()) return value;
    return value.is_structured() ? value.type_name() : value.dump();
  }

  void ReadTask(const Json& task, const Json& pools) {
    if (!task.contains("type")) return;
    type_ = &TypeNamed(TextOf(task["type"]));
    const std::string index = task.contains("index") ? TextOf(task["index"]) : "0";
    const std::optional<int> number = WholeNumber(index, 0, kMostWorkers - 1);
    if (!number) throw Malformed(fmt::format("task.index is \"{}\", not a count from 0", Shown(index)));
    index_ = *number;
    cluster_.role = type_->role == Role::kEvaluator && index_ > 0 ? Role::kIdle : type_->role;
    // TensorFlow leaves the evaluator out of the cluster, and a job of one machine may have no cluster.
    if (pools.contains(type_->name) || type_->role == Role::kEvaluator || (pools.empty() && index_ == 0))
      return;
    throw Contradictory(fmt::format("the task is {} {}, which the cluster lacks", type_->name, index_));
  }

  void ReadPool(const TaskType& type, const Json& pool) {
    if (!pool.is_array()) throw Malformed(fmt::format("cluster.{} is not a list", type.name));
    if (&type == type_ && index_ >= std::ssize(pool)) {
      throw Contradictory(fmt::format("task.index is {}, but cluster.{} lists {}, counted from 0", index_,
                                      type.name, Counted(std::ssize(pool), "machine")));
    }
    if (type.role != Role::kWorker) return;
    if (type.is_primary && cluster_.hosts.size() + pool.size() > 1)
      throw Contradictory(fmt::format("with cluster.{}, there is more than one primary", type.name));
    if (cluster_.hosts.size() + pool.size() > kMostWorkers)
      throw Malformed(fmt::format("it lists more than {} workers", kMostWorkers));
    if (&type == type_) cluster_.rank = static_cast<int>(cluster_.hosts.size()) + index_;
    for (const Json& address : pool) AddWorker(TextOf(address));
  }

  void AddWorker(const std::string& address) {
    const size_t colon = std::min(address.rfind(':'), address.size());
    std::string host = address.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    const std::optional<int> port =
        WholeNumber(address.substr(std::min(colon + 1, address.size())), 1, kLastPort);
    if (!port || host.empty() || host.find_first_of("/ ") != std::string::npos)
      throw Malformed(fmt::format("\"{}\" is not HOST:PORT", Shown(address)));
    if (!addresses_.insert(address).second)
      throw Contradictory(fmt::format("it lists {} twice", Shown(address)));
    if (cluster_.hosts.empty()) {
      cluster_.primary_host = host;
      cluster_.port = *port;
    }
    cluster_.hosts.push_back(std::move(host));
  }

  Cluster cluster_;
  const TaskType* type_ = nullptr;
  int index_ = 0;
  std::set<std::string> addresses_;
};

std::optional<Cluster> ReadRanks(const Environment& environment) {
  const auto refusal = [](const char* code, const char* name, std::string message) {
    return Error(code, name, std::move(message),
                 "Set WORLD_SIZE to the number of workers, RANK to this one's number from 0, and MASTER_ADDR "
                 "and MASTER_PORT to where rank 0 is. For one worker, set none of them.");
  };
  const auto number = [&](const char* name, int least, int most, std::optional<int> otherwise = {}) {
    const std::string text = environment(name);
    if (const std::optional<int> value = text.empty() ? otherwise : WholeNumber(text, least, most))
      return *value;
    throw refusal("cluster-malformed", name,
                  text.empty()
                      ? "it is not set"
                      : fmt::format("\"{}\" is not a whole number from {} to {}", Shown(text), least, most));
  };
  if (environment("RANK").empty() && environment("WORLD_SIZE").empty()) return std::nullopt;
  Cluster cluster = {.size = number("WORLD_SIZE", 1, kMostWorkers), .source = "WORLD_SIZE"};
  cluster.rank = number("RANK", 0, kMostWorkers - 1, cluster.size == 1 ? std::optional(0) : std::nullopt);
  if (cluster.rank >= cluster.size) {
    throw refusal("cluster-contradictory", "RANK",
                  fmt::format("it is {}, but WORLD_SIZE is {}", cluster.rank, cluster.size));
  }
  if (cluster.size == 1) return cluster;
  cluster.size_here = number("LOCAL_WORLD_SIZE", 1, cluster.size, 1);
  cluster.rank_here = cluster.size_here == 1
                          ? 0
                          : number("LOCAL_RANK", 0, cluster.size_here - 1, cluster.rank % cluster.size_here);
  cluster.primary_host = environment("MASTER_ADDR");
  if (cluster.primary_host.empty()) throw refusal("cluster-malformed", "MASTER_ADDR", "it is not set");
  if (std::ranges::count(cluster.primary_host, ':') == 1) {
    throw refusal(
        "cluster-malformed", "MASTER_ADDR",
        fmt::format("\"{}\" has a port, which belongs in MASTER_PORT", Shown(cluster.primary_host)));
  }
  cluster.port = number("MASTER_PORT", 1, kLastPort, kTorchPort);
  return cluster;
}

// A cloud sets several of them, and may count its servers in WORLD_SIZE, so one that is passed over stops
// nothing.
void WarnOfOthers(std::span<const std::function<std::optional<Cluster>()>> readers, Cluster& used) {
  for (const auto& read : readers) {
    Tally().Attempt([&] {
      const std::optional<Cluster> other = read();
      if (!other || (other->rank == used.rank && other->size == used.size)) return;
      used.findings.push_back(
          {Severity::kWarning, "cluster-contradictory", other->source,
           fmt::format("it would make this rank {} of {}, but {} comes first, and makes it rank {} of {}",
                       other->rank, other->size, used.source, used.rank, used.size),
           "Unset the one that is not meant."});
    });
  }
}

}  // namespace

std::string Cluster::NameOf(int worker) const {
  if (worker == 0) return fmt::format("the primary ({})", primary_host);
  return hosts.empty() ? fmt::format("worker {}", worker)
                       : fmt::format("worker {} ({})", worker, hosts[worker]);
}

Cluster ReadCluster(const Environment& environment, std::optional<int> num_workers) {
  const std::array<std::function<std::optional<Cluster>()>, 3> readers = {
      [&] { return SpecReader("CLUSTER_SPEC").Read(environment("CLUSTER_SPEC")); },
      [&] { return SpecReader("TF_CONFIG").Read(environment("TF_CONFIG")); },
      [&] { return ReadRanks(environment); }};
  for (size_t i = 0; i < readers.size(); ++i) {
    std::optional<Cluster> cluster = readers[i]();
    if (!cluster) continue;
    if (cluster->role != Role::kWorker) return *cluster;
    WarnOfOthers(std::span(readers).subspan(i + 1), *cluster);
    if (cluster->size == 1 || num_workers.value_or(cluster->size) == cluster->size) return *cluster;
    throw Error("cluster-contradictory", "--num_workers",
                fmt::format("it is {}, but {} gives {} workers, counting the primary", *num_workers,
                            cluster->source, cluster->size),
                "Leave it out.");
  }
  return {};
}

}  // namespace boxwright
