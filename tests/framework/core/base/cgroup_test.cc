#include "framework/core/base/cgroup.h"

#include "tests/support/host/testing.h"

namespace keel {
namespace {

TEST(CgroupTest, NothingIsLimitedWithoutCgroups) {
  const CgroupLimits limits = ReadCgroupLimits(TestFolder().path());
  EXPECT_EQ(limits.cores, CgroupLimits::kUnlimited);
  EXPECT_EQ(limits.free_bytes, CgroupLimits::kUnlimited);
}

TEST(CgroupTest, InVersion2TheTightestAncestorCounts) {
  const TestFolder root;
  root.Write("proc/self/cgroup", "0::/slurm/job_7/task_0\n");
  root.Write("proc/self/mountinfo",
             "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
             "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
  const fs::path job = "sys/fs/cgroup/slurm/job_7";
  root.Write(job.parent_path() / "cpu.max", "800000 100000\n");
  root.Write(job / "cpu.max", "250000 100000\n");
  root.Write(job / "memory.max", "10000\n");
  root.Write(job / "memory.current", "9000\n");
  root.Write(job / "memory.stat",
             "anon 2500\nfile 6500\nshmem 500\ninactive_file 4000\nactive_file 2000\n");
  root.Write(job / "task_0/cpu.max", "max 100000\n");
  root.Write(job / "task_0/memory.max", "max\n");
  root.Write(job / "task_0/memory.current", "1000\n");
  root.Write(job / "task_1/memory.max", "1\n");
  EXPECT_EQ(ReadCgroupLimits(root.path()).cores, 3);
  EXPECT_EQ(ReadCgroupLimits(root.path()).free_bytes, 10000 - 2500 - 500);

  root.Write(job / "task_0/memory.high", "5000\n");
  EXPECT_EQ(ReadCgroupLimits(root.path()).free_bytes, 4000);
  root.Write(job / "task_0/memory.current", "5001\n");
  EXPECT_EQ(ReadCgroupLimits(root.path()).free_bytes, 0);
}

TEST(CgroupTest, AContainerWithItsOwnNamespaceHasItsLimitsAtTheTop) {
  const TestFolder root;
  root.Write("proc/self/cgroup", "0::/\n");
  root.Write("proc/self/mountinfo", "30 22 0:26 / /sys/fs/cgroup ro - cgroup2 cgroup rw\n");
  root.Write("sys/fs/cgroup/cpu.max", "50000 100000\n");
  root.Write("sys/fs/cgroup/memory.max", "4096\n");
  EXPECT_EQ(ReadCgroupLimits(root.path()).cores, 1);
  EXPECT_EQ(ReadCgroupLimits(root.path()).free_bytes, 4096);
}

TEST(CgroupTest, InVersion1EachControllerHasItsOwnMountAndGroup) {
  const TestFolder root;
  root.Write("proc/self/cgroup",
             "5:cpuset:/other\n4:cpu,cpuacct:/jobs/7\n3:memory:/docker/a b/inner\n0::/\n");
  root.Write("proc/self/mountinfo",
             "31 30 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
             "32 30 0:28 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
             "33 30 0:29 /docker/a\\040b /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
             "34 30 0:29 /docker/c /mnt/neighbour rw - cgroup cgroup rw,memory\n");
  const fs::path jobs = "sys/fs/cgroup/cpu,cpuacct/jobs";
  root.Write(jobs / "cpu.cfs_quota_us", "100000\n");
  root.Write(jobs / "cpu.cfs_period_us", "50000\n");
  root.Write(jobs / "7/cpu.cfs_quota_us", "-1\n");
  root.Write(jobs / "7/cpu.cfs_period_us", "100000\n");
  const fs::path memory = "sys/fs/cgroup/memory";
  root.Write(memory / "memory.limit_in_bytes", "9223372036854771712\n");
  root.Write(memory / "inner/memory.limit_in_bytes", "8000\n");
  root.Write(memory / "inner/memory.usage_in_bytes", "5000\n");
  root.Write(memory / "inner/memory.stat",
             "active_file 1\ntotal_inactive_file 3000\ntotal_active_file 1000\n");
  root.Write("mnt/neighbour/memory.limit_in_bytes", "1\n");
  EXPECT_EQ(ReadCgroupLimits(root.path()).cores, 2);
  EXPECT_EQ(ReadCgroupLimits(root.path()).free_bytes, 7000);

  root.Write(memory / "memory.stat", "hierarchical_memory_limit 6000\n");
  EXPECT_EQ(ReadCgroupLimits(root.path()).free_bytes, 6000);
}

}  // namespace
}  // namespace keel
