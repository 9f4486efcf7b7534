# How a folder of the compiler becomes a library, and a TableGen file its generated sources.

find_library(QUENCH_MLIR_LIBRARY libMLIR.so.${LLVM_VERSION_MAJOR}.${LLVM_VERSION_MINOR}
  HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
find_program(QUENCH_TABLEGEN mlir-tblgen HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

add_library(QuenchSettings INTERFACE)
target_include_directories(QuenchSettings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(QuenchSettings SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR}/generated ${MLIR_INCLUDE_DIRS})
target_compile_options(QuenchSettings INTERFACE "SHELL:-Xclang -fno-pch-timestamp")
target_link_libraries(QuenchSettings INTERFACE ${QUENCH_MLIR_LIBRARY} LLVM fmt::fmt)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(QuenchPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(QuenchPrecompiled PRIVATE QuenchSettings)
target_precompile_headers(QuenchPrecompiled PRIVATE
  <fmt/format.h>
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/IR/BuiltinOps.h>
  <mlir/IR/DialectImplementation.h>
  <mlir/IR/ImplicitLocOpBuilder.h>
  <mlir/Pass/Pass.h>)

add_custom_target(QuenchGenerated)

# quench_tablegen(FILE.td SUFFIX "FLAGS" [SUFFIX "FLAGS"]...) writes FILE<SUFFIX>.inc for each pair.
function(quench_tablegen source)
  cmake_path(REMOVE_EXTENSION source OUTPUT_VARIABLE stem)
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}
    OUTPUT_VARIABLE folder)
  set(outputs)
  while(ARGN)
    list(POP_FRONT ARGN suffix flags)
    separate_arguments(flags)
    set(output ${PROJECT_BINARY_DIR}/generated/${folder}/${stem}${suffix}.inc)
    cmake_path(GET output PARENT_PATH parent)
    file(MAKE_DIRECTORY ${parent})
    add_custom_command(OUTPUT ${output}
      COMMAND ${QUENCH_TABLEGEN} ${flags} -I${PROJECT_SOURCE_DIR} -I${MLIR_INCLUDE_DIRS}
        ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${output} -d ${output}.d --write-if-changed
      DEPFILE ${output}.d DEPENDS ${source})
    list(APPEND outputs ${output})
  endwhile()
  string(MAKE_C_IDENTIFIER "generate_${folder}_${stem}" target)
  add_custom_target(${target} DEPENDS ${outputs})
  add_dependencies(QuenchGenerated ${target})
endfunction()

function(quench_use_mlir target)
  target_link_libraries(${target} PUBLIC QuenchSettings ${ARGN})
  target_precompile_headers(${target} REUSE_FROM QuenchPrecompiled)
  add_dependencies(${target} QuenchGenerated)
endfunction()

# quench_library(NAME FOLDERS [DEPENDENCY]...) builds every source file in and below the folders.
function(quench_library name folders)
  list(TRANSFORM folders APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folders})
  add_library(${name} STATIC ${sources})
  quench_use_mlir(${name} ${ARGN})
endfunction()

find_library(QUENCH_TORCH_LIBRARY torch_cpu REQUIRED)
find_library(QUENCH_C10_LIBRARY c10 REQUIRED)
add_library(QuenchTorchPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(QuenchTorchPrecompiled PRIVATE QuenchSettings)
target_precompile_headers(QuenchTorchPrecompiled PRIVATE
  <mlir/Dialect/Func/IR/FuncOps.h> <mlir/IR/Builders.h> <torch/csrc/jit/ir/ir.h>)

# The same for a folder that includes LibTorch's headers.
function(quench_torch_library name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name}
    PUBLIC QuenchSettings ${ARGN} PRIVATE ${QUENCH_TORCH_LIBRARY} ${QUENCH_C10_LIBRARY})
  target_precompile_headers(${name} REUSE_FROM QuenchTorchPrecompiled)
  add_dependencies(${name} QuenchGenerated)
endfunction()
