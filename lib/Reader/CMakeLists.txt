find_library(QUENCH_TORCH_LIBRARY torch_cpu REQUIRED)
find_library(QUENCH_C10_LIBRARY c10 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(QuenchReader STATIC ${sources})
add_dependencies(QuenchReader QuenchGenerated)
target_link_libraries(QuenchReader
  PUBLIC QuenchTs QuenchSupport PRIVATE ${QUENCH_TORCH_LIBRARY} ${QUENCH_C10_LIBRARY})
target_precompile_headers(QuenchReader PRIVATE
  <mlir/Dialect/Func/IR/FuncOps.h> <mlir/IR/Builders.h> <torch/csrc/jit/ir/ir.h>)

# These build without LibTorch's headers.
find_package(ZLIB REQUIRED)
quench_library(QuenchWeights Weights QuenchReader ZLIB::ZLIB)
quench_library(QuenchPrinted Printed QuenchWeights)
