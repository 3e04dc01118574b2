#include <ATen/Parallel.h>
#include <gmock/gmock.h>

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  at::set_num_threads(1);  // Ranks are threads here, and there are more of them than cores.
  return RUN_ALL_TESTS();
}
