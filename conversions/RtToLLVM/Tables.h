// The constant data of a compiled model, laid out as lib/Abi/Layout.h declares it.
#pragma once

#include "dialects/rt/IR/Rt.h"
#include "lib/Support/Cpu.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "llvm/ADT/MapVector.h"

#include <variant>

namespace quench::host {

/// A value's kind and detail, as the one word that they are in memory.
constexpr int64_t tagOf(int64_t kind, int64_t detail) { return kind | detail << 32; }

/// Each function gives the name of a global, and makes it if there is no equal one.
class Tables {
public:
  Tables(mlir::ModuleOp module, std::vector<Cpu> cpus);

  mlir::StringAttr cString(llvm::StringRef text);
  mlir::StringAttr string(llvm::StringRef text);
  mlir::StringAttr tensor(mlir::ElementsAttr elements);
  mlir::StringAttr placeholder();
  /// A kernel's function for each CPU.
  mlir::StringAttr variants(mlir::ArrayAttr functions);
  /// A runtime::GpuKernel, from the attributes of its declaration.
  mlir::StringAttr gpuKernel(mlir::Operation *declaration);
  /// Records that the host touches elements at these source lines.
  void addTransfer(const std::string &where, bool isLoop);

  /// Defines `quench_model` from the module's attributes, and records where the weights lie.
  void finish();

  const std::vector<Cpu> cpus;
  const bool onGpu;

private:
  /// A 64-bit integer, an address (null if the symbol is), or bytes with a zero after them.
  struct Address {
    mlir::StringAttr symbol;
    int64_t offset = 0;
  };
  using Field = std::variant<int64_t, Address, std::string>;
  using Fields = std::vector<Field>;

  mlir::StringAttr define(llvm::StringRef kind, const Fields &fields, bool isPrivate = true);
  void declare(mlir::StringAttr name);
  void addMethod(rt::MethodAttr method, Fields &fields);

  mlir::ModuleOp module;
  mlir::ImplicitLocOpBuilder b;
  llvm::StringMap<mlir::StringAttr> cStrings, strings;
  llvm::DenseMap<mlir::Attribute, mlir::StringAttr> tensors, kernels;
  llvm::MapVector<mlir::StringAttr, bool> transfers;
  llvm::SmallVector<mlir::Attribute> weights;
  uint64_t weightBytes = 0;
  int64_t count = 0;
  bool usesStorages = false, usesAutograd = false;
};

} // namespace quench::host
