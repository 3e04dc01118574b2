# The code for GPUs, which is built if the libtorch that was found has CUDA.

set(KEEL_CUDA_FOLDERS framework/compute/cuda parallel/nccl)

function(keel_add_cuda target)
  if(NOT TARGET torch_cuda)
    return()
  endif()
  find_package(CUDAToolkit REQUIRED)
  # c10d's options hold a struct of NCCL's, so the header must be the one that libtorch was built
  # with. Beside a wheel, that is in the nvidia package.
  set(beside_wheel ${TORCH_INSTALL_PREFIX}/../nvidia/nccl)
  find_path(KEEL_NCCL_INCLUDE nccl.h PATHS ${beside_wheel}/include NO_DEFAULT_PATH)
  find_path(KEEL_NCCL_INCLUDE nccl.h REQUIRED)
  find_library(KEEL_NCCL_LIBRARY libnccl.so.2 PATHS ${beside_wheel}/lib NO_DEFAULT_PATH)
  find_library(KEEL_NCCL_LIBRARY NAMES nccl libnccl.so.2 REQUIRED)

  # Torch's package has turned TORCH_CUDA_ARCH_LIST into flags.
  add_library(keel_cuda_kernels OBJECT
    framework/compute/cuda/layers_launch.cu framework/compute/cuda/softmax_launch.cu)
  target_include_directories(keel_cuda_kernels PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(keel_cuda_kernels SYSTEM PRIVATE ${TORCH_INCLUDE_DIRS}) # For BFloat16.
  set_target_properties(keel_cuda_kernels PROPERTIES CUDA_ARCHITECTURES OFF POSITION_INDEPENDENT_CODE ON)
  target_compile_options(keel_cuda_kernels PRIVATE -std=c++20) # CMake knows it only from 3.25.2.

  keel_glob(sources ${KEEL_CUDA_FOLDERS})
  target_sources(${target} PRIVATE ${sources} $<TARGET_OBJECTS:keel_cuda_kernels>)
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "-isystem;${KEEL_NCCL_INCLUDE}")
  target_link_libraries(${target} PRIVATE CUDA::cudart ${KEEL_NCCL_LIBRARY})
endfunction()
