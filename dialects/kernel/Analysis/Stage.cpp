#include "dialects/kernel/Analysis/Stage.h"

#include "lib/Abi/Layout.h"

using namespace mlir;

namespace quench::kernel {

using utils::IteratorType;

//===-- Views ---------------------------------------------------------------------------------===//

Value createView(ImplicitLocOpBuilder &b, const Symbols &symbols, const Strided &view) {
  auto split = [&](ArrayRef<Polynomial> numbers, int64_t least, SmallVector<Value> &dynamic) {
    return llvm::map_to_vector(numbers, [&](const Polynomial &number) {
      if (std::optional<int64_t> constant = number.constant(); constant >= least)
        return *constant;
      dynamic.push_back(symbols.emit(b, number));
      return ShapedType::kDynamic;
    });
  };
  // Behind a check that fails, a size may be negative.
  SmallVector<Value> offset, sizes, strides;
  int64_t first = split(view.offset, -INT64_MAX, offset)[0];
  SmallVector<int64_t> shape = split(view.sizes, 0, sizes);
  auto layout = b.getAttr<StridedLayoutAttr>(first, split(view.strides, -INT64_MAX, strides));
  Type element = storedType(nd::typeOf(view.handle).getElementType());
  return b.create<ViewOp>(MemRefType::get(shape, element, layout), view.handle,
                          offset.empty() ? nullptr : offset[0], sizes, strides);
}

Value createFlatView(ImplicitLocOpBuilder &b, const Symbols &symbols, Value tensor,
                     const Polynomial &offset) {
  return createView(b, symbols, {tensor, offset, {runtime::kMaxSize}, {1}});
}

Strided readView(Value view, Symbols &symbols) {
  auto op = view.getDefiningOp<ViewOp>();
  Region &kernel = op->getParentOfType<LaunchOp>().getBodyRegion();
  auto merge = [&](ArrayRef<int64_t> constants, ValueRange dynamic) {
    Polynomials all(constants.begin(), constants.end());
    size_t next = 0;
    for (auto [number, constant] : llvm::zip(all, constants))
      if (ShapedType::isDynamic(constant))
        number = symbols.within(kernel, dynamic[next++]);
    return all;
  };
  auto [strides, offset] = op.getType().getStridesAndOffset();
  return {op.getSource(), op.getOffset() ? symbols.within(kernel, op.getOffset()) : offset,
          merge(op.getType().getShape(), op.getSizes()), merge(strides, op.getStrides())};
}

void forIndexedViews(Region &body, function_ref<void(ViewOp, bool)> use) {
  body.walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (auto view = operand.getDefiningOp<ViewOp>())
        use(view, !isa<memref::LoadOp>(op));
  });
}

void eraseUnused(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (op.getNumResults() && op.use_empty())
      op.erase();
}

//===-- Loops ---------------------------------------------------------------------------------===//

SmallVector<Linear *> Stage::addresses() {
  SmallVector<Linear *> all;
  for (Operand &operand : llvm::concat<Operand>(outputs, inputs))
    all.push_back(&operand.address);
  return all;
}

void Stage::reorder(const Order &order) {
  auto permute = [&](Polynomials &list) {
    list = llvm::map_to_vector<4>(order, [&](unsigned loop) { return list[loop]; });
  };
  permute(sizes);
  for (Linear *address : addresses())
    permute(address->steps);
}

void Stage::putRowsFirst(const Order &rows) {
  Order order = rows;
  for (unsigned loop : ascending(0, sizes.size()))
    if (!llvm::is_contained(rows, loop))
      order.push_back(loop);
  reorder(order);
  rowLoops = kind == StageKind::Reduction ? parallelLoops() : rows.size();
}

void Stage::orderReduction(size_t kept, Order order) {
  for (unsigned loop : order)
    if (sizes[loop] != 1)
      keepsInnermost = loop < kept;
  std::ranges::stable_partition(order, [&](unsigned loop) { return loop < kept; });
  reducedLoops = sizes.size() - kept;
  reorder(order);
}

int64_t guessStride(int64_t laterDimensions) {
  constexpr int64_t kMaxExponent = 18;
  int64_t guess = 1;
  for (int64_t d = 0; d < std::min(laterDimensions, kMaxExponent); ++d)
    guess *= kGuessedSize;
  return guess;
}

Order orderOf(ArrayRef<Polynomial> steps, function_ref<int64_t(Polynomial::Symbol)> guess) {
  auto lengths = llvm::map_to_vector(steps, [&](const Polynomial &step) {
    return std::abs(step.substitute(guess).constantTerm());
  });
  // A loop that does not move says nothing, so it keeps its position.
  Order order = ascending(0, steps.size());
  Order moving = llvm::filter_to_vector(order, [&](unsigned loop) { return lengths[loop] != 0; });
  llvm::stable_sort(moving, [&](unsigned x, unsigned y) { return lengths[x] > lengths[y]; });
  auto *next = moving.begin();
  for (unsigned &loop : order)
    if (lengths[loop] != 0)
      loop = *next++;
  return order;
}

Order orderOf(ArrayRef<Polynomial> steps, const Symbols &symbols) {
  return orderOf(steps, [&](Polynomial::Symbol symbol) {
    auto read = symbols.valueOf(symbol).getDefiningOp<nd::StrideOp>();
    return read ? guessStride(read.getTensor().getType().getRank() - 1 -
                              read.getDimensionAttr().getInt())
                : kGuessedSize;
  });
}

//===-- Reading -------------------------------------------------------------------------------===//

Stage Stage::read(StageOp op, Symbols &symbols) {
  linalg::GenericOp last = op.getLast();
  Stage stage{.kind = op.getKind(),
              .sizes = Polynomials(last.getNumLoops()),
              .reducedLoops = last.getNumReductionLoops(),
              .body = &last.getRegion(),
              .rowLoops = op.getRowLoops(),
              .rowColumns = static_cast<int64_t>(op.getRowColumns().value_or(0)),
              .injectiveLoops = static_cast<int64_t>(op.getInjectiveLoops().value_or(0)),
              .panelWidth = static_cast<int64_t>(op.getPanelWidth().value_or(0)),
              .keepsInnermost = op.getKeepsInnermost(),
              .partOf = op.getPartOfAttr()};
  bool isMatmul = stage.kind == StageKind::Matmul;
  Access point = Access::identity(stage.sizes.size());
  for (OpOperand &operand : last->getOpOperands().drop_front(isMatmul)) {
    Strided view = readView(operand.get(), symbols);
    AffineMap map = last.getMatchingIndexingMap(&operand);
    for (auto [index, size] : llvm::zip(map.getResults(), view.sizes))
      if (auto loop = dyn_cast<AffineDimExpr>(index))
        stage.sizes[loop.getPosition()] = size;
    (last.isDpsInit(&operand) ? stage.outputs : stage.inputs)
        .push_back({view.handle,
                    map.isIdentity() ? view.address() : view.address(point.through(map, {}))});
  }
  if (Value neutral = op.getNeutral())
    matchPattern(neutral, m_Constant(&stage.neutral));
  if (isMatmul) {
    linalg::GenericOp main = op.getMain();
    stage.left = readView(main.getInputs()[0], symbols);
    stage.right = readView(main.getInputs()[1], symbols);
    stage.encoding = op.getEncoding();
    if (main.getNumDpsInputs() > 2)
      stage.scales = readView(main.getInputs()[2], symbols);
    stage.batchLoops = stage.right.sizes.size() - main.getNumReductionLoops() -
                       (stage.isEncoded()  ? 3
                        : stage.panelWidth ? 2
                                           : 1);
  }
  return stage;
}

//===-- Writing -------------------------------------------------------------------------------===//

static SmallVector<IteratorType> iteratorsFor(size_t parallel, size_t reduced) {
  SmallVector<IteratorType> iterators(parallel, IteratorType::parallel);
  iterators.append(reduced, IteratorType::reduction);
  return iterators;
}

static Value widened(ImplicitLocOpBuilder &b, Value bits, bool isF16) {
  if (isF16)
    return b.create<arith::ExtFOp>(b.getF32Type(),
                                   b.create<arith::BitcastOp>(b.getF16Type(), bits).getResult());
  Value word = b.create<arith::ExtUIOp>(b.getI32Type(), bits);
  Value high = b.create<arith::ShLIOp>(word, b.create<arith::ConstantIntOp>(16, 32));
  return b.create<arith::BitcastOp>(b.getF32Type(), high);
}

/// The weight at this point of a matmul's loops, of which `last` is the last.
static Value decoded(ImplicitLocOpBuilder &b, ValueRange x, Encoding encoding, size_t last) {
  if (!hasScales(encoding))
    return widened(b, x[1], encoding == Encoding::F16);
  auto byte = [&](int64_t number) -> Value {
    return b.create<arith::ConstantIntOp>(static_cast<int8_t>(number), 8);
  };
  Value whole = x[1];
  if (encoding == Encoding::Int4) {
    Value term = b.create<arith::IndexCastOp>(b.getI8Type(), b.create<linalg::IndexOp>(last));
    whole = b.create<arith::ShRUIOp>(whole, b.create<arith::AndIOp>(term, byte(4)));
    whole = b.create<arith::AndIOp>(whole, byte(15));
  }
  whole = b.create<arith::SubIOp>(whole, byte(zeroPointOf(encoding)));
  Value scale = widened(b, x[2], /*isF16=*/false);
  return b.create<arith::MulFOp>(b.create<arith::SIToFPOp>(b.getF32Type(), whole), scale);
}

static Value multiplyAndAdd(ImplicitLocOpBuilder &b, ValueRange x, const Stage &stage) {
  Type sum = x.back().getType(), factor = nd::typeOf(stage.right.handle).getElementType();
  if (stage.isOfBytes()) {
    Value left = b.create<arith::ExtUIOp>(sum, x[0]), right = b.create<arith::ExtSIOp>(sum, x[1]);
    return b.create<arith::AddIOp>(b.create<arith::MulIOp>(left, right), x[2]);
  }
  Value left = x[0], right = x[1];
  if (stage.isEncoded()) {
    right = decoded(b, x, *stage.encoding, stage.left.sizes.size());
  } else if (factor != sum) {
    left = widened(b, left, factor.isF16());
    right = widened(b, right, factor.isF16());
  }
  return b.create<math::FmaOp>(left, right, x.back());
}

/// Gives the sums. `outside` stands before the stage.
static Value writeMultiplication(const Stage &stage, StageOp op, ImplicitLocOpBuilder &outside,
                                 ImplicitLocOpBuilder &b, const Symbols &symbols) {
  Type factor = nd::typeOf(stage.right.handle).getElementType();
  Type element = stage.isOfBytes() ? b.getI32Type() : factor.isF64() ? factor : b.getF32Type();
  if (factor.isF16() || factor.isBF16())
    op.setFactors(factor);
  SmallVector<Value> factors{createView(outside, symbols, stage.left),
                             createView(outside, symbols, stage.right)};
  if (stage.scales.handle)
    factors.push_back(createView(outside, symbols, stage.scales));
  auto sizes = llvm::map_to_vector(stage.sizes, [&](const Polynomial &size) -> OpFoldResult {
    if (std::optional<int64_t> constant = size.constant(); constant >= 0)
      return b.getIndexAttr(*constant);
    return outside.create<arith::IndexCastOp>(b.getIndexType(), symbols.emit(outside, size))
        .getResult();
  });
  Value sums = b.create<memref::AllocOp>(sizes, element);
  b.create<linalg::FillOp>(outside.create<arith::ConstantOp>(b.getZeroAttr(element)).getResult(),
                           sums);
  size_t m = stage.sizes.size() - 1 - stage.batchLoops;
  size_t k = stage.left.sizes.size() - stage.batchLoops - m;
  b.create<linalg::GenericOp>(
      factors, sums,
      matmulMaps(b.getContext(), stage.batchLoops, m, k, stage.panelWidth, stage.isOfBytes(),
                 stage.isEncoded() ? stage.encoding : std::nullopt),
      iteratorsFor(stage.sizes.size(), k), [&](OpBuilder &builder, Location at, ValueRange x) {
        ImplicitLocOpBuilder inside(at, builder);
        inside.create<linalg::YieldOp>(multiplyAndAdd(inside, x, stage));
      });
  return sums;
}

StageOp Stage::write(ImplicitLocOpBuilder &host, const Symbols &symbols) const {
  auto unlessZero = [&](int64_t n) { return n ? host.getI64IntegerAttr(n) : nullptr; };
  auto op = host.create<StageOp>(
      kind, rowLoops ? host.getI64IntegerAttr(static_cast<int64_t>(*rowLoops)) : nullptr,
      unlessZero(rowColumns), keepsInnermost, unlessZero(injectiveLoops), unlessZero(panelWidth),
      TypeAttr(), encoding ? host.getAttr<EncodingAttr>(*encoding) : nullptr, partOf);
  ImplicitLocOpBuilder outside(op.getLoc(), op);
  auto b = ImplicitLocOpBuilder::atBlockEnd(op.getLoc(), &op.getBodyRegion().emplaceBlock());
  auto viewOf = [&](const Operand &operand, size_t loops) {
    return createView(outside, symbols,
                      {operand.tensor, operand.address.offset,
                       Polynomials(ArrayRef(sizes).take_front(loops)),
                       Polynomials(ArrayRef(operand.address.steps).take_front(loops))});
  };

  SmallVector<Value> read, written;
  Value sums =
      kind == StageKind::Matmul ? writeMultiplication(*this, op, outside, b, symbols) : nullptr;
  if (sums)
    read.push_back(sums);
  for (const Operand &input : inputs)
    read.push_back(viewOf(input, sizes.size()));
  for (const Operand &output : outputs)
    written.push_back(viewOf(output, parallelLoops()));
  if (read.empty() && kind != StageKind::Elementwise) { // Only an operand gives a loop its size.
    Value iota =
        outside.create<IotaOp>(b.getType<nd::TensorType>(ShapedType::kDynamic, b.getI64Type()));
    read.push_back(viewOf({iota, {0, Polynomials(sizes.size())}}, sizes.size()));
    body->insertArgument(0U, b.getI64Type(), b.getLoc());
  }
  if (kind == StageKind::Reduction)
    b.create<linalg::FillOp>(outside.create<arith::ConstantOp>(neutral).getResult(), written[0]);

  AffineMap identity = b.getMultiDimIdentityMap(sizes.size());
  SmallVector<AffineMap> maps(read.size(), identity);
  maps.append(written.size(),
              AffineMap::get(sizes.size(), 0, identity.getResults().take_front(parallelLoops()),
                             b.getContext()));
  b.create<linalg::GenericOp>(read, written, maps, iteratorsFor(parallelLoops(), reducedLoops))
      .getRegion()
      .takeBody(*body);
  if (sums)
    b.create<memref::DeallocOp>(sums);
  return op;
}

StageOp Stage::replace(StageOp old, const Symbols &symbols) const {
  ImplicitLocOpBuilder b(old.getLoc(), old);
  StageOp op = write(b, symbols);
  old.erase();
  eraseUnused(*op->getBlock());
  return op;
}

ImplicitLocOpBuilder startBody(Region &body, Location location) {
  ImplicitLocOpBuilder b(location, location.getContext());
  b.setInsertionPointToEnd(&body.emplaceBlock());
  return b;
}

LaunchOp createLaunch(ImplicitLocOpBuilder &host) {
  auto op = host.create<LaunchOp>();
  op.getBodyRegion().emplaceBlock();
  return op;
}

LaunchOp Stage::launch(ImplicitLocOpBuilder &host, const Symbols &symbols) const {
  LaunchOp op = createLaunch(host);
  auto b = ImplicitLocOpBuilder::atBlockEnd(host.getLoc(), op.getBody());
  write(b, symbols);
  return op;
}

} // namespace quench::kernel
