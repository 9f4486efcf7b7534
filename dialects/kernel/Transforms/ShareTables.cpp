// Stores tied weights once. A table that is only indexed or read by rows, and whose elements a
// matmul's panels hold too, is read from those.
#include "dialects/kernel/Analysis/Stage.h"
#include "dialects/kernel/Transforms/Passes.h"
#include "dialects/nd/IR/DeferredConstants.h"
#include "dialects/nd/Transforms/ConstantElements.h"

using namespace mlir;

namespace quench::kernel {

#define GEN_PASS_DEF_SHARETABLES
#include "dialects/kernel/Transforms/Passes.h.inc"

namespace {

/// Where the panels have each element of a row-major table of N by K.
struct Panels {
  ElementsAttr elements;
  int64_t n, k, paddedK, width;
  int64_t step; ///< So many neighbours along K lie together.

  int64_t offsetOf(int64_t row, int64_t column) const {
    return row / width * width * paddedK + (column / step * width + row % width) * step +
           column % step;
  }

  Value emitOffsetOf(ImplicitLocOpBuilder &b, Value index) const {
    Type type = b.getI32Type(); // Vectors of 64 bits have no quick division.
    auto number = [&](int64_t x) -> Value { return b.create<arith::ConstantIntOp>(type, x); };
    auto split = [&](Value x, int64_t by) {
      return std::pair{b.createOrFold<arith::DivUIOp>(x, number(by)),
                       b.createOrFold<arith::RemUIOp>(x, number(by))};
    };
    auto [row, column] = split(b.create<arith::IndexCastOp>(type, index), k);
    auto [panel, inPanel] = split(row, width);
    auto [steps, offset] = split(column, step);
    for (auto [count, stride] :
         {std::pair{panel, width * paddedK}, {steps, width * step}, {inPanel, step}})
      offset = b.createOrFold<arith::AddIOp>(b.createOrFold<arith::MulIOp>(count, number(stride)),
                                             offset);
    return b.create<arith::IndexCastOp>(b.getIndexType(), offset);
  }
};

/// The stage's panels, if they are of the table's size and stored type.
std::optional<Panels> panelsLike(ElementsAttr table, const Stage &stage) {
  ElementsAttr elements = constantElementsOf(stage.right);
  ArrayRef<Polynomial> sizes = ArrayRef(stage.right.sizes).drop_front(stage.batchLoops);
  int64_t n = stage.sizes.back().constant().value_or(0);
  if (!elements || n == 0 || sizes.size() != (stage.isEncoded() ? 4 : 3) ||
      storedType(elements.getElementType()) != storedType(table.getElementType()) ||
      elements.getNumElements() > INT32_MAX || product(sizes) != elements.getNumElements())
    return std::nullopt;
  int64_t step = stage.isEncoded() ? sizes[3].constantTerm() : 1, k = table.getNumElements() / n;
  Panels panels{elements, n, k, sizes[1].constantTerm() * step, sizes[2].constantTerm(), step};
  bool fits = n * k == table.getNumElements() && k <= panels.paddedK && panels.paddedK < k + step &&
              n <= sizes[0].constantTerm() * panels.width;
  return fits ? std::optional(panels) : std::nullopt;
}

template <typename Bits>
bool holds(const Panels &panels, const char *packed, const char *table) {
  const auto *theirs = reinterpret_cast<const Bits *>(packed);
  const auto *next = reinterpret_cast<const Bits *>(table);
  std::vector<int64_t> columns;
  for (int64_t column = 0; column < panels.k; ++column)
    columns.push_back(panels.offsetOf(0, column));
  for (int64_t row = 0; row < panels.n; ++row)
    for (const Bits *first = theirs + panels.offsetOf(row, 0); int64_t column : columns)
      if (first[column] != *next++)
        return false;
  return true;
}

bool isIndexed(Operation *view) {
  return llvm::all_of(view->getUsers(), llvm::IsaPred<memref::LoadOp>);
}

/// Whether elementwise stages read one whole row, as in `table[token]`, which has a constant stride
/// in the panels too.
bool isRow(Operation *view, const Panels &panels) {
  Symbols symbols;
  Strided row = readView(view->getResult(0), symbols);
  auto isElementwise = [](Operation *user) {
    auto stage = dyn_cast<StageOp>(user->getParentOp());
    return isa<linalg::GenericOp>(user) && stage && stage.getKind() == StageKind::Elementwise;
  };
  return panels.step == 1 && !row.sizes.empty() && row.sizes.back() == panels.k &&
         product(row.sizes) == panels.k && row.strides.back() == 1 &&
         row.offset.dividedBy(panels.k) && llvm::all_of(view->getUsers(), isElementwise);
}

bool canReadFrom(const Panels &panels, nd::ConstantOp table) {
  return llvm::all_of(table->getUsers(), [&](Operation *user) {
    return isa<ViewOp>(user) && (isIndexed(user) || isRow(user, panels));
  });
}

/// Most large constants are panels themselves.
bool isFactor(nd::ConstantOp constant) {
  return llvm::any_of(constant->getUsers(), [](Operation *view) {
    return llvm::any_of(view->getUsers(), [](Operation *user) {
      auto stage = dyn_cast<StageOp>(user->getParentOp());
      return stage && stage.getKind() == StageKind::Matmul;
    });
  });
}

void readFrom(const Panels &panels, nd::ConstantOp table) {
  ImplicitLocOpBuilder b(table.getLoc(), table);
  Value packed = b.create<nd::ConstantOp>(
      b.getType<nd::TensorType>(panels.elements.getNumElements(), panels.elements.getElementType()),
      panels.elements);
  for (Operation *view : llvm::make_early_inc_range(table->getUsers())) {
    Symbols symbols;
    b.setInsertionPoint(view);
    Strided old = readView(view->getResult(0), symbols);
    Value first = symbols.emit(b, old.offset);
    if (!isIndexed(view)) {
      Value start = panels.emitOffsetOf(b, b.create<arith::IndexCastOp>(b.getIndexType(), first));
      Strided row{packed, symbols.of(b.create<arith::IndexCastOp>(b.getI64Type(), start)),
                  old.sizes, old.strides};
      row.strides.back() = panels.width;
      view->getResult(0).replaceAllUsesWith(createView(b, symbols, row));
      view->erase();
      continue;
    }
    Value whole = createFlatView(b, symbols, packed, 0);
    for (Operation *user : llvm::make_early_inc_range(view->getUsers())) {
      auto load = cast<memref::LoadOp>(user);
      b.setInsertionPoint(load);
      Value index = b.createOrFold<arith::AddIOp>(
          load.getIndices()[0], b.createOrFold<arith::IndexCastOp>(b.getIndexType(), first));
      load->setOperands({whole, panels.emitOffsetOf(b, index)});
    }
    view->erase();
  }
  table.erase();
}

struct ShareTables : impl::ShareTablesBase<ShareTables> {
  using ShareTablesBase::ShareTablesBase;

  std::optional<Panels> findPanels(ElementsAttr table, ArrayRef<nd::ConstantOp> constants) {
    llvm::MapVector<Attribute, Panels> candidates;
    getOperation().walk([&](StageOp op) {
      Symbols symbols;
      if (op.getKind() == StageKind::Matmul)
        if (std::optional<Panels> panels = panelsLike(table, Stage::read(op, symbols)))
          if (llvm::all_of(constants, [&](nd::ConstantOp x) { return canReadFrom(*panels, x); }))
            candidates.insert({panels->elements, *panels});
    });
    std::optional<Panels> found;
    if (candidates.empty())
      return found;
    auto compare = table.getElementType().isF32() ? holds<uint32_t> : holds<uint16_t>;
    nd::forElements(table, [&](Attribute, ArrayRef<char> rows) {
      for (const Panels &panels : llvm::make_second_range(candidates))
        if (!found)
          nd::forElements(panels.elements, [&](Attribute, ArrayRef<char> packed) {
            if (compare(panels, packed.data(), rows.data()))
              found = panels;
          });
    });
    return found;
  }

  void runOnOperation() override {
    llvm::MapVector<Attribute, SmallVector<nd::ConstantOp>> tables;
    getOperation().walk([&](nd::ConstantOp constant) {
      ShapedType type = constant.getElements().getShapedType();
      if (isa<Float32Type, Float16Type, BFloat16Type>(type.getElementType()) &&
          !constant->use_empty() && nd::bytesOf(type) >= minBytes)
        tables[constant.getElements()].push_back(constant);
    });
    for (auto &[table, constants] : tables)
      if (llvm::none_of(constants, isFactor))
        if (std::optional<Panels> panels = findPanels(cast<ElementsAttr>(table), constants))
          for (nd::ConstantOp constant : constants)
            readFrom(*panels, constant);
  }
};

} // namespace
} // namespace quench::kernel
