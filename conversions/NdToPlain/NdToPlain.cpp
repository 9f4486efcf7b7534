// The pass nd-to-plain. In go methods on boxes, which write and share state; out come functions on
// tensors and numbers, and one that gives the state's first values.
#include "conversions/NdToPlain/Ends.h"
#include "conversions/NdToPlain/Loops.h"
#include "conversions/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

namespace quench {
#define GEN_PASS_DEF_NDTOPLAIN
#include "conversions/Passes.h.inc"
} // namespace quench

using namespace mlir;

namespace quench::plain {
namespace {

/// Each but the last has moved an allocation to a pool.
constexpr int kMaxRewritings = 64;

class ModuleRewriter {
public:
  ModuleRewriter(ModuleOp module, Allocations &allocations, const Conventions &conventions)
      : r(module.getContext(), allocations), module(module), b(r.b), conventions(conventions) {}

  void run() {
    b.setInsertionPointToEnd(prologue = r.newBlock());
    module.walk([&](nd::ConstantOp op) {
      if (Ref &term = r.constants[op.getElements()]; !term)
        term = r.newTensor(cellOf(op.getElements()), b.clone(*op)->getResult(0), true);
    });
    r.heap.set(r.randomCounter(), {r.ssa(b.integer(0))});
    r.run(module.lookupSymbol<func::FuncOp>(rt::kInitializer).front(), {});
    namePieces();
    r.isInMethod = true;
    r.operation = module;

    Loop calls(r, module, {});
    do {
      methods.clear();
      for (rt::MethodAttr method : rt::methodsOf(module))
        methods.push_back(rewriteMethod(method, calls));
    } while (calls.mustRepeat());

    Values first = calls.start();
    for (auto [cell, form] : llvm::zip_equal(calls.carried.cells, calls.carried.forms)) {
      b.setLoc(locationOfChange(cell));
      std::string path = paths.lookup_or(cell, "constant" + std::to_string(state.size()));
      for (const std::string &name : nameHoles(r, form, path, conventions))
        if (state.size() < first.size())
          state.push_back({name, first[state.size()], shapes.lookup(cell)});
    }
  }

  /// Puts the new functions in the place of the old ones.
  void finish() {
    module.getBody()->clear();
    module->setAttrs(b.getDictionaryAttr({}));
    for (Method &method : methods) {
      b.setLoc(method.location);
      for (const std::string &name : method.written)
        emitWarning(method.location)
            << method.name << " may write to its argument " << name
            << ", which the caller of an exported model does not see; return it if that matters";
      b.setInsertionPointToStart(method.body);
      for (auto [piece, flat, next] : llvm::zip_equal(
               state, llvm::to_vector(method.body->getArguments().take_back(state.size())),
               method.next)) {
        OpBuilder::InsertionGuard atStart(b);
        method.inputs.add(endOf(b, "state." + piece.name), shapedInput(piece, flat));
        b.setInsertionPointToEnd(method.body);
        method.outputs.add(endOf(b, "next." + piece.name), shaped(piece, next));
      }
      func::FuncOp function = define(method.name, *method.body, method.inputs, method.outputs);
      if (conventions.forOnnx)
        function->setAttr(kSignatureAttribute, b.getStringAttr(method.signature));
    }
    if (state.empty())
      return;
    Ends first;
    b.setInsertionPointToEnd(r.newBlock());
    for (const Piece &piece : state)
      first.add(endOf(b, "state." + piece.name), shaped(piece, piece.first));
    define(kInitialState, *b.getBlock(), {}, first);
  }

  Rewriter r;

private:
  struct Method {
    StringRef name;
    Location location;
    Block *body;
    Ends inputs, outputs;
    Values next;
    std::vector<std::string> written;
    std::string signature;
  };
  struct Piece {
    std::string name;
    Value first;
    DenseI64ArrayAttr shape; ///< Of the saved tensor, if the piece is its storage.
  };

  Cell *cellOf(Attribute elements) {
    return r.allocations.at(elements.getAsOpaquePointer(), 0, nullptr);
  }

  void namePieces() {
    paths[r.randomCounter()] = "random_counter";
    std::function<void(Ref, const std::string &)> name = [&](Ref term, const std::string &path) {
      if (term->sort == Sort::Container && paths.try_emplace(term->cell, path).second)
        name(r.heap[term->cell].contents, path);
      for (auto [index, item] : llvm::enumerate(term->items))
        name(item, path + "." + std::to_string(index));
    };
    if (auto slots = module->getAttrOfType<ArrayAttr>(kSlotPathsAttribute))
      for (auto [number, path] : llvm::enumerate(slots.getAsValueRange<StringAttr>()))
        if (r.heap.has(r.slot(number)))
          name(r.heap[r.slot(number)].contents, paths[r.slot(number)] = path.str());
    if (auto storages = module->getAttrOfType<ArrayAttr>(kStoragePathsAttribute))
      for (ArrayAttr row : storages.getAsRange<ArrayAttr>()) {
        paths[cellOf(row[0])] = cast<StringAttr>(row[1]).str();
        shapes[cellOf(row[0])] = cast<DenseI64ArrayAttr>(row[2]);
      }
  }

  Location locationOfChange(Cell *cell) {
    Location location = methods.empty() ? module.getLoc() : methods[0].location;
    module.walk([&](rt::SetStateOp op) {
      if (r.slot(op.getSlot()) == cell &&
          op->getParentOfType<func::FuncOp>().getName() != rt::kInitializer)
        location = op.getLoc();
    });
    for (auto [origin, write] : r.loops[{module, 0}].writes)
      location = write.writer == cell ? write.op->getLoc() : location;
    return location;
  }

  Method rewriteMethod(rt::MethodAttr method, Loop &calls) {
    auto function = module.lookupSymbol<func::FuncOp>(method.getFunction());
    Location end = function.front().getTerminator()->getLoc();
    b.setLoc(end);
    calls.enter({});
    Method result{method.getName(), end, b.getBlock()};
    r.startMethod();
    Arguments arguments = takeArguments(r, method, function, conventions);
    result.inputs = arguments.inputs;
    llvm::json::Value form = nullptr;
    if (Refs returned = r.run(function.front(), arguments.terms); r.isLive)
      std::tie(result.outputs, form) = giveResult(r, returned[0], conventions);
    llvm::json::Array names(llvm::map_range(
        method.getParameters(), [](rt::ParameterAttr one) { return one.getName().str(); }));
    result.signature = llvm::formatv(
        "{0}",
        llvm::json::Value(llvm::json::Object{{"parameters", std::move(names)}, {"result", form}}));
    for (const auto &[origin, name] : arguments.tensors)
      if (r.heap.lastWrite(origin).op || r.allocations.pooled.contains(origin))
        result.written.push_back(name);
    for (const auto &[origin, name] : arguments.lists)
      if (Operation *write = r.heap.lastWrite(origin).op;
          write || r.allocations.pooled.contains(origin)) {
        b.setLoc(write ? write->getLoc() : end);
        r.refuse("this changes the list " + name + ", which the caller would not see",
                 "change a copy of it, and return that");
      }
    result.next = calls.close({});
    return result;
  }

  Value shaped(const Piece &piece, Value flat) {
    if (!piece.shape)
      return flat;
    return b.reshape(flat, llvm::map_to_vector(piece.shape.asArrayRef(),
                                               [&](int64_t size) { return b.integer(size); }));
  }

  Value shapedInput(const Piece &piece, Value argument) {
    if (!piece.shape)
      return argument;
    nd::TensorType flat = nd::typeOf(argument);
    argument.setType(flat.cloneWith(piece.shape.asArrayRef(), flat.getElementType()));
    auto reshape = b.create<nd::ReshapeOp>(flat, argument, false, ValueRange());
    argument.replaceAllUsesExcept(reshape, reshape);
    for (Method &method : methods)
      for (Value &value : llvm::concat<Value>(method.next, method.outputs.values))
        value = value == argument ? reshape : value;
    return argument;
  }

  /// Each function gets its own copy of the prologue, of which it needs little.
  func::FuncOp define(StringRef name, Block &body, const Ends &inputs, const Ends &outputs) {
    b.setInsertionPointToEnd(&body);
    b.create<func::ReturnOp>(outputs.values);
    b.setInsertionPointToEnd(module.getBody());
    auto function = b.create<func::FuncOp>(
        name, b.getFunctionType(body.getArgumentTypes(), ValueRange(outputs.values).getTypes()));
    function->setAttr(kInputsAttribute, b.getArrayAttr(inputs.all));
    function->setAttr(kOutputsAttribute, b.getArrayAttr(outputs.all));
    b.setInsertionPointToEnd(function.addEntryBlock());
    IRMapping copies;
    copies.map(body.getArguments(), function.getArguments());
    for (Operation &op : llvm::concat<Operation>(*prologue, body))
      b.clone(op, copies);
    IRRewriter rewriter(b.getContext());
    (void)runRegionDCE(rewriter, function.getBody());
    return function;
  }

  ModuleOp module;
  PlainBuilder &b;
  const Conventions &conventions;
  Block *prologue = nullptr; ///< The constants, and what the initialiser makes of them.
  DenseMap<Cell *, std::string> paths;
  DenseMap<Cell *, DenseI64ArrayAttr> shapes;
  std::vector<Method> methods;
  std::vector<Piece> state;
};

/// Gives the first conflict that no further pool can settle.
std::optional<Refusal> poolConflicts(Rewriter &r, bool &hasGrown) {
  for (auto [origin, op] : r.conflicts)
    hasGrown |= origin->site && r.allocations.pooled.insert(origin).second;
  if (r.conflicts.empty())
    return std::nullopt;
  return Refusal{r.conflicts[0].second->getLoc(),
                 "this may change a saved tensor, an attribute or a list's item through another "
                 "name, which plain tensors cannot follow",
                 "make a clone where the two names part"};
}

struct NdToPlain : impl::NdToPlainBase<NdToPlain> {
  using NdToPlainBase::NdToPlainBase;

  void runOnOperation() override {
    if (!getOperation().lookupSymbol(rt::kInitializer)) {
      getOperation().emitError("has no methods to make plain");
      return signalPassFailure();
    }
    Allocations allocations;
    Conventions conventions{forOnnx, complexPairs, float64, typedArguments};
    for (int attempt = 1;; ++attempt) {
      ModuleRewriter rewriter(getOperation(), allocations, conventions);
      rewriter.run();
      bool hasGrown = rewriter.r.isStale;
      std::optional<Refusal> refusal = poolConflicts(rewriter.r, hasGrown);
      if (hasGrown && attempt < kMaxRewritings)
        continue;
      if (!rewriter.r.refusals.empty())
        refusal = rewriter.r.refusals[0];
      if (!refusal && !hasGrown)
        return rewriter.finish();
      Refusal last =
          refusal.value_or(Refusal{getOperation().getLoc(), "too much memory is shared"});
      InFlightDiagnostic error = emitError(last.location, last.message);
      if (!last.advice.empty())
        error.attachNote() << last.advice;
      return signalPassFailure();
    }
  }
};

} // namespace
} // namespace quench::plain
