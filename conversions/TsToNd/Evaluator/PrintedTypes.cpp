#include "conversions/TsToNd/Evaluator/PrintedTypes.h"

#include "dialects/ts/Unchecked.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace quench::evaluation {
namespace {

/// A dtype, and then sizes. Each may be ts::kNotPrinted.
using TensorType = ArrayRef<int64_t>;

SmallVector<int64_t> typeOf(Evaluator &e, Fact tensor) {
  SmallVector<int64_t> type{tensor->dtype()};
  for (const Polynomial &size : tensor->sizes)
    type.push_back(e.integers.simplify(size).constant().value_or(ts::kNotPrinted));
  return type;
}

bool agree(TensorType a, TensorType b) {
  return std::ranges::equal(a, b, [](int64_t x, int64_t y) {
    return x == y || x == ts::kNotPrinted || y == ts::kNotPrinted;
  });
}

std::string spell(TensorType type) {
  auto sizes = llvm::map_range(type.drop_front(), [](int64_t size) {
    return size == ts::kNotPrinted ? "?" : std::to_string(size);
  });
  return (type[0] == ts::kNotPrinted ? "Tensor" : runtime::dtypeName(static_cast<int>(type[0]))) +
         ("[" + llvm::join(sizes, ",") + "]");
}

/// How an argument's type stands to its printed one. `Narrower` fixes a size that print left open.
enum class Given { AsPrinted, Narrower, Otherwise };

Given compare(Evaluator &e, Fact argument, Attribute printed) {
  if (auto items = dyn_cast_if_present<ArrayAttr>(printed)) {
    if (!argument->is(Kind::Tuple))
      return items.empty() ? Given::AsPrinted : Given::Otherwise;
    Given given = Given::AsPrinted;
    for (auto [item, type] : llvm::zip(argument->items, items))
      given = std::max(given, compare(e, item, type));
    return given;
  }
  auto type = dyn_cast_if_present<DenseI64ArrayAttr>(printed);
  if (!type || !argument->is(Kind::Tensor) || !agree(typeOf(e, argument), type))
    return Given::Otherwise;
  for (auto [own, theirs] : llvm::zip(typeOf(e, argument), type.asArrayRef()))
    if (own != theirs && theirs == ts::kNotPrinted)
      return Given::Narrower;
  return Given::AsPrinted;
}

} // namespace

Fact checkPrintedTypes(Evaluator &e, Operation &op, llvm::function_ref<Fact(Value)> factOf) {
  auto types = op.getAttrOfType<ArrayAttr>(ts::kPrintedAttribute);
  auto function = dyn_cast<func::FuncOp>(op.getParentOp());
  if (!types || !function)
    return nullptr;
  for (auto [result, type] : llvm::zip(op.getResults(), types)) {
    auto printed = dyn_cast<DenseI64ArrayAttr>(type);
    Fact fact = factOf(result);
    if (!printed || !fact->is(Kind::Tensor) || fact->wrapsNumber || agree(typeOf(e, fact), printed))
      continue;
    Given given = Given::AsPrinted;
    for (BlockArgument argument : function.getArguments())
      given = std::max(
          given, compare(e, factOf(argument),
                         function.getArgAttr(argument.getArgNumber(), ts::kPrintedAttribute)));
    // Where the exporter cannot infer sizes, it leaves those of its example.
    bool isInferred = llvm::is_contained(printed.asArrayRef().drop_front(), ts::kNotPrinted);
    if (given == Given::AsPrinted || (given == Given::Narrower && isInferred))
      return e.refuse("this value is printed as " + spell(printed) + ", but comes out as " +
                          spell(typeOf(e, fact)),
                      "check the weights and the constants before it; if the printed type is what "
                      "is wrong, write Tensor in its place");
  }
  return nullptr;
}

} // namespace quench::evaluation
