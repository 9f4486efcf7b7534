add_library(QuenchImport STATIC Model.cpp OtherFormats.cpp)
quench_use_mlir(QuenchImport QuenchTs QuenchFormats)

find_package(ZLIB REQUIRED)
quench_torch_library(QuenchTorchScript TorchScript QuenchImport)
quench_library(QuenchWeights Weights QuenchTorchScript ZLIB::ZLIB)
quench_library(QuenchPrinted Printed QuenchWeights)
