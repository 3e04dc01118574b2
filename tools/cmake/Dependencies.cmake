# Finds what Keel links. Defines Keel::libtorch, KEEL_HOST_LIBRARIES, and KEEL_PUBLIC_LIBRARIES,
# which are those that the installed headers use.

set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON) # A project that fetches Keel links them through it.

find_package(absl CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(CURL 7.87 REQUIRED)
find_package(nlohmann_json 3.11 CONFIG REQUIRED)
find_package(Parquet CONFIG REQUIRED)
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
keel_find_library(utf8proc utf8proc.h utf8proc)

find_path(KEEL_XXHASH_INCLUDE xxhash.h REQUIRED) # Used as a header alone.
add_library(Keel::xxhash INTERFACE IMPORTED)
target_include_directories(Keel::xxhash INTERFACE ${KEEL_XXHASH_INCLUDE})

set(KEEL_PUBLIC_LIBRARIES
    absl::status absl::statusor absl::str_format absl::strings nlohmann_json::nlohmann_json)
set(KEEL_HOST_LIBRARIES
    ${KEEL_PUBLIC_LIBRARIES} absl::crc32c absl::flat_hash_map absl::flat_hash_set absl::time
    CURL::libcurl Keel::pcre2 Keel::utf8proc Keel::xxhash Parquet::parquet_shared Threads::Threads
    tomlplusplus::tomlplusplus ZLIB::ZLIB)

set(kineto_LIBRARY torch) # Keel needs no profiler, and Torch's package warns where it finds none.
find_package(Torch 2.10 CONFIG REQUIRED)
add_library(Keel::libtorch INTERFACE IMPORTED)
target_link_libraries(Keel::libtorch INTERFACE torch)
target_include_directories(Keel::libtorch INTERFACE ${TORCH_INCLUDE_DIRS})
