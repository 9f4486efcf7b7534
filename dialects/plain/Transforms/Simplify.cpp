// Brings views and gathers into the few forms that both exits have operators for, and folds what
// only moves constants.
#include "dialects/plain/Transforms/Constants.h"
#include "dialects/plain/Transforms/Passes.h"
#include "dialects/plain/Transforms/Walk.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

namespace quench::plain {
#define GEN_PASS_DEF_SIMPLIFYPLAIN
#include "dialects/plain/Transforms/Passes.h.inc"

using namespace mlir;

namespace {

/// A constant may grow to this many elements, though its sources have fewer.
constexpr int64_t kMaxGrownElements = 64;

class Simplifier {
public:
  explicit Simplifier(ModuleOp module) : module(module), b(module.getLoc(), module.getContext()) {}

  void run() {
    replaceEach([&](Operation *op) { return folded(op); });
    replaceEach([&](Operation *op) {
      auto gather = dyn_cast<nd::GatherOp>(op);
      return gather ? asTake(gather) : nullptr;
    });
    // From the last view on, so that each still sees all those below it.
    replaceEach(
        [&](Operation *op) {
          return isa<nd::ViewOp>(op) ? Walk::of(b, symbols, op->getResult(0)).read() : nullptr;
        },
        /*backwards=*/true);
    replaceEach([&](Operation *op) { return folded(op); });
  }

private:
  void replaceEach(function_ref<Value(Operation *)> replacement, bool backwards = false) {
    SmallVector<Operation *> ops;
    module.walk([&](Operation *op) {
      if (op->getNumResults() == 1 && nd::isTensor(op->getResult(0)))
        ops.push_back(op);
    });
    if (backwards)
      std::ranges::reverse(ops);
    for (Operation *op : ops) {
      b.setLoc(op->getLoc());
      b.setInsertionPoint(op);
      if (Value other = op->use_empty() ? nullptr : replacement(op)) {
        op->replaceAllUsesWith(ValueRange(b.withType(other, op->getResult(0).getType())));
        op->erase();
      }
    }
  }

  static bool isWorthStoring(Operation *op) {
    int64_t given = 0;
    for (Value operand : op->getOperands())
      if (auto constant = operand.getDefiningOp<nd::ConstantOp>())
        given += constant.getType().getNumElements();
    nd::TensorType type = nd::typeOf(op->getResult(0));
    if (!type.hasStaticShape() || isa<nd::ConstantOp, nd::FillOp, nd::EmptyOp>(op))
      return false;
    // A broadcast stays one, as it costs nothing where it is read.
    return type.getNumElements() <= std::max(given, isa<nd::ViewOp>(op) ? 0 : kMaxGrownElements);
  }

  Value folded(Operation *op) {
    Value result = op->getResult(0);
    Type element = getElementTypeOrSelf(result);
    if (Value other = withoutEmpty(op))
      return other;
    if (auto fill =
            op->getNumOperands() ? op->getOperand(0).getDefiningOp<nd::FillOp>() : nullptr) {
      auto map = dyn_cast<nd::MapOp>(op);
      // A fill of the number's own type has not rounded it.
      if (isa<nd::ViewOp, nd::ReshapeOp, nd::CastOp, SliceOp, BroadcastOp>(op) ||
          (map && map.getFunction() == nd::Function::Cast &&
           getElementTypeOrSelf(fill) == fill.getValue().getType()))
        return b.sized<nd::FillOp>(element, b.sizes(result), fill.getValue());
    }
    if (ElementsAttr elements = isWorthStoring(op) ? constantOf(result, false) : nullptr)
      return b.create<nd::ConstantOp>(result.getType(), elements);
    if (!isa<nd::ReshapeOp, nd::CastOp>(op))
      return nullptr;
    Value source = op->getOperand(0);
    if (isa<nd::CastOp>(op))
      return source.getType() == result.getType() && hasSizes(source, b.sizes(result)) ? source
                                                                                       : nullptr;
    if (Value view = asViewOfUnits(cast<nd::ReshapeOp>(op)))
      return view;
    return source.getDefiningOp<nd::ReshapeOp>() ? b.reshape(source, b.sizes(result)) : nullptr;
  }

  /// Other tools are least reliable on tensors without elements.
  Value withoutEmpty(Operation *op) {
    auto isEmpty = [](Value value) {
      return nd::isTensor(value) && llvm::is_contained(nd::typeOf(value).getShape(), 0);
    };
    Value result = op->getResult(0);
    if (!isa<nd::NdDialect, PlainDialect>(op->getDialect()) || isa<nd::FillOp>(op))
      return nullptr;
    auto filled = [&](Value number) {
      return b.sized<nd::FillOp>(getElementTypeOrSelf(result), b.sizes(result), number);
    };
    if (isEmpty(result))
      return filled(b.integer(0));
    if (llvm::none_of(op->getOperands(), isEmpty))
      return nullptr;
    if (isa<InsertOp, ScatterOp>(op))
      return op->getOperand(1);
    if (auto concat = dyn_cast<nd::ConcatOp>(op))
      return b.concat(concat.getInputs(), static_cast<int64_t>(concat.getDimension()));
    if (auto pad = dyn_cast<nd::PadOp>(op))
      return filled(pad.getValue());
    auto reduce = dyn_cast<nd::ReduceOp>(op);
    if (reduce && reduce.getReduction() >= nd::Reduction::Max)
      return nullptr;
    // Any other result is a sum of nothing, is empty at run time, or lies behind a failed check.
    return filled(b.integer(reduce && reduce.getReduction() == nd::Reduction::Product));
  }

  /// For a reshape that only adds and drops dimensions of size 1.
  Value asViewOfUnits(nd::ReshapeOp op) {
    Value source = op.getSource();
    Values sizes = b.sizes(op);
    Order others = llvm::filter_to_vector(llvm::seq<unsigned>(sizes.size()),
                                          [&](unsigned d) { return !isOneInteger(sizes[d]); });
    ArrayRef<int64_t> shape = nd::typeOf(source).getShape();
    if (std::ssize(others) != std::ssize(shape) - llvm::count(shape, 1))
      return nullptr;
    SmallVector<AffineExpr> indices;
    const unsigned *next = others.begin();
    for (auto [d, extent] : llvm::enumerate(shape)) {
      if (extent != 1 && others.size() > 1 &&
          !hasSize(source, static_cast<int64_t>(d), sizes[*next]))
        return nullptr;
      indices.push_back(extent == 1 ? b.getAffineConstantExpr(0) : b.getAffineDimExpr(*next++));
    }
    return b.create<nd::ViewOp>(op.getType(), source,
                                AffineMap::get(sizes.size(), 0, indices, b.getContext()),
                                ValueRange(), op.getSizes());
  }

  /// The leading and trailing dimensions whose indices only count up are left alone, and those
  /// between become one.
  Value asTake(nd::GatherOp op) {
    Value source = op.getSource();
    Values sizes = b.sizes(op), whole = b.sizes(source);
    std::vector<Walk> walks;
    for (Value index : op.getIndices())
      walks.push_back(Walk::of(b, symbols, index));
    auto countsUp = [&](size_t along, size_t d) {
      if (!hasSize(source, static_cast<int64_t>(along), sizes[d]))
        return false;
      for (auto [other, walk] : llvm::enumerate(walks))
        if (other != along && walk.dependsOn(d))
          return false;
      const Walk &own = walks[along];
      if (isOneInteger(sizes[d]))
        return true;
      return own.source.getDefiningOp<nd::IotaOp>() && own.access.indices[0].offset == 0 &&
             own.access.indices[0].steps[d] == 1 &&
             llvm::none_of(llvm::seq(sizes.size()),
                           [&](size_t other) { return other != d && own.dependsOn(other); });
    };
    size_t before = 0, after = 0, most = std::min(whole.size(), sizes.size());
    while (before < most && countsUp(before, before))
      ++before;
    while (before + after < most && countsUp(whole.size() - 1 - after, sizes.size() - 1 - after))
      ++after;
    auto between = [&](auto &all) { return ArrayRef(all).drop_front(before).drop_back(after); };

    Values indices;
    for (Walk walk : between(walks)) {
      walk.sizes = Values(between(sizes));
      walk.access.loops = walk.sizes.size();
      for (Linear &index : walk.access.indices)
        index.steps = Polynomials(between(index.steps));
      indices.push_back(walk.view(b.shaped(getElementTypeOrSelf(walk.source), walk.sizes).first));
    }
    Values merged(ArrayRef(whole).take_front(before));
    merged.push_back(b.product(between(whole)));
    llvm::append_range(merged, ArrayRef(whole).take_back(after));
    return b.take(b.reshape(source, merged),
                  indices.empty() ? b.fill(b.integer(0), between(sizes))
                                  : b.offsets(indices, between(whole)),
                  static_cast<int64_t>(before));
  }

  ModuleOp module;
  PlainBuilder b;
  Symbols symbols;
};

struct SimplifyPlain : impl::SimplifyPlainBase<SimplifyPlain> {
  void runOnOperation() override { Simplifier(getOperation()).run(); }
};

} // namespace
} // namespace quench::plain
