find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

function(keel_add_tests target)
  add_executable(${target} ${ARGN})
  keel_configure(${target})
  target_link_libraries(${target} PRIVATE GTest::gmock GTest::gtest_main)
  # The work is done in the library, so optimising the tests would only slow the build.
  target_compile_options(${target} PRIVATE -O0)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES TIMEOUT 900)
endfunction()

keel_glob(host_tests ${KEEL_HOST_FOLDERS} support/host)
keel_add_tests(keel_host_tests ${host_tests})
target_link_libraries(keel_host_tests PRIVATE keel_host)
target_precompile_headers(keel_host_tests PRIVATE <gmock/gmock.h> <absl/status/statusor.h> <filesystem>)
