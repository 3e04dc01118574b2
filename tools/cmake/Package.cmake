# What `cmake --install` installs. The build folder has the same shape, so it serves as a prefix too.

# Users name the headers in tools/include/keel. Whatever those include is installed below them.
file(GLOB waiting CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tools/include/keel/*.h)
set(seen ${waiting})
set(KEEL_HEADERS_HASH "")
while(waiting)
  list(POP_FRONT waiting header)
  string(REPLACE "include/keel/detail/tools/" "" place include/keel/detail/${header})
  configure_file(${header} ${place} COPYONLY)
  cmake_path(GET place PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${folder})

  file(READ ${PROJECT_SOURCE_DIR}/${header} text)
  string(SHA256 KEEL_HEADERS_HASH "${KEEL_HEADERS_HASH}${text}")
  string(REGEX MATCHALL "#include \"[^\"]+" included "${text}")
  list(TRANSFORM included REPLACE ".*\"" "")
  list(REMOVE_ITEM included ${seen})
  list(APPEND seen ${included})
  list(APPEND waiting ${included})
endwhile()
string(SUBSTRING ${KEEL_HEADERS_HASH} 0 12 KEEL_HEADERS_HASH)

set(package ${PROJECT_BINARY_DIR}/lib/cmake/Keel)
configure_file(tools/cmake/stamp.cc.in ${package}/stamp.cc @ONLY)
configure_file(tools/cmake/KeelConfig.cmake.in ${package}/KeelConfig.cmake @ONLY)
configure_file(tools/cmake/MklFolders.cmake ${package}/MklFolders.cmake COPYONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${package}/KeelConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${package} DESTINATION lib/cmake)

target_sources(keel PRIVATE ${package}/stamp.cc)
set_source_files_properties(${package}/stamp.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# The same targets as the package's, for FetchContent and add_subdirectory.
add_library(keel_for_others INTERFACE)
target_link_libraries(keel_for_others INTERFACE keel)
target_include_directories(keel_for_others INTERFACE tools/include)
target_sources(keel_for_others INTERFACE ${package}/stamp.cc)
add_library(Keel::keel ALIAS keel_for_others)
add_executable(Keel::command ALIAS keel_command)

# One RPATH serves the build folder and the installation, so the files are installed as plain copies.
# install(TARGETS) would pad the RPATH with empty entries, which the loader reads as the working
# folder. BUILD_WITH_INSTALL_RPATH avoids that too, but loses any library inside the checkout.
foreach(target keel keel_command)
  get_property(rpath TARGET ${target} PROPERTY BUILD_RPATH)
  list(PREPEND rpath "$ORIGIN/../lib")
  set_target_properties(${target} PROPERTIES BUILD_RPATH "${rpath}" BUILD_RPATH_USE_ORIGIN ON)
endforeach()
install(PROGRAMS $<TARGET_FILE:keel_command> DESTINATION bin)
install(PROGRAMS $<TARGET_FILE:keel> DESTINATION lib)
