// The primitive with which the library keeps an operator whole for an exit.
#include "conversions/TsToNd/Builtins/Builtins.h"
#include "dialects/plain/IR/Builder.h"

using namespace mlir;

namespace quench::evaluation {
namespace {

Facts itemsOf(Fact sequence) { return sequence->cell ? sequence->cell->items : sequence->items; }

/// Null unless the value is known at compile time.
Attribute optionOf(Evaluator &e, Fact fact) {
  if (fact->cell) {
    auto items = llvm::map_to_vector(itemsOf(fact), [&](Fact item) { return optionOf(e, item); });
    return llvm::is_contained(items, nullptr) ? nullptr : e.builder.getArrayAttr(items);
  }
  if (std::optional<int64_t> number = fact->is(Kind::Int) ? e.constantOf(fact) : std::nullopt)
    return e.builder.getI64IntegerAttr(*number);
  if (fact->is(Kind::Float) && e.isConstant(fact))
    return e.builder.getF64FloatAttr(fact->real);
  return fact->is(Kind::Str) && e.isConstant(fact) ? e.builder.getStringAttr(fact->text) : nullptr;
}

Fact whole(Evaluator &e, Facts args) {
  NamedAttrList options;
  for (Fact pair : itemsOf(args[2])) {
    Attribute option = optionOf(e, pair->items[1]);
    if (!option)
      return e.refuse("ONNX's " + args[0]->text + " needs its " + pair->items[0]->text +
                      " at compile time");
    options.set(pair->items[0]->text, option);
  }
  plain::PlainBuilder b(e.builder.getLoc(), e.builder);
  plain::Values inputs, models;
  SmallVector<int64_t> omitted;
  for (auto [position, input] : llvm::enumerate(itemsOf(args[1]))) {
    if (input->is(Kind::None)) {
      omitted.push_back(static_cast<int64_t>(position));
    } else if (input->is(Kind::Tensor)) {
      inputs.push_back(input->value);
    } else if (input->is(Kind::Int)) {
      inputs.push_back(b.fill(e.valueOf(input), {}));
    } else {
      auto numbers = llvm::map_to_vector(itemsOf(input), [&](Fact n) { return e.valueOf(n); });
      inputs.push_back(b.vector(numbers, b.getI64Type()));
    }
  }
  for (Fact model : itemsOf(args[3])) {
    auto [type, dynamic] = e.shaped(model->dtype(), model->sizes);
    models.push_back(b.create<nd::EmptyOp>(type, dynamic));
  }
  auto op = b.create<plain::OperatorOp>(ValueRange(models).getTypes(), args[0]->text, inputs,
                                        omitted.empty() ? nullptr : b.getDenseI64ArrayAttr(omitted),
                                        options.getDictionary(b.getContext()), models);
  SmallVector<Fact> results;
  for (auto [result, model] : llvm::zip_equal(op.getOutputs(), itemsOf(args[3])))
    results.push_back(e.tensor(result, model->sizes));
  return e.list(results);
}

} // namespace

ArrayRef<Builtin> wholeOperatorBuiltins() {
  static const Builtin builtins[] = {{"nd::whole", Receiver::Anything, whole}};
  return builtins;
}

} // namespace quench::evaluation
