# The compiled part of the Python package. pip runs this, through pyproject.toml.

cmake_minimum_required(VERSION 3.26)
include(toolchain.cmake)
project(KeelPython LANGUAGES CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Keel REQUIRED PATHS $ENV{KEEL_BUILD} NO_DEFAULT_PATH)
list(APPEND CMAKE_PREFIX_PATH ${KEEL_CMAKE_PREFIX_PATH})
find_package(absl CONFIG REQUIRED)

# It spends no time in its own code, so it is compiled as one unit and without optimisation.
file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
pybind11_add_module(_native NO_EXTRAS ${sources})
target_include_directories(_native BEFORE PRIVATE ${KEEL_CHECKOUT})
target_compile_options(_native PRIVATE -O0 -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(_native PRIVATE $ENV{KEEL_BUILD}/lib/libkeel_command_line.a Keel::keel absl::time)
set_target_properties(_native PROPERTIES VISIBILITY_INLINES_HIDDEN ON INSTALL_RPATH $ORIGIN/lib
  UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP native)
install(TARGETS _native DESTINATION keel)

file(WRITE ${PROJECT_BINARY_DIR}/torch_version.txt ${Torch_VERSION})
install(FILES ${PROJECT_BINARY_DIR}/torch_version.txt DESTINATION keel)
include(libraries.cmake)
