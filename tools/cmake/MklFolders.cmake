# Include this after finding Torch. Its package guesses at MKL's folders, such as
# ${MKL_ROOT}/lib/intel64, even where MKL_ROOT is empty. Each guess would go into the RPATH of all
# that links to libtorch, so this keeps only the folders that MKL really has.

function(keel_drop_guessed_mkl_folders)
  get_property(guesses TARGET caffe2::mkl PROPERTY INTERFACE_LINK_DIRECTORIES)
  set(kept "")
  foreach(folder IN LISTS guesses)
    if(IS_ABSOLUTE "${folder}" AND IS_DIRECTORY "${folder}" AND NOT folder MATCHES "^/lib(/|$)")
      list(APPEND kept "${folder}")
    endif()
  endforeach()
  set_property(TARGET caffe2::mkl PROPERTY INTERFACE_LINK_DIRECTORIES "${kept}")
endfunction()

if(TARGET caffe2::mkl)
  keel_drop_guessed_mkl_folders()
endif()
