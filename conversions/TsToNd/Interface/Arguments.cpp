// Turns the boxes that the runtime passes to a method into facts, and evaluates it on those.
#include "conversions/TsToNd/Interface/DeclaredTypes.h"
#include "conversions/TsToNd/Interface/Signature.h"
#include "conversions/TsToNd/Values/Encoded.h"
#include "conversions/TsToNd/Values/Handles.h"
#include "dialects/autograd/IR/Autograd.h"

using namespace mlir;

namespace quench::evaluation {
namespace {

/// A name stands for one symbol wherever the argument is sure to exist.
class Binder {
public:
  Binder(Evaluator &e, ArgumentCase &assumed) : e(e), assumed(assumed) {}

  Fact bind(const Parameter &parameter, Value box) {
    auto given = [&] { return e.unbox(box, formOf(parameter.type)); };
    if (!parameter.fallback) {
      Fact fact = given();
      bindParts(parameter.type, fact);
      return fact;
    }
    Fact leftOut = e.number(e.builder.create<rt::IsOp>(box, QUENCH_DEFAULT, 0));
    auto fallback = [&] { return e.constant(parameter.fallback); };
    return parameter.type.kind == InputType::None ? fallback() : e.branch(leftOut, fallback, given);
  }

private:
  Form formOf(const InputType &type) {
    constexpr Kind kinds[] = {Kind::None, Kind::Bool,   Kind::Int,    Kind::Float, Kind::Complex,
                              Kind::Str,  Kind::Tensor, Kind::List,   Kind::Tuple, Kind::Dict,
                              Kind::Dict, Kind::Never,  Kind::Object, Kind::Never, Kind::Device};
    Form form{kinds[type.kind]};
    std::vector<Form> items;
    for (const InputType &item : type.items)
      items.push_back(formOf(item));
    if (type.kind == InputType::Tensor) {
      form.detail = runtime::tensorDetail(type.dtype, std::ssize(type.sizes));
      form.site = siteOfArguments(e.decisions, form.detail);
      for (const InputType::Size &size : type.sizes)
        form.sizes.emplace_back(size.fixed);
    } else if (type.kind == InputType::Complex) {
      form.items = {{Kind::Float}, {Kind::Float}};
    } else if (type.kind == InputType::Tuple) {
      form.detail = static_cast<int32_t>(items.size());
      form.items = items;
    } else if (type.kind == InputType::Union) {
      for (const Form &item : items)
        form = e.decisions.join(form, item);
    } else if (type.kind == InputType::Enum) {
      for (int32_t member : detailsOf(e.model, type))
        form = e.decisions.join(form, {Kind::Module, member});
    } else if (isContainer(form.kind)) {
      form.detail = type.kind == InputType::Object ? detailsOf(e.model, type)[0] : 0;
      form.site = siteOf(type);
      e.decisions.widen(form.site, contentsOf(type, items));
    }
    return form;
  }

  static Contents contentsOf(const InputType &type, ArrayRef<Form> items) {
    Contents contents{.length = {0, runtime::kMaxSize}};
    if (type.kind == InputType::Record || type.kind == InputType::Dict)
      contents.keys = type.kind == InputType::Record ? Form{Kind::Str} : items[0];
    if (type.kind == InputType::List || type.kind == InputType::Dict)
      contents.elements = items.back();
    for (auto [key, item] : llvm::zip(type.keys, items))
      contents.named[key] = item;
    return contents;
  }

  /// The dictionary stays the caller's, but each entry that never changes is read only here.
  Fact entryOf(Fact record, StringRef key, const InputType &type) {
    return e.givenEntries[{record->value, key}] =
               e.service("dict_get", {record, e.literal(key)}, formOf(type), /*pure=*/true);
  }

  void bindParts(const InputType &type, Fact fact) {
    if (type.kind == InputType::Tensor && e.recorder.isOn) {
      fact->value.getDefiningOp()->setAttr(
          autograd::kArgument, e.builder.getI64IntegerAttr(std::ssize(assumed.tensors)));
      assumed.tensors[&type] = fact;
    } else if (type.kind == InputType::Record && (e.recorder.isOn || assumed.readsDictionaries)) {
      e.keyOrder.remember(e, fact);
    }
    for (auto [index, item] : llvm::enumerate(type.items))
      if (type.kind == InputType::Tuple)
        bindParts(item, fact->items[index]);
      else if (type.kind == InputType::Record)
        bindParts(item, entryOf(fact, type.keys[index], item));
    for (auto [size, symbol] : llvm::zip(type.sizes, fact->sizes))
      if (!size.name.empty())
        e.integers.learn(
            {Comparison::Equal, named.try_emplace(size.name, symbol).first->second, symbol});
  }

  Evaluator &e;
  ArgumentCase &assumed;
  llvm::StringMap<Polynomial> named;
};

/// A gradient is far cheaper if each tensor among the arguments is one value, so a dictionary with
/// fixed keys is read into a virtual one, whose changes reach the caller's when the method returns.
class CallOnVirtualDictionaries {
public:
  CallOnVirtualDictionaries(Evaluator &e, const ArgumentCase &assumed) : e(e), assumed(assumed) {}

  Fact invoke(const Signature &signature, Facts arguments) {
    SmallVector<Fact> facts(arguments);
    for (auto [parameter, fact] :
         llvm::zip(llvm::reverse(signature.parameters), llvm::reverse(facts)))
      if (!parameter.fallback)
        fact = takenApart(parameter.type, fact);
    Fact result = invokeMethod(e, signature, facts);
    for (auto &[callers, copy, items] : dictionaries)
      if (result->kind <= Kind::Union && (!copy->cell || copy->cell->items != items))
        e.service("dict_replace", {callers, atRunTime(e, copy)});
    return result;
  }

private:
  Fact takenApart(const InputType &type, Fact fact) {
    if (type.kind == InputType::Tensor && e.recorder.isOn)
      return assumed.tensors.lookup(assumed.sameAs.lookup_or(&type, &type));
    std::vector<Fact> items;
    if (type.kind == InputType::Tuple) {
      for (auto [item, part] : llvm::zip(type.items, fact->items))
        items.push_back(takenApart(item, part));
      return e.tuple(items);
    }
    if (type.kind != InputType::Record)
      return fact;
    for (auto [key, item] : llvm::zip(type.keys, type.items)) {
      items.push_back(KeyOrder::givenKey(e, fact, key));
      items.push_back(takenApart(item, e.givenEntries.at({fact->value, key})));
      if (assumed.isGeneral)
        e.givenEntries[{fact->value, key}] = items.back();
    }
    if (assumed.isGeneral)
      return fact;
    Fact copy = e.container(Kind::Dict, e.decisions.child(e.context, &type), items);
    dictionaries.push_back({fact, copy, items});
    return copy;
  }

  Evaluator &e;
  const ArgumentCase &assumed;
  /// The caller's, its copy, and what that held at first.
  std::vector<std::tuple<Fact, Fact, std::vector<Fact>>> dictionaries;
};

} // namespace

Fact evaluateMethod(Evaluator &e, const Signature &signature, ValueRange arguments,
                    ArgumentCase &assumed) {
  e.context = e.decisions.child(Decisions::kRoot, &signature, assumed.number);
  SmallVector<Fact> facts;
  if (ts::GlobalOp self = e.model.root())
    facts.push_back(e.constant(FlatSymbolRefAttr::get(self.getSymNameAttr())));
  Binder binder(e, assumed);
  facts.append(arguments.size(), nullptr);
  auto bindAll = [&](bool withDefaults) {
    for (auto [parameter, box, fact] : llvm::zip_equal(
             signature.parameters, arguments, MutableArrayRef(facts).take_back(arguments.size())))
      if ((parameter.fallback != nullptr) == withDefaults)
        fact = binder.bind(parameter, box);
  };
  bindAll(/*withDefaults=*/false);
  // To the analysis of gradients, a tensor that has been boxed may come out of any container from
  // then on, and out of an argument that has a default.
  for (auto [type, tensor] : assumed.tensors)
    if (assumed.isGeneral && !assumed.sameAs.contains(type))
      e.box(tensor);
  bindAll(/*withDefaults=*/true);
  Fact result = e.invokeInClones(facts, [&](Facts own) {
    return e.recorder.isOn || assumed.readsDictionaries
               ? CallOnVirtualDictionaries(e, assumed).invoke(signature, own)
               : invokeMethod(e, signature, own);
  });
  const Encoding *encoding = encodingWithin(e, result);
  if (!encoding)
    return result;
  e.builder.setLoc(signature.function->getRegion(0).front().back().getLoc());
  return e.refuse(signature.name + " returns " + encoding->noun + ", which is not supported",
                  encoding->advice);
}

} // namespace quench::evaluation
