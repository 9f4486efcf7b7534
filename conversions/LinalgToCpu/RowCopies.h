// Keeps a run of a register tile's rows on the stack, in the form that its steps multiply: rounded
// to bf16, quantised to bytes, or only padded with zeros along K.
#pragma once

#include "conversions/LinalgToCpu/MatmulStep.h"

namespace quench::cpu {

class RowCopies {
public:
  RowCopies(VectorCode &code, mlir::Operation *stage, const MatmulStep &step, Buffer left,
            int64_t rows);

  /// Copies these terms of the line at `from` to the offset `to`. Whole vectors may pass the line's
  /// end, where the next one is written later.
  void copyLine(mlir::Value from, mlir::Value to, mlir::Value first, mlir::Value end);

  /// Of the quantised group at this offset, in each lane: its scale, and the sum that cancels what
  /// the weights' zero point adds.
  mlir::Value scaleAt(mlir::Value offset) { return ofGroup(scales, offset); }
  mlir::Value correctionAt(mlir::Value offset) { return ofGroup(corrections, offset); }

  int64_t runTerms, pitch;
  mlir::Value flat;

private:
  mlir::Value groupAt(mlir::Value offset);
  mlir::Value ofGroup(mlir::Value buffer, mlir::Value offset);
  void quantize(llvm::MutableArrayRef<mlir::Value> group, mlir::Value offset);

  VectorCode &code;
  mlir::ImplicitLocOpBuilder &b;
  Buffer left;
  int64_t lanes, termsAtOnce, zeroPoint;
  mlir::Value scales, corrections;
};

} // namespace quench::cpu
