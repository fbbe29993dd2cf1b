#include "train/machine.h"

#include <gmock/gmock.h>

#include "storage/files.h"
#include "storage/writers.h"
#include "support/files.h"

namespace boxwright {
namespace {

class MachineTest : public ::testing::Test {
 protected:
  MachineTest() { Write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n"); }

  void Write(std::string_view path, std::string_view text) const {
    MakeFolders(ParentFolder(root_ / path));
    WriteFile(root_ / path, text);
  }

  testing::TemporaryFolder root_;
};

TEST_F(MachineTest, WithoutLimitsAllThatIsAvailableCounts) {
  const int cores = UsableCores(root_.path());
  Write("proc/self/cgroup", "0::/job\n");
  Write("sys/fs/cgroup/job/memory.max", "max\n");
  Write("sys/fs/cgroup/job/cpu.max", "max 100000\n");
  EXPECT_EQ(AvailableBytes(root_.path()), 8000 * 1024);
  EXPECT_EQ(UsableCores(root_.path()), cores);
}

TEST_F(MachineTest, AParentsLimitCountsAndCachedFilesGiveWay) {
  Write("proc/self/cgroup", "0::/user/job\n");
  Write("sys/fs/cgroup/user/job/memory.max", "7000\n");
  Write("sys/fs/cgroup/user/memory.max", "5000\n");
  Write("sys/fs/cgroup/user/memory.current", "3000\n");
  Write("sys/fs/cgroup/user/memory.stat", "anon 1000\ninactive_file 1500\nactive_file 500\n");
  Write("sys/fs/cgroup/user/cpu.max", "50000 100000\n");
  EXPECT_EQ(AvailableBytes(root_.path()), 4000);
  EXPECT_EQ(UsableCores(root_.path()), 1);
}

TEST_F(MachineTest, AContainerOfTheFirstVersionSeesItsCgroupAsTheRoot) {
  Write("proc/self/cgroup", "5:memory:/docker/a1\n3:cpu,cpuacct:/docker/a1\n");
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  Write("sys/fs/cgroup/memory/memory.usage_in_bytes", "3000\n");
  Write("sys/fs/cgroup/memory/memory.stat", "total_inactive_file 1000\n");
  Write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
  Write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(AvailableBytes(root_.path()), 3000);
  EXPECT_EQ(UsableCores(root_.path()), 1);
}

}  // namespace
}  // namespace boxwright
