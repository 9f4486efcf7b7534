quench_tablegen(Passes.td .h "-gen-pass-decls -name Conversion")

quench_library(QuenchTsToNd TsToNd QuenchTs QuenchRt)
quench_library(QuenchNdToLinalg NdToLinalg QuenchTransforms)
quench_library(QuenchNdToTensors NdToTensors QuenchNdToLinalg)
quench_library(QuenchLinalgToCpu LinalgToCpu QuenchRt)
quench_library(QuenchRtToLLVM RtToLLVM QuenchRt)
