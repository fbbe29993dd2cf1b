#include "workers/cluster.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <map>

namespace boxwright {
namespace {

using Role = Cluster::Role;
using Variables = std::map<std::string, std::string>;
using testing::HasSubstr;

Cluster Read(Variables variables, std::optional<int> num_workers = std::nullopt) {
  return ReadCluster([&](const char* name) { return variables[name]; }, num_workers);
}

std::string Refusal(const Variables& variables, std::optional<int> num_workers = std::nullopt) {
  try {
    Read(variables, num_workers);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

Variables Vertex(const std::string& type, int index) {
  return {
      {"CLUSTER_SPEC",
       fmt::format(R"({{"cluster": {{"workerpool3": ["e:1", "f:1"], "workerpool1": ["b:1", "b:2", "[::1]:3"],
                           "workerpool2": ["s:1"], "workerpool0": ["a:2222"]}},
                           "environment": "cloud", "task": {{"type": "{}", "index": {}}}, "job": "x"}})",
                   type, index)}};
}

TEST(Cluster, RanksRunThroughThePoolsThatTrain) {
  const Cluster cluster = Read(Vertex("workerpool1", 1), 4);
  EXPECT_EQ(std::tuple(cluster.rank, cluster.size, cluster.rank_here, cluster.size_here),
            std::tuple(2, 4, 1, 2));
  EXPECT_EQ(std::tuple(cluster.primary_host, cluster.port), std::tuple("a", 2222));
  EXPECT_EQ(cluster.NameOf(3), "worker 3 (::1)");
  EXPECT_EQ(Read(Vertex("workerpool0", 0)).rank, 0);
  EXPECT_EQ(Read(Vertex("workerpool2", 0)).role, Role::kIdle);
  EXPECT_EQ(Read(Vertex("workerpool3", 0)).role, Role::kEvaluator);
  EXPECT_EQ(Read(Vertex("workerpool3", 1)).role, Role::kIdle);
}

TEST(Cluster, WithoutAChiefTheFirstWorkerIsThePrimary) {
  const Cluster cluster =
      Read({{"TF_CONFIG",
             R"({"cluster": {"worker": ["a:1", "b:2"]}, "task": {"type": "worker", "index": "1"}})"}});
  EXPECT_EQ(std::tuple(cluster.rank, cluster.size, cluster.primary_host), std::tuple(1, 2, "a"));
}

TEST(Cluster, SettingsThatNameNobodyElseGiveOneWorker) {
  for (const Variables& variables : std::vector<Variables>{
           {},
           {{"TF_CONFIG", "{}"}},
           {{"TF_CONFIG", R"({"environment": "cloud", "task": {"type": "master", "index": 0}})"}},
           {{"CLUSTER_SPEC", R"({"cluster": {"workerpool0": ["localhost:2222"]}})"}},
           {{"WORLD_SIZE", "1"}}}) {
    const Cluster cluster = Read(variables, 3);
    EXPECT_EQ(std::tuple(cluster.role, cluster.rank, cluster.size), std::tuple(Role::kWorker, 0, 1));
  }
}

TEST(Cluster, TheFirstVariableCountsAndADifferentOneDrawsAWarning) {
  Variables variables = Vertex("workerpool1", 0);
  variables.insert({{"RANK", "1"}, {"WORLD_SIZE", "4"}, {"MASTER_ADDR", "m"}});
  EXPECT_THAT(Read(variables).findings, testing::IsEmpty());
  variables["WORLD_SIZE"] = "5";
  EXPECT_EQ(Read(variables).size, 4);
  EXPECT_THAT(Read(variables).findings.at(0).message, HasSubstr("rank 1 of 5"));
  variables.erase("CLUSTER_SPEC");
  EXPECT_EQ(std::tuple(Read(variables).size, Read(variables).port), std::tuple(5, 29500));
}

TEST(Cluster, FaultsAreNamed) {
  const auto spec = [](const char* pools, const char* task = R"({"type": "worker"})") {
    return Variables{{"TF_CONFIG", fmt::format(R"({{"cluster": {}, "task": {}}})", pools, task)}};
  };
  const std::vector<std::pair<Variables, std::string>> cases = {
      {{{"CLUSTER_SPEC", "{'cluster': 1}"}}, "not a JSON object"},
      {{{"CLUSTER_SPEC", std::string(100000, '[')}}, "not a JSON object"},
      {spec("[1]"), "\"cluster\" is not an object"},
      {spec(R"({"workers": ["a:1"]})"), "worker?"},
      {spec(R"({"worker": "a:1"})"), "not a list"},
      {spec(R"({"worker": ["a:1", "b"]})"), "\"b\" is not HOST:PORT"},
      {spec(R"({"worker": ["a:1", "b:65536"]})"), "not HOST:PORT"},
      {spec(R"({"worker": ["a:1", "a:1"]})"), "twice"},
      {spec(R"({"worker": ["a:1", "b:1"]})", "{}"), "no task.type"},
      {spec(R"({"worker": ["a:1", "b:1"]})", R"({"type": "worker", "index": 2})"), "lists 2 machines"},
      {spec(R"({"worker": ["a:1", "b:1"]})", R"({"type": "worker", "index": -1})"), "not a count"},
      {spec(R"({"chief": ["a:1"]})"), "the cluster lacks"},
      {spec(R"({"chief": ["a:1"], "master": ["b:1"], "worker": ["c:1"]})"), "more than one primary"},
      {{{"RANK", "1"}}, "WORLD_SIZE: it is not set"},
      {{{"WORLD_SIZE", "2"}}, "RANK: it is not set"},
      {{{"RANK", "2"}, {"WORLD_SIZE", "2"}}, "but WORLD_SIZE is 2"},
      {{{"RANK", "1.0"}, {"WORLD_SIZE", "2"}}, "not a whole number"},
      {{{"RANK", "0"}, {"WORLD_SIZE", "2"}}, "MASTER_ADDR: it is not set"},
      {{{"RANK", "0"}, {"WORLD_SIZE", "2"}, {"MASTER_ADDR", "a:1"}}, "belongs in MASTER_PORT"}};
  for (const auto& [variables, cause] : cases) EXPECT_THAT(Refusal(variables), HasSubstr(cause));
  EXPECT_THAT(Refusal(Vertex("workerpool0", 0), 3), HasSubstr("it is 3, but CLUSTER_SPEC gives 4"));
}

}  // namespace
}  // namespace boxwright
