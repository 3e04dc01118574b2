keel_glob(command_sources cli)
list(REMOVE_ITEM command_sources cli/main.cc)
add_library(keel_cli OBJECT ${command_sources})
keel_configure(keel_cli)
target_link_libraries(keel_cli PUBLIC keel)
target_precompile_headers(keel_cli REUSE_FROM keel)
set_source_files_properties(cli/commands.cc PROPERTIES
  COMPILE_DEFINITIONS KEEL_VERSION="${PROJECT_VERSION}")

add_executable(keel_command cli/main.cc)
keel_configure(keel_command)
set_target_properties(keel_command PROPERTIES OUTPUT_NAME keel)
target_link_libraries(keel_command PRIVATE keel_cli CLI11::CLI11)

add_executable(keel_quickstart_data quickstart/make_data.cc)
keel_configure(keel_quickstart_data)
target_link_libraries(keel_quickstart_data PRIVATE keel_host)

add_custom_target(keel_tools DEPENDS keel_command keel_quickstart_data)
