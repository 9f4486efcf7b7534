// The kernel dialect's operations, and verifiers that state what the back ends rely on.
#include "dialects/kernel/IR/Kernel.h"

#include "lib/Support/DType.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

using namespace mlir;

#define GET_OP_CLASSES
#include "dialects/kernel/IR/KernelOps.cpp.inc"

namespace quench::kernel {

Type storedType(Type element) {
  if (element.isF32() || element.isF64())
    return element;
  return IntegerType::get(element.getContext(), 8 * runtime::elementBytes(dtypeOf(element)));
}

SmallVector<AffineMap> matmulMaps(MLIRContext *context, size_t batch, size_t m, size_t k,
                                  int64_t panelWidth, bool isOfBytes,
                                  std::optional<Encoding> stored) {
  size_t n = batch + m;
  AffineMap loops = AffineMap::getMultiDimIdentityMap(n + 1 + k, context);
  SmallVector<AffineExpr> right(loops.getResults().take_front(batch));
  AffineExpr column = loops.getResult(n);
  if (panelWidth)
    right.push_back(column.floorDiv(panelWidth));
  llvm::append_range(right, loops.getResults().take_back(k));
  right.insert(right.end() - (panelWidth && isOfBytes), panelWidth ? column % panelWidth : column);
  SmallVector<AffineMap> maps{loops.dropResult(static_cast<int64_t>(n))};
  auto add = [&](ArrayRef<AffineExpr> indices) {
    maps.push_back(AffineMap::get(loops.getNumDims(), 0, indices, context));
  };
  SmallVector<AffineExpr> scales = right;
  AffineExpr term = loops.getResults().back();
  if (stored) {
    int64_t terms = termsPerStep(*stored);
    right.end()[-2] = term.floorDiv(terms);
    right.push_back(term % integersPerStep(*stored));
    scales.end()[-2] = term.floorDiv(kGroupTerms);
  }
  add(right);
  if (stored && hasScales(*stored))
    add(scales);
  add(loops.getResults().take_front(n + 1));
  return maps;
}

//===-- kernel.launch -------------------------------------------------------------------------===//

SmallVector<StageOp, 6> LaunchOp::getStages() {
  SmallVector<StageOp> stages;
  getBody()->walk<WalkOrder::PreOrder>([&](StageOp stage) {
    stages.push_back(stage);
    return WalkResult::skip();
  });
  return stages;
}

static bool fillsScratch(StageOp stage) {
  ValueRange outputs = stage.getLast().getOutputs();
  return !outputs.empty() && llvm::all_of(outputs, [](Value view) {
    return view.getDefiningOp<ViewOp>().getSource().getDefiningOp<ScratchOp>();
  });
}

static LogicalResult verifyContents(Block &block) {
  for (Operation &op : block) {
    auto bands = dyn_cast<scf::ForallOp>(op);
    if (bands && (&op != &block.back() || bands.getRank() != 1 || !bands.isNormalized() ||
                  bands.getBody()->getOps<StageOp>().empty()))
      return op.emitOpError("must end a kernel, count from 0 in one dimension, and hold a stage");
    if (bands && !llvm::all_of(llvm::drop_end(llvm::to_vector(bands.getBody()->getOps<StageOp>())),
                               fillsScratch))
      return op.emitOpError("may write only scratch before its last stage");
    if (bands && failed(verifyContents(*bands.getBody())))
      return failure();
    if (!isa<StageOp, ViewOp, IotaOp, ScratchOp, RowBlockOp, scf::ForallOp, scf::InParallelOp>(
            op) &&
        !isa<arith::ArithDialect>(op.getDialect()))
      return op.emitOpError("cannot be in a kernel outside a stage");
  }
  return success();
}

LogicalResult LaunchOp::verifyRegions() { return verifyContents(*getBody()); }

//===-- kernel.stage --------------------------------------------------------------------------===//

linalg::GenericOp StageOp::getMain() { return *getBody()->getOps<linalg::GenericOp>().begin(); }

linalg::GenericOp StageOp::getLast() {
  return getKind() == StageKind::Matmul ? cast<linalg::GenericOp>(getMain()->getNextNode())
                                        : getMain();
}

Value StageOp::getNeutral() {
  auto fill = dyn_cast_if_present<linalg::FillOp>(getMain()->getPrevNode());
  return fill ? fill.getInputs()[0] : nullptr;
}

std::optional<Encoding> StageOp::getStoredEncoding() {
  return getEncoding() && getElementTypeOrSelf(getMain()->getOperand(1)).isInteger() ? getEncoding()
                                                                                     : std::nullopt;
}

template <typename... Ops>
static bool consistsOf(Block &block) {
  auto next = block.begin();
  return llvm::hasNItems(block, sizeof...(Ops)) && (isa<Ops>(*next++) && ...);
}

static bool isLinear(AffineMap map) {
  return map.getNumSymbols() == 0 && llvm::none_of(map.getResults(), [](AffineExpr index) {
           auto divides = [](AffineExpr part) {
             bool isPlain = !isa<AffineBinaryOpExpr>(part) || part.getKind() <= AffineExprKind::Mul;
             return isPlain ? WalkResult::advance() : WalkResult::interrupt();
           };
           return index.walk(divides).wasInterrupted();
         });
}

/// Whether a back end can find the memref's address.
static bool isView(Value memref, bool isOutlined) {
  Operation *op = memref.getDefiningOp();
  return isOutlined ? isa_and_present<memref::ReinterpretCastOp>(op) : isa_and_present<ViewOp>(op);
}

static LogicalResult verifyBody(StageOp stage, linalg::GenericOp op, bool isOutlined) {
  StageKind kind = stage.getKind();
  auto check = [&](Operation *inner) -> WalkResult {
    if (isa<linalg::IndexOp>(inner) && !isOutlined)
      return inner->emitOpError("would not survive a change of the loops; use kernel.iota");
    bool isWrite = isa<memref::StoreOp, memref::GenericAtomicRMWOp>(inner);
    if (isWrite && kind != StageKind::Scatter && kind != StageKind::Scalar)
      return inner->emitOpError("needs a scatter or a scalar stage");
    if (inner->getNumRegions() && !isWrite && kind != StageKind::Scalar)
      return inner->emitOpError("needs a scalar stage");
    for (Value operand : inner->getOperands())
      if (auto type = dyn_cast<MemRefType>(operand.getType());
          type && (!isView(operand, isOutlined) ||
                   !llvm::equal(type.getStridesAndOffset().first, ArrayRef<int64_t>{1})))
        return inner->emitOpError("needs a view of rank 1 and stride 1");
    return WalkResult::advance();
  };
  return failure(op.getBody()->walk(check).wasInterrupted());
}

/// For any generic but a matmul's first. `sums` is an operand that is no view.
static LogicalResult verifyLoops(StageOp stage, linalg::GenericOp op, bool isOutlined,
                                 Value sums = nullptr) {
  unsigned loops = op.getNumLoops(), parallel = op.getNumParallelLoops();
  if (!llvm::all_of(ArrayRef(op.getIteratorTypesArray()).take_front(parallel),
                    linalg::isParallelIterator))
    return op.emitOpError("must have its parallel loops first");
  if (isOutlined && (loops == 0 || (op.getNumDpsInits() && parallel == 0) ||
                     (stage.getKind() == StageKind::Reduction && parallel == loops)))
    return op.emitOpError("needs a loop of each of its kinds; run kernel-collapse-loops");
  if (stage.getRowLoops() > parallel || stage.getInjectiveLoops() > loops)
    return stage.emitOpError("has too few loops for its attributes");
  AffineMap identity = AffineMap::getMultiDimIdentityMap(loops, op.getContext());
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    bool isOutput = op.isDpsInit(&operand), isSums = operand.get() == sums;
    AffineMap plain =
        isOutput
            ? AffineMap::get(loops, 0, identity.getResults().take_front(parallel), op.getContext())
            : identity;
    bool isHonoured = isOutput
                          ? map.isProjectedPermutation() && map.getNumResults() == parallel &&
                                llvm::none_of(llvm::seq(parallel, loops),
                                              [&](unsigned d) { return map.isFunctionOfDim(d); })
                          : isLinear(map);
    if (isOutlined || isSums ? map != plain : !isHonoured)
      return op.emitOpError() << "cannot have the indexing map " << AffineMapAttr::get(map)
                              << " for operand " << operand.getOperandNumber();
    if (isSums ? operand.getOperandNumber() != 0 : !isView(operand.get(), isOutlined))
      return op.emitOpError() << "needs a view for operand " << operand.getOperandNumber();
  }
  return verifyBody(stage, op, isOutlined);
}

/// The back ends choose their own instructions, and so the body must say just what those do.
static bool multipliesAndAdds(StageOp stage) {
  Block &body = *stage.getMain().getBody();
  Value sum = body.getArguments().back();
  Operation *last = body.getTerminator()->getOperand(0).getDefiningOp();
  if (sum.getType().isInteger(32))
    return consistsOf<arith::ExtUIOp, arith::ExtSIOp, arith::MulIOp, arith::AddIOp,
                      linalg::YieldOp>(body) &&
           body.front().getOperand(0) == body.getArgument(0);
  return isa_and_present<math::FmaOp>(last) && last->getOperand(2) == sum &&
         (stage.getFactors() || stage.getStoredEncoding() ||
          llvm::equal(last->getOperands(), body.getArguments()));
}

static LogicalResult verifyMatmul(StageOp stage, bool isOutlined) {
  if (!consistsOf<memref::AllocOp, linalg::FillOp, linalg::GenericOp, linalg::GenericOp,
                  memref::DeallocOp>(*stage.getBody()))
    return stage.emitOpError("needs an alloc, a fill, two generics and a dealloc");
  linalg::GenericOp main = stage.getMain(), epilogue = stage.getLast();
  Value sums = stage.getBody()->front().getResult(0);
  Value start = stage.getNeutral();
  std::optional<Encoding> stored =
      main.getNumDpsInputs() < 2 ? std::nullopt : stage.getStoredEncoding();
  if (main.getNumDpsInputs() != 2 + (stored && hasScales(*stored)) ||
      !llvm::equal(main.getOutputs(), ValueRange(sums)) ||
      main->getPrevNode()->getOperand(1) != sums || epilogue.getNumDpsInits() != 1 ||
      epilogue->getOperand(0) != sums || epilogue.getNumReductionLoops() ||
      !(matchPattern(start, m_Zero()) || matchPattern(start, m_AnyZeroFloat())) ||
      !llvm::all_of(main.getInputs(), [&](Value input) { return isView(input, isOutlined); }) ||
      !multipliesAndAdds(stage))
    return stage.emitOpError("must add products of two views to zeros, for its epilogue");
  int64_t width = static_cast<int64_t>(stage.getPanelWidth().value_or(0));
  if ((isOutlined || stored) && !width)
    return stage.emitOpError("needs a packed operand; run kernel-pack");
  int64_t k = main.getNumReductionLoops();
  int64_t batch = cast<MemRefType>(main.getInputs()[1].getType()).getRank() - k -
                  (stored  ? 3
                   : width ? 2
                           : 1);
  int64_t m = main.getNumParallelLoops() - 1 - batch;
  bool isOfBytes = getElementTypeOrSelf(sums).isInteger();
  if (batch < 0 || m < 0 || ((isOfBytes || stored) && k == 0) ||
      main.getIndexingMapsArray() !=
          matmulMaps(stage.getContext(), batch, m, k, width, isOfBytes, stored))
    return main.emitOpError("needs the indexing maps of a matmul over the batch, M, N and K");
  if (stage.getRowLoops().value_or(batch + m) != static_cast<size_t>(batch + m))
    return stage.emitOpError("must have its batch and M as its rows");
  return verifyLoops(stage, epilogue, isOutlined, sums);
}

static LogicalResult verifyReduction(StageOp stage) {
  if (!consistsOf<linalg::FillOp, linalg::GenericOp>(*stage.getBody()))
    return stage.emitOpError("needs a fill and a generic");
  linalg::GenericOp op = stage.getMain();
  if (!llvm::equal(op.getOutputs(), ValueRange(op->getPrevNode()->getOperand(1))) ||
      !matchPattern(stage.getNeutral(), m_Constant()))
    return stage.emitOpError("must fill its one output with a constant");
  Value sum = op.getBody()->getArguments().back();
  Operation *combiner = op.getBody()->getTerminator()->getOperand(0).getDefiningOp();
  if (!linalg::getCombinerOpKind(combiner) || combiner->getOperand(0) != sum || !sum.hasOneUse())
    return op.emitOpError("must yield the sum so far, combined with the next term");
  return success();
}

LogicalResult StageOp::verifyRegions() {
  bool isOutlined = !(*this)->getParentOfType<LaunchOp>();
  StageOp first = *(*this)->getBlock()->getOps<StageOp>().begin();
  if (first.getRowColumns() ? first != *this && !getRowLoops()
                            : first.getRowLoops().has_value() != getRowLoops().has_value())
    return emitOpError("must share its rows if and only if the kernel's first stage does");
  bool isChained =
      getKind() == StageKind::Matmul && !(*this)->getBlock()->getOps<RowBlockOp>().empty();
  if (getRowLoops() && getKind() != StageKind::Elementwise && getKind() != StageKind::Reduction &&
      !isChained)
    return emitOpError("cannot have row_loops");
  if (getKind() == StageKind::Matmul)
    return verifyMatmul(*this, isOutlined);
  if (getEncoding())
    return emitOpError("has no weights to encode");
  if (getKind() == StageKind::Reduction)
    return failure(failed(verifyReduction(*this)) ||
                   failed(verifyLoops(*this, getMain(), isOutlined)));
  if (!consistsOf<linalg::GenericOp>(*getBody()))
    return emitOpError("needs one generic");
  linalg::GenericOp op = getMain();
  bool hasOutputs = !op.getOutputs().empty();
  if (hasOutputs != (getKind() == StageKind::Elementwise))
    return emitOpError(hasOutputs ? "cannot have an output" : "needs an output");
  if (getKind() != StageKind::Scatter && op.getNumReductionLoops())
    return emitOpError("cannot reduce");
  if (llvm::any_of(op.getRegionOutputArgs(), [](Value old) { return !old.use_empty(); }))
    return emitOpError("cannot read an output; give it as an input too");
  if (getKind() == StageKind::Scalar && op.getNumLoops() != 1)
    return emitOpError("needs one loop");
  return verifyLoops(*this, op, isOutlined);
}

//===-- Memory --------------------------------------------------------------------------------===//

LogicalResult ViewOp::verify() {
  if (!(*this)->getParentOfType<LaunchOp>())
    return emitOpError("must be in a kernel.launch");
  auto [strides, offset] = getType().getStridesAndOffset();
  if (getSizes().size() != getType().getNumDynamicDims() ||
      std::ssize(getStrides()) != llvm::count_if(strides, ShapedType::isDynamic) ||
      static_cast<bool>(getOffset()) != ShapedType::isDynamic(offset))
    return emitOpError("needs an operand for each ? of its result");
  if (Type stored = storedType(getSource().getType().getElementType());
      getType().getElementType() != stored)
    return emitOpError() << "must give elements of " << stored;
  return success();
}

LogicalResult IotaOp::verify() {
  return getType().getElementType().isInteger(64) ? success() : emitOpError("gives i64");
}

LogicalResult RowBlockOp::verify() {
  Block *block = (*this)->getBlock();
  if (!llvm::hasSingleElement(block->getOps<RowBlockOp>()) ||
      !block->getOps<scf::ForallOp>().empty() ||
      !llvm::all_of(block->getOps<StageOp>(), [](StageOp stage) {
        return stage.getRowLoops() && !stage.getKeepsInnermost();
      }))
    return emitOpError("must be the only one in a kernel whose stages all go along their rows");
  return success();
}

LogicalResult ScratchOp::verify() {
  return getType().getRank() == 1 ? success() : emitOpError("gives a vector");
}

} // namespace quench::kernel
