quench_library(QuenchImportBuilder Builder QuenchTs QuenchWeights)
quench_library(QuenchWeights Weights QuenchFormats QuenchSupport)
quench_torch_library(QuenchTorchScript TorchScript QuenchImportBuilder QuenchFormats)
quench_library(QuenchPrinted Printed QuenchTorchScript)
quench_library(QuenchOnnxFile Onnx QuenchImportBuilder)
target_link_libraries(QuenchOnnxFile PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

add_library(QuenchImport STATIC Import.cpp OtherFormats.cpp)
quench_use_mlir(QuenchImport QuenchOnnxFile QuenchPrinted)
