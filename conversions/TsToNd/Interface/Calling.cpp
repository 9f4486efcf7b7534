// Calls a method as the model's user does: on the submodule that its path leads to, and between
// that module's hooks if it stands for calling the module itself.
#include "conversions/TsToNd/Interface/Signature.h"
#include "dialects/ts/Ts.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace quench::evaluation {
namespace {

bool endsEvaluation(Fact fact) { return fact->is(Kind::Never) || fact->is(Kind::Unknown); }

SmallVector<func::FuncOp> hooksOf(const Model &model, ts::ClassOp type, ArrayAttr names) {
  return llvm::map_to_vector(ts::itemsOf(names), [&](Attribute name) {
    auto symbol = type.getMethods().getAs<FlatSymbolRefAttr>(cast<StringAttr>(name));
    return model.lookUp<func::FuncOp>(symbol.getValue());
  });
}

/// A pre-hook gives None, a tuple of all the arguments, or the only argument.
Fact afterPreHook(Evaluator &e, func::FuncOp hook, Fact self, Fact inputs) {
  Fact result = e.invoke(hook, {self, inputs});
  if (endsEvaluation(result))
    return result;
  return e.split(result, [&](Fact given) {
    if (given->is(Kind::None))
      return inputs;
    bool isTuple = given->is(Kind::Tuple) && given->detail == std::ssize(given->items);
    Fact all = isTuple ? given : e.tuple(given);
    if (all->items.size() != inputs->items.size() ||
        (isTuple && !isa<TupleType>(hook.getResultTypes()[0])))
      return e.raise("", e.text("the result of a pre-hook does not fit the arguments of forward"));
    return all;
  });
}

Fact callWithHooks(Evaluator &e, const Signature &signature, Fact self, Facts arguments) {
  Fact inputs = e.tuple(arguments);
  ts::ClassOp type = e.model.classOf(ts::GlobalOp(signature.self).getType());
  for (func::FuncOp hook : hooksOf(e.model, type, type.getPreHooksAttr()))
    if (inputs = afterPreHook(e, hook, self, inputs); endsEvaluation(inputs))
      return inputs;
  SmallVector<Fact> all{self};
  llvm::append_range(all, inputs->items);
  Fact output = e.invoke(signature.function, all);
  for (func::FuncOp hook : hooksOf(e.model, type, type.getHooksAttr())) {
    if (output->is(Kind::Never))
      break;
    // Scripting gives the hook that follows one without a result this type, which no output has.
    if (isa<NoneType>(hook.getArgumentTypes().back()) && output->kind < Kind::Unknown)
      if (output = e.split(
              output,
              [&](Fact given) {
                return given->is(Kind::None)
                           ? given
                           : e.raise(
                                 "",
                                 e.text("a hook that takes None as the output was given a value"));
              });
          output->is(Kind::Never))
        break;
    Fact result = e.invoke(hook, {self, inputs, output});
    output = e.split(result, [&](Fact given) { return given->is(Kind::None) ? output : given; });
  }
  return output;
}

} // namespace

Fact invokeMethod(Evaluator &e, const Signature &signature, Facts arguments) {
  if (e.observer)
    e.observer->called(arguments);
  if (!signature.self)
    return e.invoke(signature.function, arguments);
  // An attribute of an interface's type may be given another module.
  Fact self = arguments.front();
  for (StringRef rest = signature.prefix(); !rest.empty(); rest = rest.split('.').second)
    if (self = e.split(self, [&](Fact outer) { return e.getField(outer, rest.split('.').first); });
        endsEvaluation(self))
      return self;
  return e.split(self, [&](Fact module) {
    if (!module->is(Kind::Module) ||
        e.model.global(module->detail).getType() != ts::GlobalOp(signature.self).getType())
      return e.refuse("the model may put a module of another class at " +
                          signature.prefix().drop_back(),
                      "call it from a method of the module that holds it");
    if (signature.runsHooks)
      return callWithHooks(e, signature, module, arguments.drop_front());
    SmallVector<Fact> all(arguments);
    all.front() = module;
    return e.invoke(signature.function, all);
  });
}

} // namespace quench::evaluation
