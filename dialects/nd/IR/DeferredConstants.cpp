#include "dialects/nd/IR/DeferredConstants.h"

#include "dialects/nd/IR/Nd.h"
#include "lib/Support/DType.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace quench::nd {
namespace {

struct Deferred {
  SmallVector<Attribute> sources;
  Recipe recipe;
};

struct Recipes : DialectInterface::Base<Recipes> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Recipes)
  explicit Recipes(Dialect *dialect) : Base(dialect) {}

  static Recipes *of(MLIRContext *context) {
    return context->getLoadedDialect<NdDialect>()->getRegisteredInterface<Recipes>();
  }

  DenseMap<Attribute, Deferred> all;
  DenseMap<ArrayAttr, ElementsAttr> byDescription;
};

const Deferred *findDeferred(Attribute constant) {
  Recipes *recipes = Recipes::of(constant.getContext());
  return recipes && recipes->all.contains(constant) ? &recipes->all[constant] : nullptr;
}

/// Holds the computed elements that have uses to come.
class Computation {
public:
  explicit Computation(ArrayRef<Attribute> constants) {
    for (SmallVector<Attribute> pending(constants); !pending.empty();)
      if (Attribute constant = pending.pop_back_val(); usesLeft[constant]++ == 0)
        if (const Deferred *deferred = findDeferred(constant))
          pending.append(deferred->sources);
  }

  ArrayRef<char> compute(Attribute constant) {
    for (SmallVector<Attribute> pending{constant}; !pending.empty();) {
      if (isAtHand(pending.back())) {
        pending.pop_back();
        continue;
      }
      const Deferred &deferred = *findDeferred(pending.back());
      if (!llvm::all_of(deferred.sources, [&](Attribute source) { return isAtHand(source); })) {
        pending.append(deferred.sources);
        continue;
      }
      AsmResourceBlob result = deferred.recipe(llvm::map_to_vector(
          deferred.sources, [&](Attribute source) { return dataOf(source).data(); }));
      computed.try_emplace(pending.back(), std::move(result));
      for (Attribute source : deferred.sources)
        release(source);
    }
    return dataOf(constant);
  }

  void release(Attribute constant) {
    if (--usesLeft[constant] == 0)
      computed.erase(constant);
  }

private:
  bool isAtHand(Attribute constant) const {
    return computed.contains(constant) || !findDeferred(constant);
  }
  ArrayRef<char> dataOf(Attribute constant) {
    return computed.contains(constant) ? computed[constant].getData()
                                       : cast<DenseResourceElementsAttr>(constant).getData();
  }

  DenseMap<Attribute, int64_t> usesLeft;
  DenseMap<Attribute, AsmResourceBlob> computed;
};

} // namespace

void deferConstants(MLIRContext *context) {
  context->getOrLoadDialect<NdDialect>()->addInterface<Recipes>();
}

ElementsAttr computedConstant(RankedTensorType type, StringRef name, ArrayRef<Attribute> sources,
                              Recipe recipe, ArrayRef<int64_t> parameters) {
  Recipes *recipes = Recipes::of(type.getContext());
  if (!recipes) {
    auto dataOf = [](Attribute x) { return cast<DenseResourceElementsAttr>(x).getData().data(); };
    return DenseResourceElementsAttr::get(type, name, recipe(llvm::map_to_vector(sources, dataOf)));
  }
  Builder b(type.getContext());
  ElementsAttr &constant = recipes->byDescription[b.getArrayAttr(
      {TypeAttr::get(type), b.getStringAttr(name), b.getArrayAttr(sources),
       b.getDenseI64ArrayAttr(parameters)})];
  if (constant && !parameters.empty())
    return constant;
  constant = DenseResourceElementsAttr::get(
      type, DenseResourceElementsHandle::getManagerInterface(type.getContext())
                .insert((name + "." + Twine(recipes->all.size())).str()));
  recipes->all[constant] = {llvm::to_vector(sources), std::move(recipe)};
  return constant;
}

void forElements(ArrayRef<Attribute> constants, function_ref<void(Attribute, ArrayRef<char>)> use) {
  Computation computation(constants);
  for (Attribute constant : constants) {
    use(constant, computation.compute(constant));
    computation.release(constant);
  }
}

uint64_t bytesOf(ShapedType type) {
  return type.getNumElements() * runtime::elementBytes(dtypeOf(type.getElementType()));
}

AsmResourceBlob zerosOf(ShapedType type) {
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(
      bytesOf(type), runtime::elementBytes(dtypeOf(type.getElementType())));
  llvm::fill(blob.getMutableData(), 0);
  return blob;
}

} // namespace quench::nd
