#include "conversions/TsToNd/Values/Encoded.h"

#include "conversions/TsToNd/Builtins/Builtins.h"

using namespace mlir;

namespace quench::evaluation {

/// Saved states hold the details, which follow this order.
constexpr Encoding kEncodings[] = {
    {"quantized", "quantized", "a quantised tensor", "return its dequantize() or its int_repr()",
     ts::Implicit("quantized_operand"), ts::Implicit("quantized_result")},
    {"sparse_coo", "sparse", "a sparse tensor", "return its indices() and its values()",
     ts::Implicit("sparse_operand"), ts::Implicit("sparse_result")},
    {"sparse_csr", "sparse", "a sparse tensor", "return its indices and its values()",
     ts::Implicit("sparse_operand"), ts::Implicit("sparse_result")},
    {"sparse_csc", "sparse", "a sparse tensor", "return its indices and its values()",
     ts::Implicit("sparse_operand"), ts::Implicit("sparse_result")},
    {"mkldnn", "mkldnn", "an MKLDNN tensor", "return its to_dense()",
     ts::Implicit("mkldnn_operand"), ts::Implicit("mkldnn_result")},
    {"generator", "generator", "a generator", "keep it in an attribute"}};

/// Ends the walk through a container that may hold itself.
constexpr int kDeepest = 8;

int32_t detailOfEncoding(StringRef name) {
  const Encoding *found =
      llvm::find_if(kEncodings, [&](const Encoding &each) { return each.name == name; });
  assert(found != std::end(kEncodings));
  return -1 - static_cast<int32_t>(found - kEncodings);
}

Fact encoded(Evaluator &e, StringRef encoding, Facts parts) {
  return e.make({.kind = Kind::Tuple, .detail = detailOfEncoding(encoding), .items = parts});
}

static const Encoding *encodingWithin(Evaluator &e, const Form &form, int depth) {
  if (form.kind == Kind::Tuple && form.detail < 0)
    return &kEncodings[-1 - form.detail];
  const Encoding *found = nullptr;
  auto search = [&](const Form &item) {
    if (!found && depth > 0)
      found = encodingWithin(e, item, depth - 1);
  };
  if (!isContainer(form.kind) || form.isVirtual) {
    llvm::for_each(form.items, search);
    return found;
  }
  const Contents &contents = e.decisions.read(form.site);
  search(contents.elements);
  llvm::for_each(llvm::make_second_range(contents.named), search);
  return found;
}

const Encoding *encodingWithin(Evaluator &e, Fact fact) {
  for (Fact item : fact->cell ? Facts(fact->cell->items) : Facts(fact))
    if (item->kind >= Kind::List)
      if (const Encoding *found = encodingWithin(e, e.formOf(item), kDeepest))
        return found;
  return nullptr;
}

static bool takesTensors(Type type) {
  if (auto optional = dyn_cast<ts::UnionType>(type))
    return takesTensors(optional.getMembers()[0]);
  auto list = dyn_cast<ts::ListType>(type);
  return list ? takesTensors(list.getElement()) : isa<ts::TensorType>(type);
}

const Encoding *unexpectedEncoding(Evaluator &e, StringRef schema, func::FuncOp definition,
                                   Facts arguments) {
  ArrayRef<Type> parameters = definition.getArgumentTypes();
  // An `out=` form, or a node with no schema, has more arguments than its definition.
  for (auto [index, argument] : llvm::enumerate(arguments))
    if (argument->kind >= Kind::List &&
        (index >= parameters.size() || takesTensors(parameters[index])))
      if (const Encoding *found = encodingWithin(e, argument);
          found && found->family != "generator" && found->family != schema.split("::").first)
        return found;
  return nullptr;
}

Fact callOnPlainTensors(Evaluator &e, StringRef schema, const Encoding &encoding, Facts arguments,
                        function_ref<Fact(Facts)> call) {
  StringRef base = schema.split('.').first;
  Fact name = e.text(ts::isPyTorchs(base) ? base.split("::").second : base);
  SmallVector<Fact> plain(arguments);
  for (Fact &argument : plain) {
    if (const Encoding *own = encodingWithin(e, argument); !own || own->family != encoding.family)
      continue;
    argument = e.callImplicit(*encoding.operand, {name, argument});
    if (argument->is(Kind::Never) || argument->isUnknown())
      return argument;
  }
  Fact result = call(plain);
  if (result->is(Kind::Never) || result->isUnknown())
    return result;
  return e.callImplicit(*encoding.result, {name, arguments[0], plain[0], result});
}

Fact callWithGenerator(Evaluator &e, Facts arguments, function_ref<Fact()> call) {
  const Fact *generator =
      llvm::find_if(arguments, [](Fact argument) { return hasEncoding(*argument, "generator"); });
  if (generator == arguments.end())
    return call();
  e.callImplicit("enter_generator", *generator);
  Fact result = call();
  if (!result->is(Kind::Never))
    e.callImplicit("leave_generator", *generator);
  return result;
}

} // namespace quench::evaluation
