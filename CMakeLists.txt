cmake_minimum_required(VERSION 3.28)
project(Quench VERSION 0.4.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LINKER_TYPE LLD)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  # The time of a compilation goes into LLVM, so our own code is built for a short edit loop.
  add_compile_options(-O1)
endif()
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers)

find_package(MLIR REQUIRED CONFIG)
list(APPEND CMAKE_PREFIX_PATH ${LLVM_INSTALL_PREFIX})
find_package(LLD REQUIRED CONFIG)
find_package(fmt REQUIRED CONFIG)
find_package(libzip 1.10 REQUIRED CONFIG)
find_package(ONNX REQUIRED CONFIG)
include(cmake/Libraries.cmake)

# What the tools read at run time; they find it from their own place.
set(QUENCH_RESOURCES ${PROJECT_BINARY_DIR}/share/quench)
file(MAKE_DIRECTORY ${QUENCH_RESOURCES})
foreach(file include/quench/quench.h lib/Runtime/Web/loader.mjs lib/Runtime/Web/loader.d.mts
    python/quench/_onnx_runtime.py tools/quench/Reference/peer.py)
  configure_file(${file} ${QUENCH_RESOURCES}/ COPYONLY)
endforeach()

add_subdirectory(dialects)
add_subdirectory(conversions)
add_subdirectory(lib)
add_subdirectory(tools)
add_subdirectory(python)
include(cmake/Install.cmake)
add_subdirectory(test/fuzz EXCLUDE_FROM_ALL)
