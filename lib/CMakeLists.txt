quench_library(QuenchSupport Support)
quench_library(QuenchFormats Formats)
target_link_libraries(QuenchFormats PRIVATE libzip::zip)
quench_torch_library(QuenchOperatorCompiler OperatorCompiler QuenchTorchScript)
quench_library(QuenchTarget Target QuenchRt lldELF lldWasm lldCommon)
quench_library(QuenchInference Inference QuenchTsToNd)
quench_library(QuenchDriver Driver QuenchHost QuenchImport QuenchTarget QuenchInference QuenchNdToLinalg
  QuenchNdToPlain QuenchPlainToLinalg QuenchPlainToOnnx
  QuenchLinalgToCpu QuenchLinalgToGpu QuenchRtToLLVM QuenchOperatorCompiler
  QuenchNdTransforms QuenchRtTransforms QuenchCheckStage QuenchConstEval)
quench_tablegen(ConstEval/Passes.td .h "-gen-pass-decls -name ConstEval")
quench_library(QuenchConstEval ConstEval QuenchHost QuenchTarget QuenchKernel QuenchNdAnalysis)
set_source_files_properties(Driver/CommandLine.cpp PROPERTIES
  COMPILE_DEFINITIONS QUENCH_VERSION="${PROJECT_VERSION}")

add_library(QuenchHost INTERFACE)
target_include_directories(QuenchHost INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(QuenchHost INTERFACE ${CMAKE_DL_LIBS})

add_subdirectory(Import)
add_subdirectory(Runtime)

file(GLOB_RECURSE operators CONFIGURE_DEPENDS Operators/*.py)
add_custom_command(OUTPUT ${QUENCH_RESOURCES}/operators.mlirbc
  COMMAND quench-build-operators ${QUENCH_RESOURCES}/operators.mlirbc
    ${CMAKE_CURRENT_SOURCE_DIR}/Operators
  DEPENDS quench-build-operators ${operators})
add_custom_target(QuenchOperators ALL DEPENDS ${QUENCH_RESOURCES}/operators.mlirbc)
