# Copies libkeel.so into the package, with all libraries that it needs except those of the system and
# of PyTorch. conda-forge's libraries look for each other in their own folder, so they can be moved.

set(library $ENV{KEEL_BUILD}/lib/libkeel.so)
file(STRINGS ${library} onednn REGEX "^libdnnl\\.so[.0-9]*$") # It opens this one at run time.
list(TRANSFORM onednn PREPEND ${KEEL_CMAKE_PREFIX_PATH}/lib/)
set(excluded "^lib(torch|c10|gomp|omp|cuda|cublas|nccl|nv)" "^ld-linux"
             "^lib(c|m|dl|rt|pthread|resolv|util)\\.so")
set(CMAKE_SUPPRESS_DEVELOPER_WARNINGS ON CACHE INTERNAL "") # This is usually called when installing.
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${library} ${onednn} PRE_EXCLUDE_REGEXES ${excluded}
     RESOLVED_DEPENDENCIES_VAR needed)

# A wheel cannot hold symbolic links, so each file gets the name by which it is loaded.
foreach(file ${needed} ${onednn})
  cmake_path(GET file FILENAME name)
  file(REAL_PATH ${file} contents)
  install(PROGRAMS ${contents} DESTINATION keel/lib RENAME ${name})
endforeach()
install(PROGRAMS ${library} DESTINATION keel/lib)

# An empty library, which loads all of the above that need nothing of PyTorch's.
file(CONFIGURE OUTPUT empty.cc CONTENT "")
add_library(keel_dependencies SHARED ${PROJECT_BINARY_DIR}/empty.cc)
target_link_options(keel_dependencies PRIVATE LINKER:--no-as-needed)
target_link_libraries(keel_dependencies PRIVATE ${needed})
set_target_properties(keel_dependencies PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS keel_dependencies DESTINATION keel/lib)

# The compiler adds its own folder to each RPATH, and so does Keel's build.
install(CODE [[
  set(package "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/keel")
  file(GLOB module "${package}/_native*.so")
  file(RPATH_SET FILE "${module}" NEW_RPATH "$ORIGIN/lib")
  file(RPATH_SET FILE "${package}/lib/libkeel.so" NEW_RPATH "$ORIGIN")
  file(RPATH_SET FILE "${package}/lib/libkeel_dependencies.so" NEW_RPATH "$ORIGIN")
]])
