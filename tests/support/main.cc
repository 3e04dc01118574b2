#include <sys/resource.h>

#include <ATen/Parallel.h>
#include <gmock/gmock.h>

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  at::set_num_threads(1);  // Ranks are threads here, and there are more of them than cores.
  // The sockets of up to 32 ranks are all in this one process.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  return RUN_ALL_TESTS();
}
