// Replaces a ts module by the specialised program for its requested methods.
#include "conversions/Passes.h"
#include "conversions/TsToNd/Evaluator/CertainErrors.h"
#include "conversions/TsToNd/Gradients/StoredParameters.h"
#include "conversions/TsToNd/Interface/ArgumentCases.h"
#include "conversions/TsToNd/Interface/AttributeTable.h"
#include "conversions/TsToNd/Interface/DeclaredTypes.h"
#include "conversions/TsToNd/Interface/DictionaryArguments.h"
#include "conversions/TsToNd/Interface/OtherMethods.h"
#include "conversions/TsToNd/Interface/StateAttributes.h"
#include "conversions/TsToNd/Interface/StateLayout.h"
#include "conversions/TsToNd/Interface/StateSharing.h"
#include "conversions/TsToNd/Values/Data.h"
#include "dialects/autograd/IR/Autograd.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/plain/IR/Plain.h"
#include "dialects/rt/IR/State.h"
#include "dialects/ts/Options.h"
#include "dialects/ts/Unchecked.h"
#include "lib/Support/Limits.h"
#include "lib/Support/Resources.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringSet.h"

namespace quench {
#define GEN_PASS_DEF_TSTOND
#include "conversions/Passes.h.inc"
} // namespace quench

using namespace mlir;

namespace quench::evaluation {
namespace {

std::string symbolOfMethod(StringRef name) { return ("method." + name).str(); }

/// Adds the class of each object and enum within the type, in order.
void addClasses(const Model &model, const InputType &type, SmallVectorImpl<rt::ClassAttr> &all) {
  if (type.kind == InputType::Object || type.kind == InputType::Enum) {
    ts::ClassOp declaration = classOf(model, type);
    Builder b(declaration);
    all.push_back(b.getAttr<rt::ClassAttr>(declaration.getSymNameAttr(),
                                           b.getDenseI32ArrayAttr(detailsOf(model, type))));
  }
  for (const InputType &item : type.items)
    addClasses(model, item, all);
}

class Specializer {
public:
  Specializer(ModuleOp source, Library &library, bool differentiates)
      : context(source.getContext()), model(source), source(source), library(library),
        differentiates(differentiates) {}

  /// Gives null if there are refusals.
  OwningOpRef<ModuleOp> run(ArrayRef<Signature> signatures) {
    dictionaries = {};
    takingGradients.clear();
    // Clones may rule out some of the state's types. A state of format 1 names the types as they
    // are without clones, if the methods compile that way.
    if (model.has(rt::kOldStateAttribute))
      if (OwningOpRef<ModuleOp> output = settle(signatures, /*clonesForSpeed=*/false))
        return output;
    return settle(signatures, /*clonesForSpeed=*/true);
  }

  void report() { evaluation::report(refusals); }

  MLIRContext *context;
  Model model;

private:
  /// Evaluates until no decision changes.
  OwningOpRef<ModuleOp> settle(ArrayRef<Signature> signatures, bool clonesForSpeed) {
    auto forget = [&] {
      decisions = {};
      decisions.clonesForSpeed = clonesForSpeed;
    };
    forget();
    for (int attempt = 0; attempt < kMaxEvaluations; ++attempt) {
      size_t known = takingGradients.size();
      OwningOpRef<ModuleOp> output = evaluateOnce(signatures);
      if (dictionaries.reconsider(/*isFinal=*/!decisions.isStale() || isPastLimit(refusals))) {
        forget();
        continue;
      }
      if (isPastLimit(refusals)) {
        refusals = {refusals.back()}; // The others may rest on beliefs that are stale.
        return nullptr;
      }
      if (!decisions.isStale() && !model.has(rt::kOldStateAttribute))
        keepStateShared(decisions);
      if (takingGradients.size() > known) {
        forget();
      } else if (!decisions.isStale()) {
        if (!refusals.empty())
          return nullptr;
        if (model.has(ts::kSideExitAttribute))
          nameState(decisions, model, *output);
        else
          describeAttributes(source, model, decisions, *output);
        return output;
      }
    }
    refusals = {{UnknownLoc::get(context), "the types in this model's containers keep changing"}};
    return nullptr;
  }

  /// The initialiser has no signature.
  void define(ModuleOp output, StringRef name, const Signature *signature) {
    size_t parameters = signature ? signature->parameters.size() : 0;
    Evaluator evaluator(context, decisions, model, library, refusals);
    ImplicitLocOpBuilder &builder = evaluator.builder;
    Type any = rt::AnyType::get(context);
    builder.setInsertionPointToEnd(output.getBody());
    auto function = builder.create<func::FuncOp>(
        name, builder.getFunctionType(SmallVector<Type>(parameters, any), any));
    builder.setInsertionPointToEnd(function.addEntryBlock());
    autograd::Recorder &recorder = evaluator.recorder;
    if (takingGradients.contains(name)) {
      function->setAttr(autograd::kTakesGradients, builder.getUnitAttr());
      recorder.attachTo(builder);
    }
    ArgumentCase plain;
    // The caller of an exit passes a dictionary's entries, and so neither orders nor keeps it.
    bool isForExit = model.has(ts::kSideExitAttribute);
    plain.readsDictionaries = signature && (isForExit || dictionaries.areVirtual(*signature));
    size_t earlierRefusals = refusals.size();
    if (!signature)
      evaluator.initializeState();
    builder.create<func::ReturnOp>(evaluator.box(
        signature ? evaluateMethod(evaluator, *signature, function.getArguments(), plain)
                  : evaluator.none()));
    if (signature && isForExit) // An exit may refuse the arguments or the result.
      function.front().back().setLoc(signature->function->getRegion(0).front().back().getLoc());
    else if (signature)
      dictionaries.note(*signature, evaluator, refusals.size() > earlierRefusals);
    if (recorder.isWanted)
      takingGradients.insert(name);
    auto isKept = [&] { return refusals.empty() && !decisions.isStale() && !recorder.isWanted; };
    if (!isKept())
      return;
    storedParameters.note(function);
    if (!differentiates)
      return;
    // This cannot wait for the end: what the pass finds decides which cases are evaluated, and a
    // method that it refuses is left out if nobody has asked for it.
    autograd::Identities identities = autograd::differentiate(function, model, library, refusals);
    if (recorder.isOn && isKept() && !isForExit)
      autograd::addArgumentCases(evaluator, library, *signature, plain, identities, function);
  }

  OwningOpRef<ModuleOp> evaluateOnce(ArrayRef<Signature> signatures) {
    decisions.begin();
    refusals.clear();
    storedParameters = {};
    Builder b(context);
    OwningOpRef<ModuleOp> output = ModuleOp::create(b.getUnknownLoc());
    define(*output, rt::kInitializer, nullptr);
    SmallVector<Attribute> methods;
    for (const Signature &signature : signatures) {
      std::string symbol = symbolOfMethod(signature.name);
      define(*output, symbol, &signature);
      SmallVector<rt::ParameterAttr> parameters;
      SmallVector<rt::ClassAttr> classes;
      for (const Parameter &parameter : signature.parameters) {
        addClasses(model, parameter.type, classes);
        parameters.push_back(b.getAttr<rt::ParameterAttr>(b.getStringAttr(parameter.name),
                                                          b.getStringAttr(parameter.type.spell()),
                                                          parameter.fallback != nullptr));
      }
      methods.push_back(b.getAttr<rt::MethodAttr>(b.getStringAttr(signature.name),
                                                  FlatSymbolRefAttr::get(context, symbol),
                                                  parameters, classes));
    }
    storedParameters.check(refusals);
    output.get()->setAttr(rt::kStateLayoutAttribute,
                          b.getStringAttr(describeState(decisions, model)));
    output.get()->setAttr(rt::kMethodsAttribute, b.getArrayAttr(methods));
    output.get()->setAttr(rt::kStateSlotsAttribute,
                          b.getI64IntegerAttr(std::ssize(decisions.slots())));
    return output;
  }

  ModuleOp source;
  Library &library;
  bool differentiates;
  Decisions decisions;
  DictionaryArguments dictionaries;
  autograd::StoredParameters storedParameters;
  std::vector<Refusal> refusals;
  llvm::StringSet<> takingGradients; ///< Functions of the output.
};

bool leavesOutMethods(const Model &model, ArrayRef<Signature> signatures) {
  return llvm::any_of(methodsOf(model, ""), [&](const Method &method) {
    return method.isPublic() &&
           llvm::none_of(signatures, [&](const Signature &s) { return s.name == method.name; });
  });
}

std::optional<CertainError> certainErrorOf(ModuleOp output, const Signature &request) {
  return evaluation::certainErrorOf(
      output.lookupSymbol<func::FuncOp>(symbolOfMethod(request.name)));
}

/// Fails if no call of a requested method can succeed. One that comes along unasked may raise.
LogicalResult checkCallable(ModuleOp output, ArrayRef<Signature> requests) {
  LogicalResult result = success();
  for (const Signature &request : requests)
    if (std::optional<CertainError> error = certainErrorOf(output, request))
      result = emitError(error->location) << "with these types, every call of " << request.name
                                          << " raises: " << error->message;
  return result;
}

/// Gives null after diagnostics. `signatures` has the requested methods, and gains the others.
OwningOpRef<ModuleOp> evaluateAll(Specializer &specializer, ArrayRef<MethodRequest> requests,
                                  std::vector<Signature> &signatures, bool withOthers) {
  std::vector<OtherMethod> others = otherMethodsOf(specializer.model, requests, signatures);
  OwningOpRef<ModuleOp> output;
  auto compiles = [&](ArrayRef<Signature> methods) {
    OwningOpRef<ModuleOp> result = specializer.run(methods);
    if (!result)
      return false;
    output = std::move(result);
    return true;
  };
  if (withOthers && !others.empty()) {
    std::vector<Signature> all = signatures;
    for (const OtherMethod &other : others)
      all.push_back(other.signature);
    if (compiles(all)) {
      signatures = std::move(all);
      return output;
    }
  }
  if (!compiles(signatures)) {
    specializer.report();
    return nullptr;
  }
  // Another method may store what a requested one needs.
  if (withOthers || llvm::any_of(signatures, [&](const Signature &request) {
        return certainErrorOf(*output, request).has_value();
      }))
    addOtherMethods(signatures, others, compiles);
  return output;
}

struct TsToNd : impl::TsToNdBase<TsToNd> {
  using TsToNdBase::TsToNdBase;
  TsToNd(std::vector<MethodRequest> requests, bool withOthers)
      : requests(std::move(requests)), withOthers(withOthers) {}

  void runOnOperation() override {
    ModuleOp module = getOperation();
    std::unique_ptr<Library> library =
        Library::open(&getContext(), resourcePath("operators.mlirbc"));
    if (!library)
      return signalPassFailure();
    if (requests.empty())
      requests.push_back({method, inputs});

    if (!module->hasAttr(rt::kOldStateAttribute) && !module->hasAttr(ts::kSideExitAttribute))
      markTables(module);
    Specializer specializer(module, *library, differentiate);
    std::vector<Signature> signatures;
    for (const MethodRequest &request : requests) {
      llvm::Expected<Signature> signature =
          resolveSignature(specializer.model, request, /*withHooks=*/true);
      if (!signature) {
        emitError(UnknownLoc::get(&getContext()), llvm::toString(signature.takeError()));
        return signalPassFailure();
      }
      signatures.push_back(std::move(*signature));
    }
    OwningOpRef<ModuleOp> output = evaluateAll(specializer, requests, signatures, withOthers);
    if (!output || failed(checkCallable(*output, ArrayRef(signatures).take_front(requests.size()))))
      return signalPassFailure();
    if (module->hasAttr(ts::kKeptAttributesAttribute)) {
      llvm::Expected<ElementsAttr> table = tableOfAttributes(module, specializer.model);
      if (!table) {
        emitError(UnknownLoc::get(&getContext()), llvm::toString(table.takeError()));
        return signalPassFailure();
      }
      output.get()->setAttr(rt::kAttributeTableAttribute, *table);
    }
    if (leavesOutMethods(specializer.model, signatures))
      output.get()->setAttr(rt::kLeavesOutMethodsAttribute, UnitAttr::get(&getContext()));
    for (StringRef name :
         {kernel::kTargetAttribute, rt::kSharesResultsAttribute, rt::kOldStateAttribute})
      if (Attribute option = module->getAttr(name))
        output.get()->setAttr(name, option);
    if (!differentiate) // Then nd-differentiate has yet to read these.
      for (StringRef name : {ts::kFastPrecisionAttribute, ts::kSideExitAttribute,
                             ts::kDebugAttribute, ts::kUncheckedAttribute})
        if (Attribute option = module->getAttr(name))
          output.get()->setAttr(name, option);
    module.getBodyRegion().takeBody(output->getBodyRegion());
    module->setAttrs(output.get()->getAttrDictionary());
  }

  std::vector<MethodRequest> requests;
  bool withOthers = false;
};

} // namespace
} // namespace quench::evaluation

std::unique_ptr<Pass> quench::createTsToNd(std::vector<MethodRequest> methods, bool withOthers) {
  return std::make_unique<evaluation::TsToNd>(std::move(methods), withOthers);
}
