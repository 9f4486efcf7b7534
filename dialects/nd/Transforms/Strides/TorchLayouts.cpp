#include "dialects/nd/Transforms/Strides/TorchLayouts.h"

#include "dialects/nd/Analysis/Reshapes.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Support/DType.h"

using namespace mlir;

namespace quench {

using Layout = TorchLayouts::Layout;
using nd::StrideRule;

void setAddedStrides(nd::ViewOp view, ArrayRef<Polynomial> sizes, Polynomials &strides) {
  for (size_t d = sizes.size(); d-- > 0;)
    if (sizes[d] == 1 && !view.getMap().isFunctionOfDim(d))
      strides[d] = d + 1 < sizes.size() ? sizes[d + 1] * strides[d + 1] : 1;
}

/// Whether each dimension that moves walks one of the source's own, in the source's order.
static bool keepsOrder(AffineMap map) {
  int64_t last = -1;
  for (AffineExpr index : map.getResults()) {
    int walkers = 0;
    for (int64_t d = 0; d < map.getNumDims(); ++d)
      if (index.isFunctionOfDim(d) && (++walkers > 1 || std::exchange(last, d) >= d))
        return false;
  }
  return true;
}

static bool isNumber(const Layout &layout) {
  return !layout.box && llvm::all_of(llvm::zip(layout.sizes, layout.strides), [](auto dimension) {
    return std::get<0>(dimension) == 1 || std::get<1>(dimension) == 0;
  });
}

/// Whether LibTorch hands a number to the function's kernel as a tensor, and not as a setting.
static bool wrapsNumbers(nd::Function function) {
  return (function >= nd::Function::Add && function <= nd::Function::Rem) ||
         (function >= nd::Function::Atan2 && function <= nd::Function::Ge) ||
         function == nd::Function::Like;
}

bool TorchLayouts::isDerived(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (auto bytes = dyn_cast_if_present<nd::ReinterpretOp>(op))
    return bytes.getType().getRank() == bytes.getSource().getType().getRank();
  return nd::isNewTensor(op) ||
         isa_and_present<nd::ConstantOp, nd::ViewOp, nd::CastOp, nd::ReshapeOp, nd::ContiguousOp>(
             op);
}

ValueRange TorchLayouts::sourcesOf(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  return nd::isNewTensor(op) ? nd::modelsOf(op) : op->getOperands().take_front();
}

const Layout *TorchLayouts::find(Value tensor) const {
  auto found = layouts.find(tensor);
  return found == layouts.end() ? nullptr : &found->second;
}

Layout TorchLayouts::rowMajor(const Polynomials &sizes) {
  return {sizes, denseStrides(sizes), nullptr, true, true, true};
}

Polynomials TorchLayouts::readSizes(Value tensor) {
  Polynomials sizes;
  for (auto [d, size] : llvm::enumerate(nd::typeOf(tensor).getShape()))
    sizes.push_back(ShapedType::isDynamic(size) ? symbols.of(b.create<nd::SizeOp>(tensor, d))
                                                : size);
  return sizes;
}

void TorchLayouts::read(Value tensor) {
  Layout layout{readSizes(tensor)};
  for (size_t d = 0; d < layout.sizes.size(); ++d)
    layout.strides.push_back(symbols.of(b.create<nd::StrideOp>(tensor, d)));
  layouts[tensor] = layout;
}

std::array<Value, 2> TorchLayouts::choicesOf(Value result) {
  auto branch = result.getDefiningOp<scf::IfOp>();
  unsigned index = cast<OpResult>(result).getResultNumber();
  return {branch.thenYield().getOperand(index), branch.elseYield().getOperand(index)};
}

void TorchLayouts::join(Value result) {
  auto branch = result.getDefiningOp<scf::IfOp>();
  const Layout *first = find(choicesOf(result)[0]), *second = find(choicesOf(result)[1]);
  if (!first || !second)
    return;
  b.setInsertionPointAfter(branch);
  Layout layout = rowMajor(readSizes(result));
  layout.isOrdered = first->isOrdered && second->isOrdered;
  layout.isRowMajor = first->isRowMajor && second->isRowMajor;
  if (!layout.isOrdered || !layout.isRowMajor) {
    layout.strides.clear();
    layout.isDense = false;
    layout.box = b.create<rt::PlaceholderOp>(b.getType<rt::AnyType>());
    b.setInsertionPoint(branch.thenYield());
    Value box = boxOf(*first);
    b.setInsertionPoint(branch.elseYield());
    choices.push_back({branch.thenYield(), layout.box, box, boxOf(*second)});
  }
  layouts[result] = layout;
}

// A later branch may yield an earlier one's placeholder, and so comes first.
void TorchLayouts::passThroughBranches() {
  for (Choice &choice : llvm::reverse(choices)) {
    auto branch = cast<scf::IfOp>(choice.thenYield->getParentOp());
    branch.thenYield().getResultsMutable().append(choice.first);
    branch.elseYield().getResultsMutable().append(choice.second);
    b.setLoc(branch.getLoc());
    b.setInsertionPoint(branch);
    auto wider = b.create<scf::IfOp>(choice.thenYield.getOperandTypes(), branch.getCondition(),
                                     /*addThenBlock=*/false,
                                     /*addElseBlock=*/false);
    wider.getThenRegion().takeBody(branch.getThenRegion());
    wider.getElseRegion().takeBody(branch.getElseRegion());
    branch.replaceAllUsesWith(wider.getResults().drop_back());
    choice.placeholder.replaceAllUsesWith(wider.getResults().back());
    branch.erase();
  }
}

void TorchLayouts::derive(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  Polynomials sizes = nd::sizesOf(tensor, symbols).value();
  ValueRange sources = sourcesOf(tensor);
  const Layout *first = sources.empty() ? nullptr : find(sources[0]);
  Layout layout;
  bool isContiguous = isa<nd::ContiguousOp>(op) && nd::ruleOf(op) == StrideRule::Contiguous;
  if (sources.empty() || (isContiguous && (!first || first->isOrdered))) {
    layout = rowMajor(sizes);
  } else if (!llvm::all_of(sources, [&](Value source) { return find(source); })) {
    return;
  } else if (auto view = dyn_cast<nd::ViewOp>(op)) {
    layout = viewed(view, *first, sizes);
  } else if (auto map = dyn_cast<nd::MapOp>(op)) {
    layout = mapped(map, sizes);
  } else if (isa<nd::ReshapeOp>(op)) {
    layout = reshaped(*first, sizes, /*mustView=*/false);
  } else if (isa<nd::ContiguousOp>(op)) {
    layout = byRule(nd::ruleOf(op), first, sizes);
    layout.isDense = layout.isRowMajor = isContiguous;
  } else {
    layout = *first;
    layout.sizes = sizes;
  }
  layouts[tensor] = layout;
}

Layout TorchLayouts::viewed(nd::ViewOp view, const Layout &source, const Polynomials &sizes) {
  auto steps = llvm::map_to_vector(view.getSymbols(), [&](Value v) { return symbols.of(v); });
  Access access = Access::identity(sizes.size()).through(view.getMap(), steps);
  Polynomials strides = Strided{.strides = stridesOf(source)}.address(access).steps;
  setAddedStrides(view, sizes, strides);
  if (strides == denseStrides(sizes))
    return rowMajor(sizes);
  Layout layout{sizes, strides};
  layout.isOrdered = (source.isOrdered && keepsOrder(view.getMap())) || isNumber(layout);
  return layout;
}

Layout TorchLayouts::reshaped(const Layout &source, const Polynomials &sizes, bool mustView) {
  if (source.isRowMajor)
    return rowMajor(sizes);
  Layout layout{.sizes = sizes, .isOrdered = source.isOrdered};
  std::optional<Polynomials> strides;
  if (!source.box)
    strides = Strided{.sizes = source.sizes, .strides = source.strides}.stridesFor(sizes);
  if (strides) {
    layout.strides = *strides;
  } else {
    Polynomials integers{mustView};
    integers.append(sizes);
    layout.box = call("reshaped_layout", {boxOf(source)}, integers, /*pure=*/!mustView);
  }
  return layout;
}

void TorchLayouts::checkView(nd::ReshapeOp view) {
  if (const Layout *source = find(view.getSource()))
    reshaped(*source, nd::sizesOf(view, symbols).value(), /*mustView=*/true);
}

bool TorchLayouts::onlySplits(nd::ReshapeOp reshape) {
  std::optional<Polynomials> from = nd::sizesOf(reshape.getSource(), symbols);
  return reshape.getSource().getType().getRank() < 2 ||
         (from && llvm::all_of(
                      nd::runsOf(*from, nd::sizesOf(reshape, symbols).value()),
                      [](const nd::Run &run) { return run.from.size() < 2; }));
}

Layout TorchLayouts::mapped(nd::MapOp map, const Polynomials &sizes) {
  auto models = llvm::map_to_vector(nd::modelsOf(map), [&](Value model) { return find(model); });
  auto isOrdered = [](const Layout *model) { return model->isOrdered; };
  switch (StrideRule rule = nd::ruleOf(map)) {
  case StrideRule::Elementwise:
  case StrideRule::ElementwiseWithNumber:
    return elementwise(map, models, sizes);
  case StrideRule::AllChannelsLast:
    return llvm::any_of(models, isOrdered) ? rowMajor(sizes) : byRule(rule, models, sizes);
  case StrideRule::OrderIfRowsAreDense:
    return models[0]->isOrdered ? rowMajor(sizes) : byRule(rule, models, sizes);
  default:
    llvm::erase_if(models, isOrdered);
    if (models.empty())
      return rowMajor(sizes);
    return rule == StrideRule::Preserve && models[0]->isDense ? *models[0]
                                                              : byRule(rule, models, sizes);
  }
}

Layout TorchLayouts::elementwise(nd::MapOp map, SmallVector<const Layout *> models,
                                 const Polynomials &sizes) {
  bool withNumber = nd::ruleOf(map) == StrideRule::ElementwiseWithNumber;
  SmallVector<const Layout *> distinct;
  for (const Layout *model : models) {
    auto isSame = [&](const Layout *other) {
      return other->box == model->box && other->strides == model->strides;
    };
    if (isNumber(*model))
      withNumber |= wrapsNumbers(map.getFunction());
    else if (llvm::none_of(distinct, isSame))
      distinct.push_back(model);
  }
  if (llvm::all_of(distinct, [](const Layout *model) { return model->isOrdered; }) ||
      (distinct[0]->isOrdered && distinct[0]->isRowMajor))
    return rowMajor(sizes);
  if (distinct.size() == 1 && distinct[0]->isElementwise && withNumber)
    return *distinct[0];
  Layout layout = byRule(withNumber ? StrideRule::ElementwiseWithNumber : StrideRule::Elementwise,
                         distinct, sizes);
  layout.isElementwise = true;
  return layout;
}

Layout TorchLayouts::byRule(StrideRule rule, ArrayRef<const Layout *> models,
                            const Polynomials &sizes) {
  Polynomials integers{static_cast<int64_t>(rule)};
  if (rule >= StrideRule::AnyChannelsLast)
    integers.append(sizes);
  auto boxes = llvm::map_to_vector(models, [&](const Layout *model) { return boxOf(*model); });
  return {.sizes = sizes, .box = call("result_layout", boxes, integers), .isDense = true};
}

Value TorchLayouts::boxOf(const Layout &layout) {
  if (layout.box)
    return layout.box;
  Polynomials integers = layout.sizes;
  integers.append(layout.strides);
  return call("layout", {}, integers);
}

Value TorchLayouts::handleOf(const Layout &layout, Type type) {
  return b.create<rt::UnboxOp>(type, boxOf(layout));
}

Polynomials TorchLayouts::stridesOf(const Layout &layout) {
  if (!layout.box)
    return layout.strides;
  SmallVector<int64_t> shape(layout.sizes.size(), ShapedType::kDynamic);
  Value handle = handleOf(layout, b.getType<nd::TensorType>(shape, b.getIntegerType(8, false)));
  Polynomials strides;
  for (size_t d = 0; d < shape.size(); ++d)
    strides.push_back(symbols.of(b.create<nd::StrideOp>(handle, d)));
  return strides;
}

Value TorchLayouts::call(StringRef service, SmallVector<Value> boxes, ArrayRef<Polynomial> integers,
                         bool pure) {
  for (Value integer : symbols.emit(b, integers))
    boxes.push_back(b.create<rt::BoxOp>(integer, QUENCH_INT, 0));
  return b.create<rt::CallOp>(b.getType<rt::AnyType>(), service, boxes, pure).getResult();
}

} // namespace quench
