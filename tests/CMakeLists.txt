include(GoogleTest)

function(keel_add_tests target)
  add_executable(${target} ${ARGN})
  keel_configure(${target})
  keel_skip_optimisation(${target})
endfunction()

keel_glob(host_tests ${KEEL_HOST_FOLDERS} support/host tools)
list(APPEND host_tests released/released_test.cc)
keel_glob(tensor_tests framework losses models parallel peer rewards support trainers)
list(REMOVE_ITEM tensor_tests ${host_tests})
keel_choose_sources(host_tests "${KEEL_HAS_ARROW}" keel_without_arrow_tests
  WITH framework/input/data/formats/parquet_test.cc
  WITHOUT framework/input/data/formats/without_arrow_test.cc)
keel_choose_sources(host_tests "${KEEL_HAS_CURL}" keel_without_curl_tests
  WITH framework/input/hub/data_sets_test.cc framework/input/hub/download_test.cc
       framework/input/hub/hub_test.cc
  WITHOUT framework/input/hub/without_curl_test.cc)

# Tests that need no libtorch. Those of the command run it as a user would.
keel_add_tests(keel_host_tests ${host_tests})
target_link_libraries(keel_host_tests PRIVATE keel_host GTest::gmock GTest::gtest_main)
target_precompile_headers(keel_host_tests PRIVATE support/host/precompiled.h)
# The commands that run at once outnumber the cores, so their idle threads must sleep and not spin.
gtest_discover_tests(keel_host_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                     TEST_FILTER -RealTemplatesTest.* WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                     PROPERTIES TIMEOUT 900 ENVIRONMENT OMP_WAIT_POLICY=passive)

# With hidden symbols, which is the harder case for sharing the registry.
set(plugin_names plugin faults released)
set(plugin_sources plugin/plugin.cc plugin/faults.cc released/07a362e/plugin.cc)
foreach(name source IN ZIP_LISTS plugin_names plugin_sources)
  add_library(keel_test_${name} MODULE ${source})
  keel_configure(keel_test_${name})
  set_target_properties(keel_test_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  keel_skip_optimisation(keel_test_${name})
  target_link_libraries(keel_test_${name} PRIVATE Keel::keel)
  add_dependencies(keel_host_tests keel_command keel_test_${name})
endforeach()

keel_add_tests(keel_tests ${tensor_tests} support/host/rows.cc)
target_link_libraries(keel_tests PRIVATE keel GTest::gmock)
target_precompile_headers(keel_tests PRIVATE support/precompiled.h)
file(GENERATE OUTPUT keel_tests_suites.cmake CONTENT "
set(program [[$<TARGET_FILE:keel_tests>]])
set(checkout [[${PROJECT_SOURCE_DIR}]])
include([[${CMAKE_CURRENT_SOURCE_DIR}/register_suites.cmake]])")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES
             ${CMAKE_CURRENT_BINARY_DIR}/keel_tests_suites.cmake)
