// One step of a register tile along K: an FMA of floats, or four products of bytes that are
// added to each 32-bit sum.
#pragma once

#include "conversions/LinalgToCpu/VectorCode.h"
#include "lib/Support/Cpu.h"

namespace quench::cpu {

class MatmulStep {
public:
  MatmulStep(VectorCode &code, const Cpu &cpu, mlir::Type sum);

  /// How many registers the sums must leave free, beside a line of so many vectors.
  int64_t registersFor(int64_t vectors) const;

  /// These load an operand, in as many vectors as `added` takes it.
  Values factor(mlir::Value flat, mlir::Value offset);
  Values weights(mlir::Value flat, mlir::Value offset);
  mlir::Value added(mlir::Value sum, const Values &factor, const Values &weights);

  /// How many elements of an operand each lane takes.
  const int64_t termsPerLane;

private:
  mlir::Value words(mlir::Value flat, mlir::Value offset, int64_t count);
  mlir::Value halves(mlir::Value words);
  mlir::Value pairSums(mlir::Value x, mlir::Value y);

  VectorCode &code;
  mlir::ImplicitLocOpBuilder &b;
  const Cpu &cpu;
  mlir::VectorType type;
  /// Without an instruction for four bytes, the even and the odd ones are widened to 16 bits.
  bool widens;
};

} // namespace quench::cpu
