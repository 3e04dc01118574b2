# How Keel's own targets are compiled.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The folders whose code never includes libtorch, and so compiles in a fraction of the time.
set(KEEL_HOST_FOLDERS
    framework/core framework/input framework/output framework/compute/simd
    framework/runtime/launch)

find_program(KEEL_CCACHE ccache)
if(KEEL_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # The sloppiness lets ccache work with precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros ${KEEL_CCACHE})
endif()

# Sets `out` to the .cc files under the given folders of the current source folder.
function(keel_glob out)
  list(TRANSFORM ARGN APPEND "/*.cc" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${patterns})
  # Every unit of a build pays some seconds for the templates in its headers, so sources are joined.
  # Usually a unit is a folder, except for those to which users add their own files.
  foreach(file ${files})
    cmake_path(GET file PARENT_PATH unit)
    if(KEEL_UNITY_BY_LAYER AND NOT unit STREQUAL plugin_template)
      string(REGEX REPLACE "^(losses|rewards|trainers|peer)$" modules unit ${unit})
      string(REGEX MATCH "^(framework/)?[^/]+" unit ${unit})
      string(REGEX REPLACE "^models$" all_models unit ${unit})
    endif()
    if(NOT unit MATCHES "^(losses|models|rewards|trainers|plugin_template)$")
      string(MAKE_C_IDENTIFIER ${unit} group)
      set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  set(${out} ${files} PARENT_SCOPE)
endfunction()

function(keel_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  # Designated initialisers leave fields out on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  # Only the vector loops gain from -O3, which takes longer to compile. They ask for it themselves.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O2>)
  if(KEEL_UNITY_BY_LAYER AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # GCC collects no garbage until it has used this many KiB, which saves about a tenth of its time.
    target_compile_options(${target} PRIVATE --param=ggc-min-heapsize=2000000)
  endif()
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON
    UNITY_BUILD ${KEEL_UNITY_BUILD}
    UNITY_BUILD_MODE GROUP
    UNITY_BUILD_RELOCATABLE ON # So that clones share ccache's results.
    COMPILE_WARNING_AS_ERROR ${KEEL_WARNINGS_AS_ERRORS}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

# For a target that spends no time in its own code, so that optimising it would only slow the build.
# Its inline functions are hidden, or the libraries that it loads would call these slow copies.
function(keel_skip_optimisation target)
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
endfunction()
