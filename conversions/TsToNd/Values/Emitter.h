// Makes facts, and the nd and rt code that they stand for. It knows nothing of the ts dialect.
#pragma once

#include "conversions/TsToNd/Gradients/KeyOrder.h"
#include "conversions/TsToNd/Gradients/Recorder.h"
#include "conversions/TsToNd/Values/Decisions.h"
#include "conversions/TsToNd/Values/Observer.h"
#include "dialects/rt/IR/Rt.h"

#include <deque>
#include <unordered_map>

namespace quench::evaluation {

using Facts = llvm::ArrayRef<Fact>;

class Emitter {
public:
  Emitter(mlir::MLIRContext *context, Decisions &decisions);
  Emitter(const Emitter &) = delete;
  Emitter &operator=(const Emitter &) = delete;
  virtual ~Emitter() = default;

  //===-- Emitter.cpp: plain facts ------------------------------------------------------------===//

  Fact make(Node node);
  Fact never() { return make({Kind::Never}); }
  Fact none() {
    return shared(theNone, [] { return Node{Kind::None}; });
  }
  Fact boolean(bool truth) {
    return shared(truths[truth], [&] { return Node{.kind = Kind::Bool, .truth = truth}; });
  }
  Fact integer(const Polynomial &polynomial);
  Fact real(double number) { return make({.kind = Kind::Float, .real = number}); }
  Fact text(llvm::StringRef text) { return make({.kind = Kind::Str, .text = text.str()}); }
  /// Equal literals are one string, as in LibTorch.
  Fact literal(llvm::StringRef text) {
    return shared(texts[text], [&] { return Node{.kind = Kind::Str, .text = text.str()}; });
  }
  /// The tuple of what a block yields, which the program never sees as one.
  Fact results(Facts items);
  Fact tuple(Facts items);
  /// The bool, integer or float that an i1, i64 or f64 holds.
  Fact number(mlir::Value value);
  Fact tensor(mlir::Value value, llvm::ArrayRef<Polynomial> sizes);
  Fact compare(const Relation &relation);
  Fact negate(Fact condition);

  std::optional<int64_t> constantOf(Fact integer);
  std::optional<bool> truthOf(Fact condition);
  bool isConstant(Fact fact);

  /// The tensor type with these sizes, and the operands for its open ones.
  std::pair<nd::TensorType, llvm::SmallVector<mlir::Value>>
  shaped(DType dtype, llvm::ArrayRef<Polynomial> sizes);
  virtual Fact raise(llvm::StringRef exception, Fact message);
  /// Records that the current path cannot be compiled, and ends it.
  virtual Fact refuse(const llvm::Twine &message, const llvm::Twine &advice = "") = 0;
  /// Refuses the program, and ends every path at once.
  virtual Fact exceed(const llvm::Twine &message, const llvm::Twine &advice) = 0;
  /// Raises unless the condition holds. Returns false if it never does.
  bool require(Fact condition, llvm::StringRef exception, llvm::StringRef message);

  //===-- Boxing.cpp: between facts and run-time values ---------------------------------------===//

  /// A run-time value for anything but a tuple, None and their like.
  mlir::Value valueOf(Fact fact);
  mlir::Value box(Fact fact);
  Fact unbox(mlir::Value box, const Form &form);
  /// Calls a service of the runtime, whose result has the given form.
  Fact service(llvm::StringRef name, Facts arguments, const Form &result = {Kind::None},
               bool pure = false);
  Form formOf(Fact fact) { return evaluation::formOf(fact, integers); }

  /// A list, dictionary or object: virtual, unless its site has been found to be dynamic.
  Fact container(Kind kind, Site site, Facts items, int32_t detail = 0);
  /// Whether the container can be changed at compile time. If it is virtual and cannot, the
  /// evaluation has become stale and the change may be skipped. `stored` is what it puts in.
  bool canChange(Fact container, Fact stored = nullptr);

  //===-- Joins.cpp: control flow -------------------------------------------------------------===//

  using Path = llvm::function_ref<Fact()>;
  /// Evaluates the paths that can be taken, and joins their results. If the path that goes first
  /// raises, the other is evaluated in the current region.
  Fact branch(Fact condition, Path first, Path second);
  /// Evaluates `use` for each member of a union, and just once for anything else.
  Fact split(Fact fact, llvm::function_ref<Fact(Fact)> use);
  /// Evaluates a path that goes through the same code `count` times, if the limit allows that.
  Fact inCopies(int64_t count, Path path);
  /// A run-time loop. `carried` and the results of `body` are tuples that start with a bool, which
  /// says whether to go on. Gives nothing if the carried values never settle on a form.
  std::optional<Fact> loop(const Polynomial &first, const Polynomial &limit, Fact carried,
                           llvm::function_ref<Fact(Fact index, Fact carried)> body);

  //===-- Rebinding.cpp -----------------------------------------------------------------------===//

  bool isInCurrentLoop(Fact fact) const { return fact->serial >= loopStart; }
  bool canRebind(Fact tensor) const { return tensor->isSole && isInCurrentLoop(tensor); }
  /// Makes every holder of the tensor see `contents` from now on.
  void rebind(Fact tensor, Fact contents);

  mlir::ImplicitLocOpBuilder builder;
  Integers integers;
  Decisions &decisions;
  Site context = Decisions::kRoot;
  autograd::Recorder recorder;
  KeyOrder keyOrder;
  bool hasRuntime = true; ///< An exit has none to decode data.
  Observer *observer = nullptr;
  /// Counts the changes of Handles.h so far, and has the count at each group's last one.
  int64_t changes = 0;
  llvm::DenseMap<Site, int64_t> lastChanges;

protected:
  /// The run-time twin of a container that was saved with the model.
  virtual mlir::Value savedContainer(mlir::Operation *global) = 0;
  virtual llvm::StringRef fieldName(int32_t classNumber, size_t index) = 0;
  mlir::Value allocate(Kind kind, Site site, Facts items, int32_t detail);
  Cell *newCell(Facts items);
  size_t factCount() const { return nodes.size(); }

private:
  /// Code for one path, not yet placed in the output.
  struct Arm {
    std::unique_ptr<mlir::Block> block = std::make_unique<mlir::Block>();
    Fact result = nullptr;
    Form form;
    Integers::Scope learned;
    unsigned region = 0;
    Mark since{};
    /// Earlier nodes that the path rebinds: their outer versions inside it, and its own outside.
    std::map<unsigned, Node> otherVersions;
    /// The same for the items of earlier virtual containers, each with one of its facts.
    llvm::MapVector<Cell *, std::pair<Fact, std::vector<Fact>>> otherItems;
  };
  /// The region that a cell belongs to by now, which encloses the current one.
  unsigned regionOf(Cell &cell);
  void beforeChange(Fact container);
  /// The containers that either path changes, and the indices of the items that then differ.
  using ChangedItems = std::vector<std::pair<Fact, llvm::SmallVector<size_t>>>;
  ChangedItems changedItems(Arm &first, Arm &second);
  void swapVersions(Arm &arm);
  void keepVersions(Arm &arm);
  Fact joinWithVersions(Fact condition, Arm &first, Arm &second);
  void evaluate(Arm &arm, Mark since, Path path);
  void learn(Fact condition, bool truth);
  void splice(mlir::Block &block);
  Fact guard(Fact raises, Arm &raising);
  Fact join(Fact condition, Arm &first, Arm &second);
  llvm::SmallVector<mlir::Value> yield(Arm &arm, const Form &form);
  Fact emitLoop(const Polynomial &first, const Polynomial &limit, Fact carried, const Form &form,
                Arm &body);
  Mark mark() const { return {static_cast<unsigned>(nodes.size()), integers.symbolCount()}; }

  mlir::Type holeType(const Form &form);
  void holeTypes(const Form &form, llvm::SmallVectorImpl<mlir::Type> &types);
  void fillHoles(const Form &form, Fact fact, llvm::SmallVectorImpl<mlir::Value> &values);
  /// Takes the values for the form's holes from the front of `values`.
  Fact fromHoles(const Form &form, mlir::ValueRange &values);

  /// Most facts that the library makes are constants or sizes, and each is made only once.
  Fact shared(Fact &known, llvm::function_ref<Node()> node) {
    return known ? known : known = make(node());
  }
  Fact theNone = nullptr, truths[2] = {};
  llvm::StringMap<Fact> texts;
  std::unordered_map<int64_t, Fact> wholes;
  llvm::DenseMap<Polynomial::Symbol, Fact> symbols;
  llvm::DenseMap<Fact, Fact> shortResults; ///< By their one number, or by null.

  std::deque<Node> nodes;
  std::deque<Cell> cells;
  Arm *currentArm = nullptr;
  unsigned loopStart = 0; ///< The first node of the innermost run-time loop.
  int64_t copies = 1;
  unsigned region = 0, loopRegion = 0;
  std::vector<unsigned> mergedInto{0}; ///< For each region, itself or the one that absorbed it.
};

} // namespace quench::evaluation
