quench_tablegen(Passes.td .h "-gen-pass-decls -name Conversion")
quench_tablegen(CheckStage/Passes.td .h "-gen-pass-decls -name Stage")

quench_library(QuenchCheckStage CheckStage QuenchKernel QuenchRt)
# The evaluator is a library of its own, with which nd-differentiate runs the derivatives' rules.
quench_library(QuenchEvaluator "TsToNd/Values;TsToNd/Evaluator;TsToNd/Builtins;TsToNd/Gradients"
  QuenchTs QuenchKernel QuenchPlain QuenchNdAnalysis QuenchAutogradAnalysis)
quench_library(QuenchDifferentiate Differentiate QuenchEvaluator)
quench_library(QuenchTsToNd TsToNd/Interface QuenchDifferentiate)
target_sources(QuenchTsToNd PRIVATE TsToNd/TsToNd.cpp)
quench_library(QuenchNdToLinalg NdToLinalg QuenchKernelTransforms)
quench_library(QuenchNdToPlain NdToPlain QuenchPlainTransforms)
quench_library(QuenchPlainToLinalg PlainToLinalg QuenchPlain QuenchNdToLinalg)
quench_library(QuenchPlainToOnnx PlainToOnnx QuenchPlainTransforms)
target_link_libraries(QuenchPlainToOnnx PRIVATE ONNX::onnx_proto protobuf::libprotobuf)
quench_library(QuenchKernelCode KernelCode QuenchKernel QuenchRt)
quench_library(QuenchLinalgToCpu LinalgToCpu QuenchKernelCode)
quench_library(QuenchLinalgToGpu LinalgToGpu QuenchKernelCode)
quench_library(QuenchRtToLLVM "ScfToCf;RtToLLVM" QuenchKernel QuenchRt)
