// Each case is evaluated and differentiated as a function of its own, and then becomes one arm of a
// chain of branches. A call whose case was refused, or is past the limits, raises.
#include "conversions/TsToNd/Interface/ArgumentCases.h"

#include "conversions/Differentiate/Tapes.h"
#include "dialects/autograd/Analysis/Sharing.h"
#include "lib/Support/Limits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace quench::evaluation;

namespace quench::autograd {
namespace {

/// Whether a value of the type may be, or hold, a tensor of the other type.
bool mayHold(const InputType &type, const InputType &tensor) {
  if (type.kind != InputType::Tensor)
    return llvm::any_of(type.items, [&](const InputType &item) { return mayHold(item, tensor); });
  return type.dtype == tensor.dtype &&
         std::ranges::equal(type.sizes, tensor.sizes, [](auto &a, auto &b) {
           return !a.fixed || !b.fixed || a.fixed == b.fixed;
         });
}

int64_t countTensorOperations(func::FuncOp function) {
  int64_t count = 0;
  function.walk([&](Operation *op) { count += nd::isNewTensor(op); });
  return count;
}

class CaseBuilder {
public:
  CaseBuilder(Evaluator &plain, Library &library, const Signature &signature, func::FuncOp function)
      : plain(plain), library(library), signature(signature), function(function),
        b(signature.function->getLoc(), function.getContext()) {}

  void run(const ArgumentCase &bound, const Identities &identities) {
    int64_t size = std::max<int64_t>(countTensorOperations(function), 1);
    size_t room = std::min(kMaxArgumentCases, kMaxOperationsInCases / size);
    Block &tests = function.front(), *body = tests.splitBlock(tests.begin());
    arms.push_back({nullptr, body});
    b.setInsertionPointToEnd(&tests);
    emitTests(bound, identities);

    Value isCovered = arms[0].condition = conditionFor({}, false);
    auto cover = [&](const Matches &matches, bool isGeneral) {
      Value condition = conditionFor(matches, isGeneral);
      isCovered = b.createOrFold<arith::OrIOp>(isCovered, condition);
      addCase(matches, isGeneral, condition);
    };
    // Callers order a dictionary as they like, so that case is never left out. Nor is the only
    // way to pass a tensor twice.
    if (needsGeneral && (room > 0 || plain.keyOrder.isObserved))
      cover({}, true);
    auto [all, isComplete] = enumerateMatches(needsGeneral ? room / 2 : std::max<size_t>(room, 1));
    if (room == 0 && !isComplete)
      all.clear();
    for (const Matches &matches : all) {
      cover(matches, false);
      if (needsGeneral)
        cover(matches, true);
    }
    if (!isComplete || (needsGeneral && room == 0))
      raiseIf(b.createOrFold<arith::XOrIOp>(isCovered, truth(true)),
              "one tensor is passed twice, in a way for which " + signature.name +
                  " is too large to take gradients; pass a clone of it");
    b.create<func::ReturnOp>(choose(arms));
    body->erase();
  }

private:
  struct Argument {
    const InputType *type;
    Value box;
    bool matters = false;  ///< Whether it is one with another tensor may change a gradient.
    Value match = nullptr; ///< The index of the first such tensor that it is, or -1.
  };
  /// Pairs of a tensor's index and its `match`, in ascending order. All others have no match.
  using Matches = SmallVector<std::pair<size_t, size_t>>;
  struct Arm {
    Value condition;
    Block *body;
  };

  Value truth(bool value) { return b.create<arith::ConstantIntOp>(value, 1); }
  Value integer(int64_t value) { return b.create<arith::ConstantIntOp>(value, 64); }
  Value text(StringRef value) {
    return b.create<rt::BoxOp>(b.create<rt::StringOp>(value), QUENCH_STRING, 0);
  }
  void raiseIf(Value condition, StringRef message) {
    auto guard = b.create<scf::IfOp>(condition, /*withElseRegion=*/false);
    OpBuilder::InsertionGuard outside(b);
    b.setInsertionPointToStart(guard.thenBlock());
    b.create<rt::RaiseOp>("", b.create<rt::StringOp>(message));
  }

  //===-- What the call's arguments are ------------------------------------------------------===//

  void collect(const InputType &type, Value box) {
    if (type.kind == InputType::Tensor)
      return tensors.push_back({&type, box});
    if (type.kind != InputType::Tuple && type.kind != InputType::Record)
      return containers.push_back({&type, box});
    SmallVector<Value> keys;
    for (auto [index, item] : llvm::enumerate(type.items))
      collect(item, type.kind == InputType::Tuple
                        ? service(b, "get_item", {box, boxed(b, integer(index))})
                        : service(b, "dict_get", {box, keys.emplace_back(text(type.keys[index]))}));
    if (keys.size() > 1 && plain.keyOrder.isObserved) {
      Value same =
          service(b, "equal", {service(b, "new_key_list", box), service(b, "new_list", keys)});
      alsoGeneralIf(
          b.create<arith::XOrIOp>(b.create<rt::UnboxOp>(b.getI1Type(), same), truth(true)));
    }
  }

  void alsoGeneralIf(Value condition) {
    needsGeneral = needsGeneral ? b.create<arith::OrIOp>(needsGeneral, condition) : condition;
  }

  /// Gives null if the types rule a match out.
  Value find(const Argument &tensor, ArrayRef<Argument> others) {
    if (llvm::none_of(others, [&](auto &other) { return mayHold(*other.type, *tensor.type); }))
      return nullptr;
    SmallVector<Value> boxes{tensor.box};
    llvm::append_range(boxes, llvm::map_range(others, std::mem_fn(&Argument::box)));
    return b.create<rt::UnboxOp>(b.getI64Type(), service(b, "find_tensor", boxes));
  }

  void emitTests(const ArgumentCase &bound, const Identities &identities) {
    for (auto [parameter, box] : llvm::zip_equal(signature.parameters, function.getArguments()))
      if (parameter.fallback)
        containers.push_back({&parameter.type, box});
      else
        collect(parameter.type, box);
    for (Argument &tensor : tensors)
      tensor.matters =
          identities.arguments.contains(bound.tensors.find(tensor.type) - bound.tensors.begin());
    size_t mattering =
        std::ranges::stable_partition(tensors, &Argument::matters).begin() - tensors.begin();
    for (auto [index, tensor] : llvm::enumerate(tensors)) {
      tensor.match = find(tensor, ArrayRef(tensors).take_front(std::min(index, mattering)));
      if (tensor.matters ||
          identities.fetchedDetails.contains(bound.tensors.lookup(tensor.type)->detail))
        if (Value holder = find(tensor, containers))
          alsoGeneralIf(b.create<arith::CmpIOp>(arith::CmpIPredicate::sge, holder, integer(0)));
    }
  }

  Value conditionFor(const Matches &matches, bool isGeneral) {
    Value all =
        needsGeneral ? b.createOrFold<arith::XOrIOp>(needsGeneral, truth(!isGeneral)) : truth(true);
    const auto *next = matches.begin();
    for (auto [index, tensor] : llvm::enumerate(tensors))
      if (tensor.match) {
        int64_t wanted = next != matches.end() && next->first == index ? next++->second : -1;
        all = b.createOrFold<arith::AndIOp>(
            b.create<arith::CmpIOp>(arith::CmpIPredicate::eq, tensor.match, integer(wanted)), all);
      }
    return all;
  }

  /// The ways in which tensors can be one, with the fewest matches first; and whether that is all.
  std::pair<std::vector<Matches>, bool> enumerateMatches(size_t limit) {
    std::vector<Matches> all;
    for (size_t next = 0; next <= all.size(); ++next) {
      Matches known = next ? all[next - 1] : Matches();
      for (size_t later = next ? known.back().first + 1 : 0; later < tensors.size(); ++later)
        for (size_t earlier = 0; earlier < later && tensors[earlier].matters; ++earlier) {
          if (!mayHold(*tensors[earlier].type, *tensors[later].type) ||
              llvm::is_contained(llvm::make_first_range(known), earlier))
            continue;
          if (all.size() == limit)
            return {all, false};
          all.emplace_back(known).emplace_back(later, earlier);
        }
    }
    return {all, true};
  }

  //===-- The code of the cases --------------------------------------------------------------===//

  void addCase(const Matches &matches, bool isGeneral, Value condition) {
    ArgumentCase given;
    given.number = ++cases;
    given.isGeneral = isGeneral;
    for (auto [later, earlier] : matches)
      given.sameAs[tensors[later].type] = tensors[earlier].type;
    std::vector<Refusal> refusals;
    Evaluator e(function.getContext(), plain.decisions, plain.model, library, refusals);
    func::FuncOp own = *functions.emplace_back(
        func::FuncOp::create(function.getLoc(), function.getName(), function.getFunctionType()));
    e.builder.setInsertionPointToEnd(own.addEntryBlock());
    own->setAttr(kTakesGradients, b.getUnitAttr());
    e.recorder.attachTo(e.builder);
    e.builder.create<func::ReturnOp>(
        e.box(evaluateMethod(e, signature, own.getArguments(), given)));
    if (refusals.empty() && !e.decisions.isStale())
      differentiate(own, plain.model, library, refusals);
    // Only the general case reads a dictionary in the caller's order.
    if (refusals.empty() && e.keyOrder.isObserved && !plain.keyOrder.isObserved)
      e.refuse("the order of a dictionary's keys is not known here");
    if (refusals.empty()) {
      for (auto [parameter, box] : llvm::zip_equal(own.getArguments(), function.getArguments()))
        parameter.replaceAllUsesWith(box);
      return arms.push_back({condition, &own.front()});
    }
    Location location = b.getLoc();
    b.setLoc(refusals.back().location);
    raiseIf(condition, std::string("one tensor is passed twice") +
                           (isGeneral && plain.keyOrder.isObserved
                                ? ", or a dictionary's keys are not in the order of its type"
                                : "") +
                           ", and then: " + refusals.back().message);
    b.setLoc(location);
  }

  /// The last arm needs no test, as all other calls have raised.
  Value choose(ArrayRef<Arm> among) {
    if (among.size() == 1) {
      Operation *end = among[0].body->getTerminator();
      Value result = end->getOperand(0);
      end->erase();
      b.getBlock()->getOperations().splice(b.getBlock()->end(), among[0].body->getOperations());
      return result;
    }
    auto branch = b.create<scf::IfOp>(function.getResultTypes(), among[0].condition,
                                      /*addThenBlock=*/true, /*addElseBlock=*/true);
    OpBuilder::InsertionGuard outside(b);
    b.setInsertionPointToEnd(branch.thenBlock());
    b.create<scf::YieldOp>(choose(among.take_front()));
    b.setInsertionPointToEnd(branch.elseBlock());
    b.create<scf::YieldOp>(choose(among.drop_front()));
    return branch.getResult(0);
  }

  Evaluator &plain;
  Library &library;
  const Signature &signature;
  func::FuncOp function;
  ImplicitLocOpBuilder b;

  /// The tensors that each call has, those that matter first; and all else that may hold some.
  std::vector<Argument> tensors, containers;
  Value needsGeneral;
  std::vector<Arm> arms;
  std::vector<OwningOpRef<func::FuncOp>> functions;
  int64_t cases = 0;
};

} // namespace

void addArgumentCases(Evaluator &evaluator, Library &library, const Signature &signature,
                      const ArgumentCase &plain, const Identities &identities,
                      func::FuncOp function) {
  CaseBuilder(evaluator, library, signature, function).run(plain, identities);
}

} // namespace quench::autograd
