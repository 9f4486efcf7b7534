quench_tablegen(Passes.td .h "-gen-pass-decls -name Conversion")

quench_library(QuenchTsToNd
  "TsToNd;Differentiate;../dialects/autograd/Analysis" QuenchTs QuenchNdAnalysis)
quench_library(QuenchNdToLinalg NdToLinalg QuenchNdAnalysis)
quench_library(QuenchNdToTensors NdToTensors QuenchNdToLinalg)
quench_library(QuenchKernelCode KernelCode QuenchRt)
quench_library(QuenchLinalgToCpu LinalgToCpu QuenchKernelCode)
quench_library(QuenchLinalgToGpu LinalgToGpu QuenchKernelCode)
quench_library(QuenchRtToLLVM RtToLLVM QuenchRt)
