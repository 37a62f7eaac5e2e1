# Read by llama.cpp's project() call. llama-cpp-python forces the "common" library on but never
# loads it, and it is a large part of the build. A plain variable hides the forced cache entry.
set(LLAMA_BUILD_COMMON OFF)
