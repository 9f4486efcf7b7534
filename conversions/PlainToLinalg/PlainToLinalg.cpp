// Lowers plain code to upstream linalg on tensors, one operation at a time.
#include "conversions/NdToLinalg/Elements.h"
#include "conversions/Passes.h"
#include "conversions/PlainToLinalg/DenseResults.h"
#include "conversions/PlainToLinalg/GrowingLoops.h"
#include "conversions/PlainToLinalg/NamedOperations.h"
#include "conversions/PlainToLinalg/Reshapes.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/TypeSwitch.h"

namespace quench {
#define GEN_PASS_DEF_PLAINTOLINALG
#include "conversions/Passes.h.inc"
} // namespace quench

using namespace mlir;

namespace quench::plain {
namespace {

using lowering::Elements;
using Body = function_ref<Value(ValueRange)>;
using Sizes = SmallVector<OpFoldResult>;

/// A larger constant is a resource. Upstream's patterns fold only the others.
constexpr int64_t kMaxInlineElements = 16;

class Translator {
public:
  explicit Translator(MLIRContext *context)
      : b(UnknownLoc::get(context), context), elements(b, Elements::Upstream) {}

  LogicalResult run(func::FuncOp function) {
    rewriteGrowingLoops(function);
    SmallVector<Operation *> ops;
    function.walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
    auto isOurs = [](Operation *op) { return isa<nd::NdDialect, PlainDialect>(op->getDialect()); };
    for (Operation *op : ops) {
      b.setLoc(op->getLoc());
      b.setInsertionPoint(op);
      if (!isOurs(op)) {
        for (OpOperand &use : op->getOpOperands())
          use.set(plain(use.get()));
        continue;
      }
      Value result = translate(op);
      if (!result)
        return op->emitOpError("has no form in linalg");
      Type type = plainType(op->getResult(0).getType());
      values.map(op->getResult(0),
                 result.getType() == type ? result : b.create<tensor::CastOp>(type, result));
    }
    auto retype = [&](Value value) { value.setType(plainType(value.getType())); };
    for (Operation *op : llvm::reverse(ops)) {
      if (isOurs(op)) {
        op->erase();
        continue;
      }
      llvm::for_each(op->getResults(), retype);
      for (Region &region : op->getRegions())
        llvm::for_each(region.getArguments(), retype);
    }
    Block &entry = function.front();
    function.setType(
        b.getFunctionType(entry.getArgumentTypes(), entry.getTerminator()->getOperandTypes()));
    copySlicedResults(function);
    nameEnds(function);
    return success();
  }

private:
  void nameEnds(func::FuncOp function) {
    constexpr StringLiteral kName = "ml_program.identifier";
    for (auto [index, end] : llvm::enumerate(endsOf(function, kInputsAttribute)))
      function.setArgAttr(index, kName, end.getName());
    for (auto [index, end] : llvm::enumerate(endsOf(function, kOutputsAttribute)))
      function.setResultAttr(index, kName, end.getName());
    function->removeAttr(kInputsAttribute);
    function->removeAttr(kOutputsAttribute);
  }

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
  SmallVector<Value> plain(OperandRange all) {
    return llvm::map_to_vector(all, [&](Value value) { return plain(value); });
  }

  Value index(Value number) {
    return b.createOrFold<arith::IndexCastOp>(b.getIndexType(), plain(number));
  }
  SmallVector<Value> indices(ValueRange numbers) {
    return llvm::map_to_vector(numbers, [&](Value number) { return index(number); });
  }

  /// Static exactly where the type is.
  Sizes sizesOf(Value tensor) {
    Sizes sizes;
    for (int64_t size : nd::typeOf(tensor).getShape()) {
      int64_t d = std::ssize(sizes);
      OpFoldResult known = knownSize(tensor, d);
      if (!ShapedType::isDynamic(size))
        sizes.push_back(b.getIndexAttr(size));
      else if (!known)
        sizes.push_back(b.create<tensor::DimOp>(plain(tensor), d).getResult());
      else if (auto value = dyn_cast<Value>(known))
        sizes.push_back(index(value));
      else
        sizes.push_back(b.create<arith::ConstantIndexOp>(*getConstantIntValue(known)).getResult());
    }
    return sizes;
  }

  Value empty(ArrayRef<OpFoldResult> sizes, Value model) {
    return b.create<tensor::EmptyOp>(sizes, elements.storedType(getElementTypeOrSelf(model)));
  }
  Value empty(Value model) { return empty(sizesOf(model), model); }
  Value filled(Value empty, Value stored) {
    return b.create<linalg::FillOp>(stored, empty).getResult(0);
  }
  Value neutral(Value empty, nd::Reduction reduction, Value model) {
    return filled(empty, b.create<arith::ConstantOp>(
                             elements.neutral(reduction, getElementTypeOrSelf(model))));
  }

  Value stored(Value number, Value tensor) {
    Type element = getElementTypeOrSelf(tensor);
    return elements.encode(elements.convert(plain(number), number.getType(), element), element);
  }

  /// The output's map comes last. Loops that it leaves out are reductions.
  Value generic(ValueRange inputs, Value output, ArrayRef<AffineMap> maps, Body body) {
    SmallVector iterators(maps.back().getNumResults(), utils::IteratorType::parallel);
    iterators.resize(maps.back().getNumDims(), utils::IteratorType::reduction);
    return b
        .create<linalg::GenericOp>(
            output.getType(), inputs, output, maps, iterators,
            [&](OpBuilder &, Location, ValueRange in) { b.create<linalg::YieldOp>(body(in)); })
        .getResult(0);
  }

  AffineMap identity(Value tensor) {
    return b.getMultiDimIdentityMap(cast<ShapedType>(tensor.getType()).getRank());
  }
  SmallVector<Value> position(Value tensor) {
    return llvm::map_to_vector(llvm::seq(cast<ShapedType>(tensor.getType()).getRank()),
                               [&](int64_t d) -> Value { return b.create<linalg::IndexOp>(d); });
  }

  Value constant(nd::ConstantOp op) {
    auto type = cast<RankedTensorType>(plainType(op.getType()));
    auto resource = cast<DenseResourceElementsAttr>(op.getElements());
    ArrayRef<char> bytes = resource.getData();
    TypedAttr all = DenseResourceElementsAttr::get(type, resource.getRawHandle());
    if (type.getElementType().isInteger(1)) // Readers disagree on how a resource packs these.
      all = DenseElementsAttr::get(type, ArrayRef(llvm::to_vector_of<bool>(bytes)));
    else if (type.getNumElements() <= kMaxInlineElements)
      all = DenseElementsAttr::getFromRawBuffer(type, bytes);
    return b.create<arith::ConstantOp>(all);
  }

  /// Views are left to the indexing maps, and fills to the body. Later versions of MLIR have no
  /// linalg.add and its like.
  Value map(nd::MapOp op) {
    Type element = op.getType().getElementType();
    SmallVector<Value> inputs;
    SmallVector<AffineMap> maps;
    for (Value input : op.getInputs())
      if (auto view = input.getDefiningOp<nd::ViewOp>(); !input.getDefiningOp<nd::FillOp>()) {
        inputs.push_back(plain(view ? view.getSource() : input));
        maps.push_back(view ? view.getMap() : identity(input));
      }
    maps.push_back(identity(op));
    return generic(inputs, empty(op), maps, [&](ValueRange in) {
      SmallVector<Value> operands;
      for (Value input : op.getInputs()) {
        auto fill = input.getDefiningOp<nd::FillOp>();
        operands.push_back(elements.decode(fill ? stored(fill.getValue(), fill) : in.front(),
                                           getElementTypeOrSelf(input)));
        in = in.drop_front(!fill);
      }
      return elements.encode(elements.apply(op.getFunction(), operands,
                                            getElementTypeOrSelf(op.getInputs().back()), element),
                             element);
    });
  }

  Value reduce(nd::ReduceOp op) {
    AffineMap loops = identity(op.getInput());
    Value input = plain(op.getInput()), initial = neutral(empty(op), op.getReduction(), op);
    auto combine = [&](ValueRange in) {
      return elements.combine(op.getReduction(), in[1], in[0], op.getType().getElementType());
    };
    AffineMap kept = loops.getSliceMap(0, op.getType().getRank());
    if (auto view = op.getInput().getDefiningOp<nd::ViewOp>();
        view && view.getMap().isPermutation())
      return generic(plain(view.getSource()), initial, {view.getMap(), kept}, combine);
    if (cast<ShapedType>(input.getType()).getShape().take_front(kept.getNumResults()) !=
        op.getType().getShape())
      return generic(input, initial, {loops, kept}, combine);
    auto dimensions = llvm::to_vector(llvm::seq<int64_t>(kept.getNumResults(), loops.getNumDims()));
    return b
        .create<linalg::ReduceOp>(
            input, initial, dimensions,
            [&](OpBuilder &, Location, ValueRange in) { b.create<linalg::YieldOp>(combine(in)); })
        .getResult(0);
  }

  OpFoldResult product(ArrayRef<OpFoldResult> sizes) {
    Value all = b.create<arith::ConstantIndexOp>(1);
    for (Value size : getValueOrCreateConstantIndexOp(b, b.getLoc(), sizes))
      all = b.createOrFold<arith::MulIOp>(size, all);
    return getAsOpFoldResult(all);
  }

  /// Makes one dimension of each of these numbers of dimensions.
  Value grouped(Value tensor, ArrayRef<size_t> counts, Sizes &sizes) {
    Value result = plain(tensor);
    sizes = sizesOf(tensor);
    for (auto [d, count] : llvm::enumerate(counts)) {
      auto *first = sizes.begin() + d;
      OpFoldResult merged = count == 1 ? *first : product(ArrayRef(first, count));
      sizes.insert(sizes.erase(first, first + count), merged);
      if (count != 1)
        result = reshaped(b, result, sizes, d, sizes.size() - d - 1);
    }
    return result;
  }

  Value contract(nd::ContractOp op) {
    size_t batch = op.getBatch(), k = op.getRankOfK(), m = op.getType().getRank() - batch - 1;
    Sizes rows, columns, all = sizesOf(op);
    Value left = grouped(op.getLeft(), ArrayRef({batch, m, k}).drop_front(!batch), rows);
    Value right =
        grouped(op.getRight(), ArrayRef<size_t>({batch, k, 1}).drop_front(!batch), columns);
    rows.back() = columns.back();
    Value sums = neutral(empty(rows, op), nd::Reduction::Sum, op);
    if (getElementTypeOrSelf(op.getLeft()).isUnsignedInteger()) {
      Sizes sizes = tensor::getMixedSizes(b, b.getLoc(), left);
      left = generic(left, empty(sizes, op), {identity(left), identity(left)}, [&](ValueRange in) {
        return b.create<arith::ExtUIOp>(in[1].getType(), in[0]);
      });
    }
    sums = batch ? b.create<linalg::BatchMatmulOp>(ValueRange{left, right}, sums).getResult(0)
                 : b.create<linalg::MatmulOp>(ValueRange{left, right}, sums).getResult(0);
    if (m != 1)
      sums = reshaped(
          b, sums,
          llvm::to_vector(llvm::concat<OpFoldResult>(MutableArrayRef(rows).take_front(batch != 0),
                                                     MutableArrayRef(all).drop_front(batch))),
          batch != 0, 1);
    return batch > 1 ? reshaped(b, sums, all, 0, m + 1) : sums;
  }

  Value reshape(nd::ReshapeOp op) {
    Value source = op.getSource();
    int64_t from = nd::typeOf(source).getRank(), to = op.getType().getRank();
    auto stays = [&](int64_t own, int64_t d) { return hasSize(source, own, knownSize(op, d)); };
    int64_t before = 0, after = 0;
    while (before + 1 < std::min(from, to) && stays(before, before))
      ++before;
    while (before + after + 1 < std::min(from, to) && stays(from - 1 - after, to - 1 - after))
      ++after;
    return reshaped(b, plain(source), sizesOf(op), before, after);
  }

  Value insert(Value piece, Value whole, ArrayRef<OpFoldResult> offsets) {
    return b.create<tensor::InsertSliceOp>(plain(piece), whole, offsets, sizesOf(piece),
                                           Sizes(offsets.size(), b.getIndexAttr(1)));
  }

  Value concat(nd::ConcatOp op) {
    Value result = empty(op), next = b.create<arith::ConstantIndexOp>(0);
    Sizes offsets(op.getType().getRank(), b.getIndexAttr(0));
    for (Value input : op.getInputs()) {
      offsets[op.getDimension()] = next;
      result = insert(input, result, offsets);
      next = b.createOrFold<arith::AddIOp>(
          next, getValueOrCreateConstantIndexOp(b, b.getLoc(), sizesOf(input)[op.getDimension()]));
    }
    return result;
  }

  Value pad(nd::PadOp op) {
    Sizes low = getAsOpFoldResult(indices(op.getStarts())), high;
    auto valuesOf = [&](const Sizes &all) {
      return getValueOrCreateConstantIndexOp(b, b.getLoc(), all);
    };
    for (auto [d, start, inner, outer] :
         llvm::enumerate(valuesOf(low), valuesOf(sizesOf(op.getInput())), valuesOf(sizesOf(op))))
      high.push_back(getAsOpFoldResult(
          b.createOrFold<arith::SubIOp>(b.createOrFold<arith::SubIOp>(outer, inner), start)));
    return b.create<tensor::PadOp>(Type(), plain(op.getInput()), low, high,
                                   stored(op.getValue(), op));
  }

  Value take(TakeOp op) {
    Value source = plain(op.getSource());
    size_t along = op.getDimension(), rank = op.getIndices().getType().getRank();
    Sizes sizes = sizesOf(op.getSource());
    sizes.insert(sizes.erase(sizes.begin() + along), rank, {});
    llvm::copy(sizesOf(op.getIndices()), sizes.begin() + along);
    return generic(plain(op.getIndices()), empty(sizes, op),
                   {identity(op).getSliceMap(along, rank), identity(op)}, [&](ValueRange in) {
                     SmallVector<Value> place = position(op);
                     place.insert(place.erase(place.begin() + along, place.begin() + along + rank),
                                  index(in[0]));
                     return b.create<tensor::ExtractOp>(source, place);
                   });
  }

  Value broadcast(BroadcastOp op) {
    Value source = plain(op.getSource()), one = b.create<arith::ConstantIndexOp>(1);
    SmallVector<Value> steps;
    for (auto [d, size] : llvm::enumerate(sizesOf(op.getSource())))
      steps.push_back(
          hasSize(op.getSource(), static_cast<int64_t>(d), knownSize(op, static_cast<int64_t>(d)))
              ? one
              : b.createOrFold<arith::MinSIOp>(
                    one, b.createOrFold<arith::SubIOp>(
                             getValueOrCreateConstantIndexOp(b, b.getLoc(), size), one)));
    return generic({}, empty(op), identity(op), [&](ValueRange) {
      SmallVector<Value> place = position(op);
      for (auto [at, step] : llvm::zip_equal(place, steps))
        at = b.createOrFold<arith::MulIOp>(at, step);
      return b.create<tensor::ExtractOp>(source, place);
    });
  }

  Value scatter(ScatterOp op) {
    Value source = plain(op.getSource()), places = plain(op.getIndices());
    auto step = [&](OpBuilder &, Location, Value i, ValueRange target) {
      Value place = index(b.create<tensor::ExtractOp>(places, i));
      Value value = b.create<tensor::ExtractOp>(source, i);
      Type element = op.getType().getElementType();
      if (auto reduction = nd::symbolizeReduction(op.getReduction().value_or("")))
        value = elements.combine(*reduction, b.create<tensor::ExtractOp>(target[0], place), value,
                                 element);
      b.create<scf::YieldOp>(b.create<tensor::InsertOp>(value, target[0], place).getResult());
    };
    return b
        .create<scf::ForOp>(b.create<arith::ConstantIndexOp>(0),
                            b.createOrFold<tensor::DimOp>(places, 0),
                            b.create<arith::ConstantIndexOp>(1), plain(op.getTarget()), step)
        .getResult(0);
  }

  Value insert(InsertOp op) {
    auto fill = op.getSource().getDefiningOp<nd::FillOp>();
    if (fill && fill.getType().hasStaticShape() && fill.getType().getNumElements() == 1)
      return b.create<tensor::InsertOp>(stored(fill.getValue(), fill), plain(op.getTarget()),
                                        indices(op.getStarts()));
    return insert(op.getSource(), plain(op.getTarget()),
                  getAsOpFoldResult(indices(op.getStarts())));
  }

  Value translate(Operation *op) {
    Value result = op->getResult(0);
    return TypeSwitch<Operation *, Value>(op)
        .Case([&](nd::EmptyOp) { return empty(result); })
        .Case([&](nd::CastOp same) { return plain(same.getSource()); })
        .Case([&](nd::FillOp fill) { return filled(empty(fill), stored(fill.getValue(), fill)); })
        .Case([&](nd::IotaOp) {
          return generic({}, empty(result), identity(result), [&](ValueRange) {
            return b.create<arith::IndexCastOp>(b.getI64Type(), b.create<linalg::IndexOp>(0));
          });
        })
        .Case([&](nd::ReinterpretOp same) {
          return generic(plain(same.getSource()), empty(same), {identity(same), identity(same)},
                         [&](ValueRange in) {
                           Type type = in[1].getType();
                           if (type.isInteger(1) || in[0].getType().isInteger(1))
                             return elements.convert(in[0], in[0].getType(), type);
                           return b.createOrFold<arith::BitcastOp>(type, in[0]);
                         });
        })
        .Case([&](nd::ViewOp view) {
          return rearranged(b, plain(view.getSource()), view.getMap(), sizesOf(view));
        })
        .Case([&](SliceOp slice) {
          return b.create<tensor::ExtractSliceOp>(
              plain(slice.getSource()), getAsOpFoldResult(indices(slice.getStarts())),
              sizesOf(slice), getAsIndexOpFoldResult(b.getContext(), slice.getSteps()));
        })
        .Case([&](OperatorOp whole) {
          Value model = whole.getModels()[0];
          bool isMax = whole.getOperatorName().ends_with("_max");
          return namedWindows(
              b, whole, plain(whole.getInputs()),
              neutral(plain(model), isMax ? nd::Reduction::Max : nd::Reduction::Sum, model));
        })
        .Case([&](nd::ConstantOp same) { return constant(same); })
        .Case([&](nd::PadOp same) { return pad(same); })
        .Case([&](nd::MapOp same) { return map(same); })
        .Case([&](nd::ReduceOp same) { return reduce(same); })
        .Case([&](nd::ContractOp same) { return contract(same); })
        .Case([&](nd::ConcatOp same) { return concat(same); })
        .Case([&](nd::ReshapeOp same) { return reshape(same); })
        .Case([&](TakeOp same) { return take(same); })
        .Case([&](BroadcastOp same) { return broadcast(same); })
        .Case([&](InsertOp same) { return insert(same); })
        .Case([&](ScatterOp same) { return scatter(same); })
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
        .Default([](Operation *) { return nullptr; });
  }

  ImplicitLocOpBuilder b;
  Elements elements;
  IRMapping values;
};

struct PlainToLinalg : impl::PlainToLinalgBase<PlainToLinalg> {
  void runOnOperation() override {
    for (func::FuncOp function : getOperation().getOps<func::FuncOp>())
      if (failed(Translator(&getContext()).run(function)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace quench::plain
