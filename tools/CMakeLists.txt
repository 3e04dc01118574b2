keel_glob(command_sources cli)
list(REMOVE_ITEM command_sources cli/main.cc cli/command_line.cc)
add_library(keel_cli OBJECT ${command_sources})
keel_configure(keel_cli)
target_link_libraries(keel_cli PUBLIC keel)
target_precompile_headers(keel_cli REUSE_FROM keel)
set_source_files_properties(cli/commands.cc PROPERTIES
  COMPILE_DEFINITIONS KEEL_VERSION="${PROJECT_VERSION}")

# `keel new-loss` carries its template, so that it works wherever the command is installed.
file(GLOB template_files CONFIGURE_DEPENDS plugin_template/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${template_files})
set(template_entries "")
foreach(file ${template_files})
  cmake_path(GET file FILENAME name)
  file(READ ${file} contents)
  string(APPEND template_entries "{\"${name}\", R\"template(${contents})template\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/plugin_template.inc CONTENT "@template_entries@" @ONLY)
set_source_files_properties(cli/new_loss.cc PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated
  COMPILE_DEFINITIONS "KEEL_COMPILER=\"${CMAKE_CXX_COMPILER}\";KEEL_CMAKE=\"${CMAKE_COMMAND}\"")

# Never built. It puts the template among the compile commands, for the linter.
keel_glob(template_sources plugin_template)
add_library(keel_plugin_template OBJECT EXCLUDE_FROM_ALL ${template_sources})
keel_configure(keel_plugin_template)
target_link_libraries(keel_plugin_template PRIVATE Keel::keel)

# The whole command, as an archive that the Python package links too.
add_library(keel_command_line STATIC cli/command_line.cc)
keel_configure(keel_command_line)
keel_skip_optimisation(keel_command_line)
set_target_properties(keel_command_line PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(keel_command_line PRIVATE keel_cli CLI11::CLI11)

add_executable(keel_command cli/main.cc)
keel_configure(keel_command)
keel_skip_optimisation(keel_command)
set_target_properties(keel_command PROPERTIES OUTPUT_NAME keel)
target_link_libraries(keel_command PRIVATE keel_command_line)

add_executable(keel_quickstart_data quickstart/make_data.cc)
keel_configure(keel_quickstart_data)
keel_skip_optimisation(keel_quickstart_data)
target_link_libraries(keel_quickstart_data PRIVATE keel_host)

add_custom_target(keel_tools DEPENDS keel_command keel_quickstart_data)
