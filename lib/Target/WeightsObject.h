// Puts the weights into an ELF file after it has been linked, so that they pass through neither
// LLVM nor the linker, and are never all in memory.
#pragma once

#include "lib/Support/Cpu.h"
#include "mlir/IR/BuiltinOps.h"

namespace quench {

llvm::ArrayRef<mlir::Attribute> weightsOf(mlir::ModuleOp module);

/// These lay the weights out as rt::kWeightsAttribute says.
uint64_t bytesOfWeights(llvm::ArrayRef<mlir::Attribute> weights);
void writeWeights(llvm::ArrayRef<mlir::Attribute> weights, llvm::raw_ostream &output);

/// The object defines rt::kWeights, in a section that only holds the place of so many bytes.
void writeWeightsObject(uint64_t bytes, Cpu::Architecture architecture, llvm::raw_ostream &output);

/// A linker script that gives that section a library's highest addresses, where it can grow.
constexpr llvm::StringLiteral kWeightsLast =
    "SECTIONS { .quench_weights ALIGN(CONSTANT(MAXPAGESIZE)) : { KEEP(*(*.quench_weights)) } } "
    "INSERT AFTER .bss";

/// A library or an object that has been linked with that section, with the weights in its place.
class FileWithWeights {
public:
  FileWithWeights(llvm::StringRef linked, llvm::ArrayRef<mlir::Attribute> weights);

  uint64_t size() const { return head.size() + bytesOfWeights(weights) + sectionTable.size(); }
  void write(llvm::raw_ostream &output) const;

private:
  llvm::ArrayRef<mlir::Attribute> weights;
  std::string head, sectionTable;
};

} // namespace quench
