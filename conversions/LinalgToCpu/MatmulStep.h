// One step of a register tile along K. Its instructions follow from the weights' type and the CPU:
//
// | weights    | terms | instructions                                                         |
// |------------|-------|----------------------------------------------------------------------|
// | f32, f64   | 1     | an FMA                                                               |
// | f16        | 1     | a conversion, and an FMA                                             |
// | bf16       | 2     | vdpbf16ps or bfdot, if the left may be rounded; or a shift, and FMAs |
// | bytes      | 4     | vpdpbusd, usdot or sdot; or products of 16-bit integers              |
// | int8, int4 | 4, 8  | the same, with a left operand that is quantised in groups too        |
#pragma once

#include "conversions/KernelCode/Parts.h"
#include "conversions/LinalgToCpu/VectorCode.h"
#include "lib/Support/Cpu.h"

namespace quench::cpu {

class MatmulStep {
public:
  MatmulStep(VectorCode &code, const Cpu &cpu, const kernel::Parts &stage);

  /// How many rows of so many vectors of sums the registers hold.
  int64_t maxRows(int64_t vectors) const;

  /// Where the operands of one step begin.
  struct Operands {
    mlir::Value left, right;
    Values rows, vectors;
    mlir::Value leftStride;
  };
  /// The sums before the first step, row by row. There may be one more row, which `finished` drops.
  Values start(int64_t rows, int64_t vectors);
  void add(llvm::MutableArrayRef<mlir::Value> sums, const Operands &at);
  Values finished(mlir::ValueRange sums, int64_t vectors);

  /// Loads a vector of bf16 as f32.
  mlir::Value loadScales(mlir::Value flat, mlir::Value offset);

  const std::optional<kernel::Encoding> encoding;
  /// The terms of K in a step, and the elements of the right operand that a column has for them.
  int64_t terms = 1, perColumn = 1;
  /// Whether the left operand must come as bf16.
  bool takesBf16 = false;
  /// Whether it must come as signed bytes. `add` then takes integer sums, with the weights larger
  /// by the zero point.
  bool isQuantized = false;
  int64_t zeroPoint = 0;

private:
  /// How products of bytes are made: of an unsigned and a signed one, of two signed ones, or of the
  /// even and the odd ones in 16 bits.
  enum class Bytes { None, Mixed, Signed, Widened };

  mlir::Value load(mlir::Value flat, mlir::Value offset, int64_t count);
  mlir::Value asLanesOf(mlir::Type element, mlir::Value vector);
  mlir::Value word(mlir::Value flat, mlir::Value offset);
  mlir::Value flipped(mlir::Value words);
  mlir::Value weight(mlir::Value stored, int64_t term);
  mlir::Value dot(mlir::Value sum, mlir::Value left, mlir::Value right);
  void addQuantized(llvm::MutableArrayRef<mlir::Value> sums, const Operands &at,
                    mlir::ValueRange stored);
  bool hasExtraRow() const { return bytes == Bytes::Signed && !isQuantized; }
  void finishFirst(llvm::ArrayRef<mlir::Value> sums);
  mlir::Value pairSums(mlir::Value x, mlir::Value y);

  VectorCode &code;
  mlir::ImplicitLocOpBuilder &b;
  const Cpu &cpu;
  mlir::VectorType totalType, type; ///< They differ if `add` sums groups.
  Bytes bytes = Bytes::None;
};

} // namespace quench::cpu
