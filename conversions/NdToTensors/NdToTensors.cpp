// Lowers nd to upstream linalg on tensors, one operation at a time. Nothing is fused or packed:
// that is left to whichever tool reads the result.
#include "conversions/NdToLinalg/Elements.h"
#include "conversions/NdToTensors/PlainSignature.h"
#include "conversions/Passes.h"
#include "dialects/nd/Transforms/ConstantElements.h"
#include "dialects/rt/IR/Rt.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace quench {
#define GEN_PASS_DEF_NDTOTENSORS
#include "conversions/Passes.h.inc"
} // namespace quench

using namespace mlir;

namespace quench::lowering {
namespace {

using utils::IteratorType;
using Body = function_ref<Value(ValueRange)>;

/// A tensor that is filled element by element, and only then read, is never changed in any view.
bool isInitialization(nd::StoreOp store) {
  auto origin = store.getTarget().getDefiningOp<nd::EmptyOp>();
  return origin && origin->getBlock() == store->getBlock() &&
         llvm::all_of(origin->getUsers(), [&](Operation *user) {
           return isa<nd::StoreOp>(user) ||
                  store->isBeforeInBlock(store->getBlock()->findAncestorOpInBlock(*user));
         });
}

bool isComplex(Value value) { return isa<ComplexType>(getElementTypeOrSelf(value)); }

LogicalResult refuseWhatIsNotPlain(ModuleOp module) {
  return failure(
      module
          .walk([](Operation *op) {
            auto store = dyn_cast<nd::StoreOp>(op);
            if (nd::writtenBy(op) && !(store && isInitialization(store)))
              op->emitError("plain linalg cannot express this write to a shared tensor");
            else if (isa<nd::StrideOp, nd::ReinterpretOp>(op))
              op->emitError("plain linalg cannot express strides");
            else if (llvm::any_of(llvm::concat<Value>(SmallVector<Value>(op->getOperands()),
                                                      SmallVector<Value>(op->getResults())),
                                  isComplex))
              op->emitError("--emit linalg does not support complex tensors");
            else if (isa<rt::RtDialect>(op->getDialect()))
              emitError(op->getLoc(), "plain linalg cannot express state, run-time "
                                      "containers, strings or values of several types");
            else
              return WalkResult::advance();
            return WalkResult::interrupt();
          })
          .wasInterrupted());
}

class Translator {
public:
  explicit Translator(MLIRContext *context)
      : b(UnknownLoc::get(context), context), elements(b, Elements::Upstream) {}

  void run(func::FuncOp function) {
    SmallVector<Operation *> ops;
    function.walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
    for (Operation *op : ops) {
      b.setLoc(op->getLoc());
      b.setInsertionPoint(op);
      if (!isa<nd::NdDialect>(op->getDialect())) {
        for (OpOperand &use : op->getOpOperands())
          use.set(plain(use.get()));
      } else if (Value result = translate(op); op->getNumResults()) {
        Type type = plainType(op->getResult(0).getType());
        values.map(op->getResult(0),
                   result.getType() == type ? result : b.create<tensor::CastOp>(type, result));
      }
    }
    for (Operation *op : llvm::reverse(ops)) {
      if (isa<nd::NdDialect>(op->getDialect())) {
        op->erase();
        continue;
      }
      llvm::for_each(op->getResults(),
                     [&](Value value) { value.setType(plainType(value.getType())); });
      for (Region &region : op->getRegions())
        llvm::for_each(region.getArguments(),
                       [&](Value value) { value.setType(plainType(value.getType())); });
    }
    Block &entry = function.front();
    function.setType(
        b.getFunctionType(entry.getArgumentTypes(), entry.getTerminator()->getOperandTypes()));
  }

private:
  Type plainType(Type type) {
    auto tensor = dyn_cast<nd::TensorType>(type);
    return tensor ? RankedTensorType::get(tensor.getShape(),
                                          elements.storedType(tensor.getElementType()))
                  : type;
  }

  /// Block arguments and the results of scf keep their nd types until the end, behind a cast.
  Value plain(Value value) {
    if (values.contains(value) || !nd::isTensor(value))
      return values.lookupOrDefault(value);
    return b.create<UnrealizedConversionCastOp>(plainType(value.getType()), value).getResult(0);
  }

  SmallVector<Value> indices(ValueRange numbers) {
    return llvm::map_to_vector(numbers, [&](Value number) {
      return b.createOrFold<arith::IndexCastOp>(b.getIndexType(), plain(number));
    });
  }

  Value empty(Operation *op) {
    return b.create<tensor::EmptyOp>(plainType(op->getResult(0).getType()),
                                     indices(cast<nd::SizedOp>(op).getSizes()));
  }

  Value filled(Operation *op, Value stored) {
    return b.create<linalg::FillOp>(stored, empty(op)).getResult(0);
  }

  Value stored(Value number, Value tensor) {
    Type element = getElementTypeOrSelf(tensor);
    return elements.encode(elements.convert(plain(number), number.getType(), element), element);
  }

  /// The output's map comes last. Loops that it leaves out are reductions.
  Value generic(ValueRange inputs, Value output, ArrayRef<AffineMap> maps, Body body) {
    SmallVector<IteratorType> iterators(maps.back().getNumResults(), IteratorType::parallel);
    iterators.resize(maps.back().getNumDims(), IteratorType::reduction);
    auto operands = llvm::map_to_vector(inputs, [&](Value input) { return plain(input); });
    return b
        .create<linalg::GenericOp>(
            output.getType(), operands, output, maps, iterators,
            [&](OpBuilder &, Location, ValueRange in) { b.create<linalg::YieldOp>(body(in)); })
        .getResult(0);
  }

  Value elementwise(Operation *op, ValueRange inputs, Body body) {
    AffineMap identity = b.getMultiDimIdentityMap(nd::typeOf(op->getResult(0)).getRank());
    return generic(inputs, empty(op), SmallVector(inputs.size() + 1, identity), body);
  }

  Value savedView(nd::ViewOp op, nd::ConstantOp constant) {
    auto type = cast<RankedTensorType>(plainType(op.getType()));
    Polynomials sizes(type.getShape());
    ConstantElements saved(type);
    saved.copy(sizes, constant.getElements(),
               Access::identity(sizes.size()).through(op.getMap(), {}).indices[0],
               {0, denseStrides(sizes)});
    return b.create<arith::ConstantOp>(cast<TypedAttr>(saved.finish("weights")));
  }

  Value view(nd::ViewOp op) {
    if (auto constant = op.getSource().getDefiningOp<nd::ConstantOp>())
      return savedView(op, constant);
    Value source = plain(op.getSource());
    SmallVector<Value> symbols = indices(op.getSymbols());
    return elementwise(op, {}, [&](ValueRange) {
      SmallVector<Value> operands;
      for (int64_t d = 0; d < op.getType().getRank(); ++d)
        operands.push_back(b.create<linalg::IndexOp>(d));
      operands.append(symbols);
      return b.create<tensor::ExtractOp>(
          source, affine::expandAffineMap(b, b.getLoc(), op.getMap(), operands).value());
    });
  }

  Value map(nd::MapOp op) {
    ValueRange inputs = op.getInputs().drop_front(op.countModels());
    Type element = op.getType().getElementType();
    return elementwise(op, inputs, [&](ValueRange in) {
      SmallVector<Value> operands;
      for (auto [value, input] : llvm::zip(in, inputs))
        operands.push_back(elements.decode(value, getElementTypeOrSelf(input)));
      return elements.encode(
          elements.apply(op.getFunction(), operands, getElementTypeOrSelf(inputs.back()), element),
          element);
    });
  }

  Value reduce(nd::ReduceOp op) {
    Type element = op.getType().getElementType();
    AffineMap loops = b.getMultiDimIdentityMap(op.getInput().getType().getRank());
    return generic(
        op.getInput(),
        filled(op, b.create<arith::ConstantOp>(elements.neutral(op.getReduction(), element))),
        {loops, loops.getSliceMap(0, op.getType().getRank())},
        [&](ValueRange in) { return elements.combine(op.getReduction(), in[1], in[0], element); });
  }

  Value contract(nd::ContractOp op) {
    int64_t column = op.getType().getRank() - 1;
    AffineMap loops = b.getMultiDimIdentityMap(column + 1 + op.getRankOfK());
    Order right = ascending(0, op.getBatch());
    llvm::append_range(right, llvm::seq<unsigned>(column + 1, loops.getNumDims()));
    right.push_back(column);
    return generic(
        {op.getLeft(), op.getRight()},
        filled(op, b.create<arith::ConstantOp>(b.getZeroAttr(op.getType().getElementType()))),
        {loops.dropResult(column), loops.getSubMap(right), loops.getSliceMap(0, column + 1)},
        [&](ValueRange in) -> Value {
          if (Type sum = in[2].getType(); sum.isInteger())
            return b.create<arith::AddIOp>(
                in[2], b.create<arith::MulIOp>(b.create<arith::ExtUIOp>(sum, in[0]),
                                               b.create<arith::ExtSIOp>(sum, in[1])));
          return b.create<arith::AddFOp>(in[2], b.create<arith::MulFOp>(in[0], in[1]));
        });
  }

  Value insert(Value piece, Value whole, ArrayRef<OpFoldResult> offsets) {
    piece = plain(piece);
    return b.create<tensor::InsertSliceOp>(
        piece, whole, offsets, tensor::getMixedSizes(b, b.getLoc(), piece),
        SmallVector<OpFoldResult>(offsets.size(), b.getIndexAttr(1)));
  }

  Value concat(nd::ConcatOp op) {
    Value result = empty(op), next = b.create<arith::ConstantIndexOp>(0);
    SmallVector<OpFoldResult> offsets(op.getType().getRank(), b.getIndexAttr(0));
    for (Value input : op.getInputs()) {
      offsets[op.getDimension()] = next;
      result = insert(input, result, offsets);
      next = b.createOrFold<arith::AddIOp>(
          next, b.createOrFold<tensor::DimOp>(plain(input), op.getDimension()));
    }
    return result;
  }

  Value reshape(nd::ReshapeOp op) {
    SmallVector<Value> sizes = getValueOrCreateConstantIndexOp(
        b, b.getLoc(), tensor::getMixedSizes(b, b.getLoc(), empty(op)));
    Value shape = b.create<tensor::FromElementsOp>(
        RankedTensorType::get(std::ssize(sizes), b.getIndexType()), sizes);
    return b.create<tensor::ReshapeOp>(plainType(op.getType()), plain(op.getSource()), shape);
  }

  Value translate(Operation *op) {
    return TypeSwitch<Operation *, Value>(op)
        .Case<nd::EmptyOp>([&](auto) { return empty(op); })
        .Case<nd::ConstantOp>([&](auto constant) { // Its views copy what they need.
          return b.create<tensor::EmptyOp>(plainType(constant.getType()), ValueRange());
        })
        .Case<nd::CastOp, nd::ContiguousOp>([&](auto same) { return plain(same.getSource()); })
        .Case([&](nd::FillOp fill) { return filled(op, stored(fill.getValue(), fill)); })
        .Case([&](nd::IotaOp) {
          return elementwise(op, {}, [&](ValueRange) {
            return b.create<arith::IndexCastOp>(b.getI64Type(), b.create<linalg::IndexOp>(0));
          });
        })
        .Case([&](nd::GatherOp gather) {
          Value source = plain(gather.getSource());
          return elementwise(op, gather.getIndices(), [&](ValueRange in) {
            return b.create<tensor::ExtractOp>(source, indices(in.drop_back()));
          });
        })
        .Case([&](nd::PadOp pad) {
          return insert(pad.getInput(), filled(op, stored(pad.getValue(), pad)),
                        getAsOpFoldResult(indices(pad.getStarts())));
        })
        .Case([&](nd::MapOp same) { return map(same); })
        .Case([&](nd::ReduceOp same) { return reduce(same); })
        .Case([&](nd::ContractOp same) { return contract(same); })
        .Case([&](nd::ConcatOp same) { return concat(same); })
        .Case([&](nd::ViewOp same) { return view(same); })
        .Case([&](nd::ReshapeOp same) { return reshape(same); })
        .Case([&](nd::SizeOp size) {
          Value extent =
              b.createOrFold<tensor::DimOp>(plain(size.getTensor()), size.getDimension());
          return b.createOrFold<arith::IndexCastOp>(b.getI64Type(), extent);
        })
        .Case([&](nd::LoadOp load) {
          Type element = getElementTypeOrSelf(load.getSource());
          Value value =
              b.create<tensor::ExtractOp>(plain(load.getSource()), indices(load.getIndices()));
          return elements.convert(elements.decode(value, element), element, load.getType());
        })
        .Case([&](nd::StoreOp store) {
          Value target = store.getTarget();
          values.map(target, b.create<tensor::InsertOp>(stored(store.getValue(), target),
                                                        plain(target), indices(store.getIndices()))
                                 .getResult());
          return Value();
        });
  }

  ImplicitLocOpBuilder b;
  Elements elements;
  IRMapping values;
};

struct NdToTensors : impl::NdToTensorsBase<NdToTensors> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(makeSignaturesPlain(module)) || failed(refuseWhatIsNotPlain(module)))
      return signalPassFailure();
    for (func::FuncOp function : module.getOps<func::FuncOp>())
      Translator(&getContext()).run(function);
  }
};

} // namespace
} // namespace quench::lowering
