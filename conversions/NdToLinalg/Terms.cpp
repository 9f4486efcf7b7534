#include "conversions/NdToLinalg/Terms.h"

using namespace mlir;

namespace quench::lowering {

nd::Function functionOf(nd::Reduction reduction) {
  constexpr nd::Function functions[] = {nd::Function::Add, nd::Function::Mul, nd::Function::Max,
                                        nd::Function::Min};
  return functions[static_cast<int>(reduction)];
}

SmallVector<Linear *> LoopNest::addresses() {
  SmallVector<Linear *> all{&address};
  for (Term &term : terms)
    if (term.kind == Term::Load || term.kind == Term::Index)
      all.push_back(&term.address);
  for (auto &[term, other] : otherResults)
    all.push_back(&other);
  return all;
}

std::vector<Polynomials> LoopNest::walks() const {
  std::vector<Polynomials> all;
  for (const Term &term : terms) {
    bool hasAddress = term.kind == Term::Load || term.kind == Term::Index;
    Polynomials walk = hasAddress ? term.address.steps : Polynomials(sizes.size());
    for (auto [number, operand] : llvm::enumerate(term.operands))
      for (auto [step, moves] : llvm::zip(walk, all[operand]))
        if (Polynomial rise = terms[operand].kind == Term::Index ? moves : 1; moves != 0)
          step = term.kind == Term::Gather ? step + term.strides[number] * rise : 1;
    all.push_back(walk);
  }
  return all;
}

namespace {

class BodyWriter {
public:
  BodyWriter(kernel::Stage &stage, ImplicitLocOpBuilder &outside, const Symbols &symbols,
             Elements::Storage storage)
      : b(kernel::startBody(*stage.body, outside.getLoc())), elements(b, storage), stage(stage),
        outside(outside), symbols(symbols) {}

  Value argument(Type element) {
    return stage.body->addArgument(elements.storedType(element), b.getLoc());
  }

  SmallVector<Value> compute(ArrayRef<Term> terms) {
    const Term *matmul = llvm::find_if(terms, [](auto &term) { return term.kind == Term::Matmul; });
    Value sum = matmul == terms.end() ? nullptr : argument(matmul->element);
    SmallVector<Value> values;
    for (const Term &term : terms) {
      auto operands = llvm::map_to_vector(term.operands, [&](size_t i) { return values[i]; });
      if (term.kind == Term::Map)
        values.push_back(elements.apply(term.function, operands,
                                        terms[term.operands.back()].element, term.element));
      else
        values.push_back(term.kind == Term::Matmul ? sum : access(term, operands));
    }
    return values;
  }

  ImplicitLocOpBuilder b;
  Elements elements;

private:
  Value access(const Term &term, ValueRange operands) {
    if (term.kind == Term::Number)
      return elements.convert(term.value, term.value.getType(), term.element);
    if (term.kind == Term::Load || term.kind == Term::Index) {
      Value tensor = term.value;
      if (term.kind == Term::Index)
        tensor = outside.create<kernel::IotaOp>(
            b.getType<nd::TensorType>(ShapedType::kDynamic, b.getI64Type()));
      stage.inputs.push_back({tensor, term.address});
      return elements.decode(argument(term.element), term.element);
    }
    Value offset = symbols.emit(outside, 0);
    for (auto [position, stride] : llvm::zip(operands, term.strides))
      offset = b.createOrFold<arith::AddIOp>(
          b.createOrFold<arith::MulIOp>(position, symbols.emit(outside, stride)), offset);
    Value index = b.create<arith::IndexCastOp>(b.getIndexType(), offset);
    Value view = kernel::createFlatView(outside, symbols, term.value, term.address.offset);
    if (term.kind == Term::Gather)
      return elements.decode(b.create<memref::LoadOp>(view, index), term.element);
    update(term, view, index, operands.back());
    return nullptr;
  }

  void update(const Term &term, Value target, Value index, Value value) {
    if (term.function == nd::Function::Cast) {
      b.create<memref::StoreOp>(elements.encode(value, term.element), target, index);
      return;
    }
    auto atomic = b.create<memref::GenericAtomicRMWOp>(target, index);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(&atomic.getAtomicBody().front());
    Value old = elements.decode(atomic.getCurrentValue(), term.element);
    b.create<memref::AtomicYieldOp>(elements.encode(
        elements.apply(term.function, {old, value}, term.element, term.element), term.element));
  }

  kernel::Stage &stage;
  ImplicitLocOpBuilder &outside;
  const Symbols &symbols;
};

} // namespace

kernel::Stage LoopNest::toStage(kernel::StageKind kind, Region &body, ImplicitLocOpBuilder &b,
                                const Symbols &symbols, Elements::Storage storage) const {
  kernel::Stage stage{.kind = kind, .sizes = sizes, .body = &body};
  BodyWriter writer(stage, b, symbols, storage);
  SmallVector<Value> values = writer.compute(terms), results;
  Type element = terms.back().element;
  auto addOutput = [&](Value value, const Linear &where) {
    stage.outputs.push_back({target, where});
    results.push_back(writer.elements.encode(value, element));
    return writer.argument(element);
  };
  Value old = kind == kernel::StageKind::Scatter ? nullptr : addOutput(values.back(), address);
  for (auto &[term, other] : otherResults)
    addOutput(values[term], other);
  if (reduction) {
    stage.neutral = writer.elements.neutral(*reduction, element);
    results[0] = writer.elements.combine(*reduction, old, results[0], element);
  }
  writer.b.create<linalg::YieldOp>(results);
  return stage;
}

} // namespace quench::lowering
