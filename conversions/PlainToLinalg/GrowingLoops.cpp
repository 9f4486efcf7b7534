#include "conversions/PlainToLinalg/GrowingLoops.h"

#include "dialects/plain/IR/Builder.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace quench::plain {

static bool keepsSizes(Value first, Value next) {
  return !nd::isTensor(first) ||
         llvm::all_of(llvm::seq(nd::typeOf(first).getRank()), [&](int64_t d) {
           OpFoldResult size = knownSize(next, d);
           return size && hasSize(first, d, size);
         });
}

void rewriteGrowingLoops(func::FuncOp function) {
  function.walk([](scf::ForOp loop) {
    if (llvm::all_of_zip(loop.getInitArgs(), loop.getYieldedValues(), keepsSizes))
      return;
    PlainBuilder b(loop.getLoc(), loop);
    Values first{loop.getLowerBound()};
    llvm::append_range(first, loop.getInitArgs());
    auto test = [&](OpBuilder &, Location, ValueRange carried) {
      b.create<scf::ConditionOp>(
          b.compare(arith::CmpIPredicate::slt, carried[0], loop.getUpperBound()), carried);
    };
    auto result = b.create<scf::WhileOp>(ValueRange(first).getTypes(), first, test, nullptr);
    result.getAfter().takeBody(loop.getRegion());
    b.setInsertionPoint(result.getYieldOp());
    result.getYieldOp()->insertOperands(0, b.add(result.getAfterArguments()[0], loop.getStep()));
    loop.replaceAllUsesWith(result.getResults().drop_front());
    loop.erase();
  });
}

} // namespace quench::plain
