// Gives each complex tensor a real dtype and a last dimension of 2. Most operations only change
// their types.
#include "dialects/nd/IR/DeferredConstants.h"
#include "dialects/plain/IR/Builder.h"
#include "dialects/plain/Transforms/Passes.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Support/DType.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

namespace quench::plain {
#define GEN_PASS_DEF_SPLITCOMPLEX
#include "dialects/plain/Transforms/Passes.h.inc"

using namespace mlir;
using nd::Function;

namespace {

class Splitter {
public:
  explicit Splitter(ModuleOp module) : b(module.getLoc(), module.getContext()) {}

  LogicalResult run(ModuleOp module) {
    SmallVector<Operation *> ops;
    module.walk<WalkOrder::PreOrder>([&](Operation *op) {
      llvm::for_each(op->getResults(), [&](Value value) { retype(value); });
      for (Region &region : op->getRegions())
        llvm::for_each(region.getArguments(), [&](Value value) { retype(value); });
      auto isPair = [&](Value value) { return pairs.contains(value); };
      if (llvm::any_of(op->getOperands(), isPair) || llvm::any_of(op->getResults(), isPair))
        ops.push_back(op);
    });
    for (Operation *op : ops) {
      b.setLoc(op->getLoc());
      b.setInsertionPoint(op);
      if (auto bytes = dyn_cast<nd::ReinterpretOp>(op);
          bytes && getElementTypeOrSelf(bytes) != getElementTypeOrSelf(bytes.getSource()))
        return emitError(op->getLoc(), "a complex tensor cannot be viewed as this dtype here");
      if (Value other = split(op)) {
        other = b.withType(other, op->getResult(0).getType());
        if (pairs.erase(op->getResult(0)))
          pairs.insert(other);
        op->replaceAllUsesWith(ValueRange(other));
        op->erase();
      }
    }
    return success();
  }

  /// What a complex constant has become, or null.
  ElementsAttr pairsOf(Attribute constant) const { return constants.lookup(constant); }

private:
  void retype(Value value) {
    auto complex = dyn_cast<ComplexType>(getElementTypeOrSelf(value));
    if (!complex)
      return;
    SmallVector<int64_t> shape(nd::typeOf(value).getShape());
    shape.push_back(2);
    value.setType(b.getType<nd::TensorType>(shape, complex.getElementType()));
    pairs.insert(value);
  }

  static unsigned rankOf(Value tensor) { return nd::typeOf(tensor).getRank(); }

  Value part(Value pair, int64_t which) {
    Values sizes = b.sizes(pair);
    sizes.pop_back();
    AffineMap map = b.getMultiDimIdentityMap(sizes.size());
    return b.sized<nd::ViewOp>(getElementTypeOrSelf(pair), sizes, pair,
                               map.insertResult(b.getAffineConstantExpr(which), sizes.size()),
                               ValueRange());
  }

  Value repeated(Value tensor, int64_t count) {
    Values sizes = b.sizes(tensor);
    sizes.push_back(b.integer(count));
    return b.spread(tensor, llvm::to_vector(llvm::seq(rankOf(tensor))), sizes);
  }

  Value paired(Value real, Value imaginary) {
    return b.concat({repeated(real, 1), repeated(imaginary, 1)}, rankOf(real));
  }

  Value zerosLike(Value tensor) {
    return b.sized<nd::FillOp>(getElementTypeOrSelf(tensor), b.sizes(tensor), b.integer(0));
  }

  /// A map's result is laid out as its inputs are, which a concatenation would forget.
  Value laidOutLike(nd::MapOp op, Value values) {
    Values inputs(op.getInputs());
    inputs.push_back(values);
    return op.getDense() ? values : b.map(Function::Like, inputs);
  }

  Value convert(nd::MapOp op) {
    Value input = op.getInputs().back();
    Type element = getElementTypeOrSelf(op);
    if (pairs.contains(input) == pairs.contains(op))
      return nullptr;
    auto converted = [&](Value tensor) { return b.map(Function::Cast, tensor, element); };
    if (pairs.contains(op))
      return laidOutLike(op, paired(converted(input), zerosLike(converted(input))));
    Value real = converted(part(input, 0));
    return element.isInteger(1) ? b.map(Function::Or, {real, converted(part(input, 1))}) : real;
  }

  Value map(nd::MapOp op) {
    switch (op.getFunction()) {
    case Function::Real:
    case Function::Imag:
      return b.map(Function::Cast, part(op.getInputs()[0], op.getFunction() == Function::Imag));
    case Function::Complex:
      return laidOutLike(op, paired(op.getInputs()[0], op.getInputs()[1]));
    case Function::Select:
      op.setOperand(0, repeated(op.getInputs()[0], 2));
      return nullptr;
    default:
      return convert(op);
    }
  }

  void addIndex(MutableOperandRange indices, Value model) {
    for (OpOperand &index : indices)
      index.set(repeated(index.get(), 2));
    Values sizes = b.sizes(indices.empty() ? model : indices[0].get());
    indices.append(b.spread(b.iota(b.integer(2)), rankOf(model) - 1, sizes));
  }

  Value pad(nd::PadOp op) {
    Values sizes = b.sizes(op);
    auto padded = [&](int64_t which, Value value) {
      return b.sized<nd::PadOp>(getElementTypeOrSelf(op), ArrayRef(sizes).drop_back(),
                                part(op.getInput(), which), value, op.getStarts());
    };
    return paired(padded(0, op.getValue()), padded(1, b.integer(0)));
  }

  ElementsAttr asPairs(ElementsAttr elements, nd::TensorType type) {
    ElementsAttr &result = constants[elements];
    auto stored = RankedTensorType::get(type.getShape(), type.getElementType());
    if (!result)
      result = nd::computedConstant(stored, "pairs", elements, [=](ArrayRef<const char *> data) {
        AsmResourceBlob blob = nd::zerosOf(stored);
        std::copy_n(data[0], blob.getData().size(), blob.getMutableData().data());
        return blob;
      });
    return result;
  }

  /// Gives the value that takes the result's place, or null if the operation stays.
  Value split(Operation *op) {
    auto stays = [](auto change) { return [change](auto op) { return change(op), Value(); }; };
    return TypeSwitch<Operation *, Value>(op)
        .Case([&](nd::MapOp same) { return map(same); })
        .Case([&](nd::PadOp same) { return pad(same); })
        .Case([&](nd::ReinterpretOp same) {
          return b.create<nd::CastOp>(same.getType(), same.getSource(), same.getSizes());
        })
        .Case([&](nd::FillOp fill) {
          Values sizes = b.sizes(fill);
          sizes.pop_back();
          Value real = b.sized<nd::FillOp>(getElementTypeOrSelf(fill), sizes, fill.getValue());
          return paired(real, zerosLike(real));
        })
        .Case<nd::ViewOp>(stays([&](nd::ViewOp view) {
          AffineMap map = view.getMap();
          view.setMap(map.shiftDims(1, map.getNumDims())
                          .insertResult(b.getAffineDimExpr(map.getNumDims()), map.getNumResults()));
        }))
        .Case<rt::BoxOp>(stays([&](rt::BoxOp box) {
          nd::TensorType type = nd::typeOf(box.getValue());
          box->setAttr(kComplexDetailAttribute, box.getDetailAttr());
          box.setDetail(runtime::tensorDetail(dtypeOf(type.getElementType()), type.getRank()));
        }))
        .Case<nd::ConstantOp>(stays([&](nd::ConstantOp constant) {
          constant.setElementsAttr(asPairs(constant.getElements(), constant.getType()));
        }))
        .Case<nd::GatherOp>(
            stays([&](nd::GatherOp gather) { addIndex(gather.getIndicesMutable(), gather); }))
        .Case<nd::ScatterOp>(stays([&](nd::ScatterOp scatter) {
          addIndex(scatter.getIndicesMutable(), scatter.getSource());
        }))
        .Default([](Operation *) { return nullptr; });
  }

  PlainBuilder b;
  DenseMap<Attribute, ElementsAttr> constants;
  DenseSet<Value> pairs;
};

struct SplitComplex : impl::SplitComplexBase<SplitComplex> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Splitter splitter(module);
    if (failed(splitter.run(module)))
      return signalPassFailure();
    auto storages = module->getAttrOfType<ArrayAttr>(kStoragePathsAttribute);
    if (!storages)
      return;
    Builder b(module);
    auto renamed = llvm::map_to_vector(storages.getAsRange<ArrayAttr>(), [&](ArrayAttr row) {
      Attribute pairs = splitter.pairsOf(row[0]);
      SmallVector<int64_t> sizes(cast<DenseI64ArrayAttr>(row[2]).asArrayRef());
      sizes.push_back(2);
      return Attribute(pairs ? b.getArrayAttr({pairs, row[1], b.getDenseI64ArrayAttr(sizes)})
                             : row);
    });
    module->setAttr(kStoragePathsAttribute, b.getArrayAttr(renamed));
  }
};

} // namespace
} // namespace quench::plain
