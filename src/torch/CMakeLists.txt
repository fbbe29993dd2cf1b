# The LibTorch plug-in. It builds alone, with nothing but a compiler and a LibTorch:
#
#   cmake -S src/torch -B build/torch -DCMAKE_PREFIX_PATH=FOLDER && cmake --build build/torch
#
# FOLDER holds LibTorch's include/ and lib/: .env-torch, or the folder of Python's torch package.
# The result is build/lib/libboxwright_torch.so, where build/bin/boxwright looks for it.
cmake_minimum_required(VERSION 4.4)
project(boxwright_torch LANGUAGES CXX)

include(../../cmake/Language.cmake)
include(../../cmake/Fingerprint.cmake)
include(../../cmake/Rooms.cmake)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# Not by its CMake package, which asks for the CUDA toolkit. We use no CUDA header.
find_path(TORCH_INCLUDE_DIR ATen/ATen.h REQUIRED)
foreach(library torch torch_cpu c10)
  find_library(${library}_LIBRARY ${library} REQUIRED)
endforeach()
find_package(Threads REQUIRED)

# LibTorch brings fmt's headers.
add_library(fmt::fmt INTERFACE IMPORTED)
target_include_directories(fmt::fmt INTERFACE ${TORCH_INCLUDE_DIR})
target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)

set(BOXWRIGHT_ROOMS base detection graph)
foreach(room IN LISTS BOXWRIGHT_ROOMS)
  cmake_path(SET folder NORMALIZE ${PROJECT_SOURCE_DIR}/../${room})
  add_subdirectory(${folder} ${room})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(boxwright_torch MODULE ${sources})
boxwright_fingerprint(boxwright_torch)
set_target_properties(boxwright_torch PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/../lib)
target_include_directories(boxwright_torch SYSTEM PRIVATE ${TORCH_INCLUDE_DIR})
# The headers of Gloo's that c10d asks for: see gloo_names.h.
foreach(header algorithm common/error context rendezvous/store transport/device)
  file(CONFIGURE OUTPUT stand-ins/gloo/${header}.h CONTENT "#include \"torch/gloo_names.h\"\n")
endforeach()
target_include_directories(boxwright_torch SYSTEM BEFORE PRIVATE ${PROJECT_BINARY_DIR}/stand-ins)
target_include_directories(boxwright_torch SYSTEM PRIVATE ${TORCH_INCLUDE_DIR}/torch/csrc/api/include)
set_source_files_properties(transport.cc PROPERTIES COMPILE_DEFINITIONS "USE_DISTRIBUTED;USE_C10D_GLOO"
                                                    COMPILE_OPTIONS -O0)
# Nothing here takes time but compiling it.
target_compile_options(boxwright_torch PRIVATE -O1)
# No symbol of libtorch is used, but loading it is what loads the CUDA kernels.
target_link_libraries(boxwright_torch PRIVATE boxwright_graph -Wl,--no-undefined -Wl,--no-as-needed
                                              ${torch_LIBRARY} ${torch_cpu_LIBRARY} ${c10_LIBRARY})
