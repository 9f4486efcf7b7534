// Lays operands out for the loops that read them. A matmul's right operand is cut into panels of a
// register tile's width, each of which the kernel then reads straight through. Constants are packed
// at compile time, and any other operand by a kernel.
#include "dialects/kernel/Analysis/Stage.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/kernel/Transforms/Allocation.h"
#include "dialects/kernel/Transforms/ByReduction.h"
#include "dialects/kernel/Transforms/Passes.h"
#include "dialects/nd/Transforms/ConstantElements.h"

#include <map>

using namespace mlir;

namespace quench::kernel {

#define GEN_PASS_DEF_PACK
#include "dialects/kernel/Transforms/Passes.h.inc"

namespace {

/// Leaves only the first byte of each step along this dimension, and gives the old stride.
Polynomial inSteps(Strided &bytes, size_t dimension) {
  bytes.sizes[dimension] = bytes.sizes[dimension].constantTerm() / kBytesPerStep;
  return std::exchange(bytes.strides[dimension], bytes.strides[dimension] * kBytesPerStep);
}

/// Copies the constants that the innermost loop would have to gather into one new constant, in the
/// order of the loops. Gives whether there were any.
bool arrangeConstants(Stage &stage, ImplicitLocOpBuilder &b) {
  size_t kept = stage.parallelLoops();
  Order order = ascending(kept, stage.sizes.size());
  order.append(ascending(0, kept));
  auto innermost =
      llvm::find_if(llvm::reverse(order), [&](unsigned loop) { return stage.sizes[loop] != 1; });
  if (innermost == order.rend())
    return false;
  struct Move {
    Operand *input;
    ElementsAttr source;
    Polynomials sizes;
    Linear address;
  };
  std::vector<Move> moves;
  Polynomial count = 0;
  for (Operand &input : stage.inputs) {
    const Polynomials &steps = input.address.steps;
    if (steps[*innermost] == 0 || steps[*innermost] == 1 ||
        (!moves.empty() && getElementTypeOrSelf(input.tensor) != moves[0].source.getElementType()))
      continue;
    Polynomials sizes = stage.sizes;
    for (auto [size, step] : llvm::zip(sizes, steps))
      size = step == 0 ? 1 : size;
    ElementsAttr source = constantElementsOf({input.tensor, input.address.offset, sizes, steps});
    if (!source || product(sizes).constantTerm() > source.getNumElements())
      continue;
    Linear address{count, denseStrides(sizes, order)};
    for (auto [step, old] : llvm::zip(address.steps, steps))
      step = old == 0 ? 0 : step;
    count = count + product(sizes);
    moves.push_back({&input, source, sizes, address});
  }
  if (count == 0)
    return false;
  Type element = moves[0].source.getElementType();
  ConstantElements elements(RankedTensorType::get(count.constantTerm(), element));
  for (const Move &move : moves)
    elements.copy(move.sizes, move.source, move.input->address, move.address);
  Value arranged = b.create<nd::ConstantOp>(
      b.getType<nd::TensorType>(count.constantTerm(), element), elements.finish("arranged"));
  for (const Move &move : moves)
    *move.input = {arranged, move.address};
  return true;
}

struct Pack : impl::PackBase<Pack> {
  /// Launches a copy, or with no source a fill with zeros.
  void copy(ImplicitLocOpBuilder &host, const Strided *source, const Strided &to, Attribute whole) {
    if (llvm::is_contained(to.sizes, 0))
      return;
    Type stored = storedType(getElementTypeOrSelf(to.handle));
    Region body;
    auto b = startBody(body, host.getLoc());
    Stage stage{.kind = StageKind::Elementwise, .sizes = to.sizes, .body = &body, .partOf = whole};
    if (source)
      stage.inputs.push_back({source->handle, source->address()});
    stage.outputs.push_back({to.handle, to.address()});
    b.create<linalg::YieldOp>(source ? Value(body.addArgument(stored, b.getLoc()))
                                     : b.create<arith::ConstantOp>(b.getZeroAttr(stored)));
    body.addArgument(stored, b.getLoc());
    stage.reorder(orderOf(to.strides, symbols));
    stage.launch(host, symbols);
  }

  /// `right` is over the batch, K and N. The result shows only the first byte of each step.
  Strided pack(ImplicitLocOpBuilder &b, Strided right, size_t batch, int64_t width, bool inPlace) {
    Type element = getElementTypeOrSelf(right.handle);
    // The bytes of one step lie together, where one float would.
    int64_t together = element.isInteger(8) ? kBytesPerStep : 1;
    Polynomial withinStep = together > 1 ? inSteps(right, right.sizes.size() - 2) : 0;
    Polynomial columns = right.sizes.back();
    auto panelsIn = [&](const Polynomial &count) {
      return width == 1 ? count
                        : symbols.of(b.createOrFold<arith::DivUIOp>(symbols.emit(b, count),
                                                                    symbols.emit(b, width)),
                                     0);
    };
    Polynomial full = panelsIn(columns), all = panelsIn(columns + width - 1);

    // Both sides are walked by the batch, the panel, K and the column within the panel.
    Strided source = right;
    source.sizes.back() = width;
    source.sizes.insert(source.sizes.begin() + batch, all);
    source.strides.insert(source.strides.begin() + batch, right.strides.back() * width);
    Strided panels{nullptr, 0, source.sizes, denseStrides(source.sizes)};
    for (Polynomial &stride : panels.strides)
      stride = stride * together;
    auto part = [&](Strided whole, const Polynomial &firstPanel, const Polynomial &count,
                    const Polynomial &firstColumn, const Polynomial &columnCount) {
      whole.offset =
          whole.offset + firstPanel * whole.strides[batch] + firstColumn * whole.strides.back();
      whole.sizes[batch] = count;
      whole.sizes.back() = columnCount;
      return whole;
    };
    Polynomial rest = columns - full * width;
    auto forParts = [&](function_ref<void(const Strided &, const Strided &)> move) {
      Strided from = source, to = panels;
      for (int64_t byte = 0; byte < together; ++byte) {
        move(part(from, 0, full, 0, width), part(to, 0, full, 0, width));
        move(part(from, full, all - full, 0, rest), part(to, full, all - full, 0, rest));
        from.offset = from.offset + withinStep;
        to.offset = to.offset + 1;
      }
    };

    if (ElementsAttr constant = constantElementsOf(right)) {
      std::vector<Polynomial> key{source.offset, columns, static_cast<int64_t>(batch), withinStep};
      llvm::append_range(key, llvm::concat<Polynomial>(source.sizes, source.strides));
      ElementsAttr &known = packed[{constant.getAsOpaquePointer(), key}];
      int64_t count = product(panels.sizes).constantTerm() * together;
      if (!known) {
        ConstantElements elements(RankedTensorType::get(count, element));
        forParts([&](const Strided &from, const Strided &to) {
          elements.copy(from.sizes, constant, from.address(), to.address());
        });
        known = elements.finish("panels");
      }
      panels.handle = b.create<nd::ConstantOp>(b.getType<nd::TensorType>(count, element), known);
      return panels;
    }
    if (inPlace)
      return source;

    panels.handle = allocate(b, symbols, element, {product(panels.sizes) * together}).handle;
    // The threads would share the cache lines of bytes that are copied side by side.
    Attribute whole = together > 1 ? nullptr : DistinctAttr::create(b.getUnitAttr());
    forParts([&](const Strided &from, const Strided &to) { copy(b, &from, to, whole); });
    // The padding's products are dropped, but subnormal garbage would make them slow.
    copy(b, nullptr, part(panels, full, all - full, rest, width - rest), whole);
    return panels;
  }

  /// The widest CPU's panels, which the others can read too.
  int64_t tileWidth(const Stage &stage) const {
    return target.cpus.back().panelWidth(getElementTypeOrSelf(stage.left.handle).isF64() ? 8 : 4,
                                         stage.sizes.back().constant());
  }

  /// Whether dot products would fill their vectors, and a register tile would not.
  bool suitsDots(const Stage &stage) const {
    int64_t lanes = tileWidth(stage);
    const Polynomial &stride = stage.left.strides.back();
    return !stage.isOfBytes() && stage.sizes.back().constant().value_or(INT64_MAX) <= lanes / 4 &&
           stride == 1 && stage.left.sizes.back().constant().value_or(INT64_MAX) >= lanes;
  }

  void packMatmul(StageOp op, int64_t width, bool inPlace) {
    Stage stage = Stage::read(op, symbols);
    ImplicitLocOpBuilder host(op.getLoc(), op->getParentOfType<LaunchOp>());
    bool isOfBytes = stage.isOfBytes();
    stage.panelWidth = width;
    stage.right = pack(host, stage.right, stage.batchLoops, width, inPlace);
    if (isOfBytes) {
      inSteps(stage.left, stage.left.sizes.size() - 1);
      for (Strided *factor : {&stage.left, &stage.right}) {
        factor->sizes.push_back(kBytesPerStep);
        factor->strides.push_back(1);
      }
    }
    stage.replace(op, symbols);
  }

  /// Whether the right operand seems to be closest in memory along K, and not along N.
  bool liesAlongK(const Stage &stage) const {
    return stage.right.sizes.size() > stage.batchLoops + 1 &&
           orderOf(ArrayRef(stage.right.strides).take_back(2), symbols).back() == 0;
  }

  /// Whether its rows are whole lines of panels, if their elements are neighbours.
  bool hasWholeLines(const Stage &stage) const {
    return !liesAlongK(stage) && stage.right.strides.back().constant().value_or(1) == 1 &&
           stage.sizes.back().constant().value_or(1) % tileWidth(stage) == 0;
  }

  void multiplyInPlace(LaunchOp launch) {
    StageOp op = launch.getStages()[0];
    Stage stage = Stage::read(op, symbols);
    if (hasWholeLines(stage)) {
      stage.right.strides.back() = 1;
      int64_t width = tileWidth(stage);
      packMatmul(stage.replace(op, symbols), width, /*inPlace=*/true);
    } else if (liesAlongK(stage)) {
      packMatmul(op, 1, /*inPlace=*/true);
    } else {
      multiplyByReduction(launch, symbols);
    }
  }

  /// Packing at run time takes longer than multiplying a few rows, and pads small operands the
  /// most.
  void lowerMatmul(StageOp op) {
    constexpr int64_t kFewRows = 8;
    Stage stage = Stage::read(op, symbols);
    auto launch = op->getParentOfType<LaunchOp>();
    if (target.isGpu()) // Its tiles pass through shared memory, and it tests for the last column.
      return packMatmul(op, kGpuPanelWidth, /*inPlace=*/true);
    int64_t width = suitsDots(stage) ? 1 : tileWidth(stage);
    Polynomial rows = product(ArrayRef(stage.sizes).drop_front(stage.batchLoops).drop_back());
    if (stage.isOfBytes() || constantElementsOf(stage.right) || rows.constant() > kFewRows ||
        launch.getStages().size() > 1)
      return packMatmul(op, width, /*inPlace=*/false);
    ImplicitLocOpBuilder b(op.getLoc(), launch);
    auto test = [&](arith::CmpIPredicate how, const Polynomial &x, int64_t y) {
      return b.createOrFold<arith::CmpIOp>(how, symbols.emit(b, x), symbols.emit(b, y));
    };
    Value isFew = test(arith::CmpIPredicate::sle, rows, kFewRows);
    if (hasWholeLines(stage))
      isFew = b.createOrFold<arith::AndIOp>(
          isFew, test(arith::CmpIPredicate::eq, stage.right.strides.back(), 1));
    if (matchPattern(isFew, m_One()))
      return multiplyInPlace(launch);
    auto branch = b.create<scf::IfOp>(isFew, /*withElseRegion=*/true);
    multiplyInPlace(cast<LaunchOp>(branch.getThenBodyBuilder().clone(*launch)));
    launch->moveBefore(branch.elseYield());
    packMatmul(op, width, /*inPlace=*/false);
  }

  LogicalResult visit(StageOp op) {
    symbols = {};
    Stage stage = Stage::read(op, symbols);
    ImplicitLocOpBuilder host(op.getLoc(), op->getParentOfType<LaunchOp>());
    if (stage.kind == StageKind::Matmul && !stage.panelWidth) {
      if (stage.isOfBytes() && (stage.left.strides.back() != 1 ||
                                stage.left.sizes.back().constant().value_or(1) % kBytesPerStep))
        return op.emitOpError("needs bytes that are neighbours along K, four at a time");
      lowerMatmul(op);
    } else if ((stage.kind == StageKind::Elementwise || stage.keepsInnermost) &&
               arrangeConstants(stage, host)) {
      stage.replace(op, symbols);
    }
    return success();
  }

  void runOnOperation() override {
    target = targetOf(getOperation());
    SmallVector<StageOp> stages;
    getOperation().walk<WalkOrder::PreOrder>([&](LaunchOp launch) {
      stages.append(launch.getStages());
      return WalkResult::skip();
    });
    for (StageOp op : stages)
      if (failed(visit(op)))
        signalPassFailure();
    packed.clear();
  }

  Target target{};
  Symbols symbols;
  std::map<std::pair<const void *, std::vector<Polynomial>>, ElementsAttr> packed;
};

} // namespace
} // namespace quench::kernel
