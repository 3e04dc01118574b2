# Finds what Keel links. Defines Keel::libtorch, KEEL_HOST_LIBRARIES, and KEEL_PUBLIC_LIBRARIES,
# which are those that the installed headers use. KEEL_HAS_ARROW, _CURL, _ONEDNN and _TESTS
# say which optional parts the build has.

set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON) # A project that fetches Keel links them through it.

find_package(absl CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(nlohmann_json 3.11 CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

# For libraries that some distributions ship without a CMake package.
function(keel_find_library target header library)
  string(TOUPPER ${target} name)
  find_path(KEEL_${name}_INCLUDE ${header} REQUIRED)
  find_library(KEEL_${name}_LIBRARY ${library} REQUIRED)
  add_library(Keel::${target} UNKNOWN IMPORTED)
  set_target_properties(Keel::${target} PROPERTIES
    IMPORTED_LOCATION ${KEEL_${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${KEEL_${name}_INCLUDE})
endfunction()
keel_find_library(pcre2 pcre2.h pcre2-8)
keel_find_library(simdutf simdutf.h simdutf)
keel_find_library(utf8proc utf8proc.h utf8proc)
keel_find_library(zstd zstd.h zstd)

find_path(KEEL_XXHASH_INCLUDE xxhash.h REQUIRED) # Used as a header alone.
add_library(Keel::xxhash INTERFACE IMPORTED)
target_include_directories(Keel::xxhash INTERFACE ${KEEL_XXHASH_INCLUDE})

set(KEEL_PUBLIC_LIBRARIES
    absl::status absl::statusor absl::str_format absl::strings nlohmann_json::nlohmann_json)
set(KEEL_HOST_LIBRARIES
    ${KEEL_PUBLIC_LIBRARIES} absl::crc32c absl::flat_hash_map absl::flat_hash_set absl::time
    hwy::hwy Keel::pcre2 Keel::simdutf Keel::utf8proc Keel::xxhash Keel::zstd Threads::Threads
    tomlplusplus::tomlplusplus ZLIB::ZLIB)

# A pinned environment has every package, so one that is missing there is a fault.
set(keel_usually AUTO)
if(DEFINED ENV{KEEL_ENV})
  set(keel_usually ON)
endif()
set(KEEL_WITH_ARROW ${keel_usually} CACHE STRING "Read Parquet through Arrow: ON, OFF or AUTO")
set(KEEL_WITH_CURL ${keel_usually} CACHE STRING "Download through libcurl: ON, OFF or AUTO")
set(KEEL_WITH_ONEDNN AUTO CACHE STRING "Run CPU matmuls through oneDNN: ON, OFF or AUTO")
if(NOT PROJECT_IS_TOP_LEVEL)
  set(keel_usually OFF)
endif()
set(KEEL_BUILD_TESTS ${keel_usually} CACHE STRING "Build the tests: ON, OFF or AUTO")

# Sets `out` to whether `package` is used: ON requires it, and AUTO takes it if it is there.
macro(keel_find_optional out choice lost package)
  set(${out} OFF)
  if("${choice}" STREQUAL AUTO)
    find_package(${package} ${ARGN} QUIET)
    set(${out} ${${package}_FOUND})
  elseif(${choice})
    find_package(${package} ${ARGN} REQUIRED)
    set(${out} ON)
  endif()
  if(NOT ${out})
    message(STATUS "Keel is built without ${package}, so ${lost}")
  endif()
endmacro()
keel_find_optional(KEEL_HAS_ARROW "${KEEL_WITH_ARROW}" "it cannot read Parquet" Parquet CONFIG)
keel_find_optional(KEEL_HAS_CURL "${KEEL_WITH_CURL}" "it cannot download" CURL 7.87)
if(KEEL_HAS_CURL) # Downloads are checked against their hashes, which takes OpenSSL's libcrypto.
  keel_find_optional(KEEL_HAS_CURL "${KEEL_WITH_CURL}" "it cannot download"
                     OpenSSL 1.1.1 COMPONENTS Crypto)
endif()
keel_find_optional(KEEL_HAS_ONEDNN "${KEEL_WITH_ONEDNN}" "its matmuls are libtorch's" dnnl CONFIG)
keel_find_optional(KEEL_HAS_TESTS "${KEEL_BUILD_TESTS}" "the tests are off" GTest CONFIG)
if(KEEL_HAS_TESTS AND NOT TARGET GTest::gmock)
  if(NOT KEEL_BUILD_TESTS STREQUAL AUTO)
    message(FATAL_ERROR "The tests need gmock, which the GoogleTest in ${GTest_DIR} lacks")
  endif()
  message(STATUS "Keel is built without gmock, so the tests are off")
  set(KEEL_HAS_TESTS OFF)
endif()
if(KEEL_HAS_ARROW)
  list(APPEND KEEL_HOST_LIBRARIES Parquet::parquet_shared)
endif()
if(KEEL_HAS_CURL)
  list(APPEND KEEL_HOST_LIBRARIES CURL::libcurl OpenSSL::Crypto)
endif()

# Keeps in the list `sources` the files WITH an optional part if it is `present`, and otherwise those
# WITHOUT it. The latter are always among the compile commands, through `target`, for the linter.
function(keel_choose_sources sources present target)
  cmake_parse_arguments(PARSE_ARGV 3 files "" "" "WITH;WITHOUT")
  if(present)
    list(REMOVE_ITEM ${sources} ${files_WITHOUT})
    add_library(${target} OBJECT EXCLUDE_FROM_ALL ${files_WITHOUT})
    keel_configure(${target})
    target_link_libraries(${target} PRIVATE ${KEEL_HOST_LIBRARIES})
  else()
    list(REMOVE_ITEM ${sources} ${files_WITH})
  endif()
  set(${sources} ${${sources}} PARENT_SCOPE)
endfunction()

set(kineto_LIBRARY torch) # Keel needs no profiler, and Torch's package warns where it finds none.
find_package(Torch 2.10 CONFIG REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/MklFolders.cmake)
add_library(Keel::libtorch INTERFACE IMPORTED)
target_link_libraries(Keel::libtorch INTERFACE torch)
target_include_directories(Keel::libtorch INTERFACE ${TORCH_INCLUDE_DIRS})
# PyTorch's wheels export their own copy of std::filesystem, which crashes. The real one must be first.
set(KEEL_LINK_OPTIONS LINKER:--push-state,--no-as-needed,-lstdc++,--pop-state)
target_link_options(Keel::libtorch INTERFACE ${KEEL_LINK_OPTIONS})
