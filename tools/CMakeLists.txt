function(quench_tool name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}.cpp ${name}/*.cpp)
  add_executable(${name} ${sources})
  quench_use_mlir(${name} ${ARGN})
  target_link_options(${name} PRIVATE LINKER:--as-needed)
endfunction()

quench_torch_library(QuenchReference quench/Reference QuenchTorchScript)
quench_tool(quench QuenchDriver QuenchReference QuenchHost RuntimeCore RuntimeNoDevice)
quench_tool(torch-to-mlir QuenchDriver)
quench_tool(quench-opt QuenchDriver)
quench_tool(quench-build-operators QuenchOperatorCompiler)
set_target_properties(quench-build-operators PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
