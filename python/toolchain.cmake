# Builds Keel as `make` does, unless that is done, and compiles the bindings with the same compiler.
# The environment variable KEEL_BUILD names a finished build folder to package instead.

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH KEEL_CHECKOUT)
if(NOT DEFINED ENV{KEEL_BUILD})
  # pip's variables for its isolated build would reach the environment's own programs.
  execute_process(
    COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH --unset=CMAKE_ARGS --unset=CMAKE_GENERATOR
            make -C ${KEEL_CHECKOUT} all
    COMMAND_ERROR_IS_FATAL ANY)
  set(ENV{KEEL_BUILD} ${KEEL_CHECKOUT}/build)
endif()
load_cache($ENV{KEEL_BUILD} READ_WITH_PREFIX KEEL_ CMAKE_CXX_COMPILER CMAKE_PREFIX_PATH)
set(CMAKE_CXX_COMPILER ${KEEL_CMAKE_CXX_COMPILER})
