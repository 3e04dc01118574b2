cmake_minimum_required(VERSION 3.25)
project(Keel VERSION 0.1.0 LANGUAGES CXX)

option(KEEL_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)
option(KEEL_UNITY_BUILD "Compile each folder as one file, which shortens a full build" ON)
option(KEEL_UNITY_BY_LAYER "Compile each layer as one file, which shortens it further" OFF)

include(tools/cmake/Compiler.cmake)
include(tools/cmake/Dependencies.cmake)
include(tools/cmake/Cuda.cmake)

# Sources are found by folder, so a new module is one new file.
keel_glob(host_sources ${KEEL_HOST_FOLDERS})
keel_glob(tensor_sources framework parallel models losses rewards trainers)
keel_glob(cuda_sources ${KEEL_CUDA_FOLDERS})
list(REMOVE_ITEM tensor_sources ${host_sources} ${cuda_sources})
keel_choose_sources(host_sources "${KEEL_HAS_ARROW}" keel_without_arrow
  WITH framework/input/data/formats/with_arrow.cc
  WITHOUT framework/input/data/formats/without_arrow.cc)
keel_choose_sources(host_sources "${KEEL_HAS_CURL}" keel_without_curl
  WITH framework/input/hub/etag.cc framework/input/hub/http.cc
  WITHOUT framework/input/hub/without_curl.cc)
if(NOT KEEL_HAS_ONEDNN)
  list(REMOVE_ITEM tensor_sources framework/compute/kernels/cpu/onednn_matmul.cc)
endif()

add_library(keel_host OBJECT ${host_sources})
keel_configure(keel_host)
target_link_libraries(keel_host PUBLIC ${KEEL_HOST_LIBRARIES})
target_precompile_headers(keel_host PRIVATE tools/cmake/precompiled_host.h)
# Vector loops are built for the baseline, AVX2 and AVX-512, and one is picked at run time.
# The compiler may not fuse a multiply and an add, or it could round a row's tail unlike its body.
keel_glob(simd_sources framework/compute/simd)
set_source_files_properties(${simd_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS "-ffp-contract=off;$<$<CONFIG:Release>:-O3>"
  COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=~(HWY_AVX3|HWY_AVX2|HWY_SSE2|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR)")
# The assembler embeds these scripts, so the compiler does not list them among the dependencies.
set_source_files_properties(framework/output/loggers/wandb_script.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  OBJECT_DEPENDS ${PROJECT_SOURCE_DIR}/framework/output/loggers/wandb_script.py)
set_source_files_properties(rewards/python.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON OBJECT_DEPENDS ${PROJECT_SOURCE_DIR}/rewards/python_worker.py)

# One shared library, so that the command, the tests and plugins all see one registry.
add_library(keel SHARED ${tensor_sources} $<TARGET_OBJECTS:keel_host>)
keel_configure(keel)
target_link_libraries(keel PUBLIC Keel::libtorch ${KEEL_HOST_LIBRARIES} PRIVATE ${CMAKE_DL_LIBS})
target_precompile_headers(keel PRIVATE tools/cmake/precompiled.h)
target_link_options(keel PRIVATE LINKER:--build-id) # Ranks on several hosts compare it.
set_target_properties(keel PROPERTIES DEFINE_SYMBOL "") # So that others can reuse those headers.
set_source_files_properties(parallel/gloo/gloo_backend.cc PROPERTIES
  COMPILE_OPTIONS "-isystem;${PROJECT_SOURCE_DIR}/parallel/gloo/stand_ins")

set_source_files_properties(framework/compute/kernels/cpu/threads.cc PROPERTIES
  COMPILE_OPTIONS ${OpenMP_CXX_FLAGS} SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(keel PRIVATE ${OpenMP_CXX_LIBRARIES})
if(KEEL_HAS_ONEDNN)
  # It is opened at run time; the source says why. The RPATH finds it, so a package can bring a copy.
  get_target_property(onednn_library DNNL::dnnl LOCATION)
  get_target_property(onednn_includes DNNL::dnnl INTERFACE_INCLUDE_DIRECTORIES)
  cmake_path(GET onednn_library PARENT_PATH onednn_folder)
  cmake_path(GET onednn_library FILENAME onednn_library)
  set_property(TARGET keel PROPERTY BUILD_RPATH ${onednn_folder})
  target_include_directories(keel SYSTEM PRIVATE ${onednn_includes})
  set_source_files_properties(framework/compute/kernels/cpu/onednn_matmul.cc PROPERTIES
    COMPILE_DEFINITIONS KEEL_ONEDNN_LIBRARY="${onednn_library}")
endif()
keel_add_cuda(keel)

add_subdirectory(tools)
include(tools/cmake/Package.cmake)

if(KEEL_HAS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
