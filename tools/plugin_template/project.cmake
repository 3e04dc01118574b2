cmake_minimum_required(VERSION 3.25)
include(local.cmake OPTIONAL)
project(my_loss LANGUAGES CXX)

find_package(Keel REQUIRED)

add_library(my_loss_plugin MODULE my_loss.cc)
set_target_properties(my_loss_plugin PROPERTIES OUTPUT_NAME my_loss)
target_link_libraries(my_loss_plugin PRIVATE Keel::keel)

enable_testing()
add_executable(my_loss_test my_loss_test.cc)
target_link_libraries(my_loss_test PRIVATE Keel::keel)
add_test(NAME my_loss COMMAND my_loss_test $<TARGET_FILE:my_loss_plugin>)
