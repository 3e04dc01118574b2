# Shortens the build of llama.cpp. llama_package.py has it included at llama.cpp's project().

# The Python package forces this on in the cache, but loads none of it.
set(LLAMA_BUILD_COMMON OFF)

# Most of libllama loads files or describes other architectures. ggml, which has the kernels, keeps
# -O3, as do the files that work on every token.
function(optimize_only_decoding)
  target_compile_options(llama PRIVATE -O1)
  foreach(name batch context graph kv-cache sampler)
    set_source_files_properties(src/llama-${name}.cpp TARGET_DIRECTORY llama
                                PROPERTIES COMPILE_OPTIONS -O3)
  endforeach()
endfunction()
cmake_language(DEFER CALL optimize_only_decoding)
