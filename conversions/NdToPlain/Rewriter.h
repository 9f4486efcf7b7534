// Runs a program of nd and rt over terms, and emits the same program on values.
//
// It is optimistic: references that meet at a join become a copy. A read that could tell, because
// one of the originals has been written since, is a *conflict*. The program is then rewritten with
// those allocations in a *pool*, where a reference is an index. docs/internals/exits.md has more.
#pragma once

#include "conversions/NdToPlain/Heap.h"
#include "dialects/rt/IR/Rt.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <deque>
#include <map>

namespace quench::plain {

struct Refusal {
  mlir::Location location;
  std::string message, advice;
};

/// What one rewriting hands on to the next.
class Allocations {
public:
  /// The same cell for the same key.
  Cell *at(const void *key, size_t index, mlir::Operation *site, size_t round = 0) {
    return &cells.try_emplace({key, index, round}, Cell{site}).first->second;
  }
  /// Stands for what this origin has allocated in earlier rounds of the loop.
  Cell *earlier(Cell *origin, mlir::Operation *loop) {
    return &rounds.try_emplace({origin->root(), loop}, Cell{loop, origin->root()}).first->second;
  }

  llvm::DenseSet<Cell *> pooled;
  /// One for each dtype of tensor, and for each tag of container.
  std::map<Tag, Cell> pools;
  /// The dictionaries whose keys only the run knows. They hold a list of pairs.
  llvm::DenseSet<Cell *> paired;
  bool comparesTensors = false; ///< By identity, as the tables of a backward pass do.

private:
  std::map<std::tuple<const void *, size_t, size_t>, Cell> cells;
  std::map<std::pair<Cell *, mlir::Operation *>, Cell> rounds;
};

/// Terms and cells that pass a join together. The forms of the cells' contents come last.
struct Bundle {
  std::vector<Form> forms;
  llvm::SmallSetVector<Cell *, 4> cells;
};

class Rewriter {
public:
  using Value = mlir::Value;
  using ValueRange = mlir::ValueRange;
  using Operation = mlir::Operation;

  Rewriter(mlir::MLIRContext *context, Allocations &allocations);
  ~Rewriter();

  //===-- Rewriter.cpp
  //--------------------------------------------------------------------------===//

  /// Gives the terms of the terminator's operands, or nothing if the block's end is not reached.
  Refs run(mlir::Block &block, llvm::ArrayRef<Ref> arguments);
  Ref make(Term term);
  Ref ssa(Value value) { return make({Sort::Ssa, tagOf(value.getType()), value}); }
  Ref constant(Tag tag, mlir::StringAttr text = {});
  Value number(Ref term, mlir::Type type);
  /// A block that lives until the rewriting ends, so that no value's address is used twice.
  mlir::Block *newBlock() { return blocks.emplace_back(std::make_unique<mlir::Block>()).get(); }
  /// Both end the path.
  Ref refuse(const llvm::Twine &message, const llvm::Twine &advice = "");
  Ref fail(const llvm::Twine &message);

  //===-- Cells.cpp
  //-----------------------------------------------------------------------------===//

  /// The cell of the current operation's allocation.
  Cell *allocation(size_t index = 0);
  Cell *newCell(Ref contents, const Origins &origins);
  /// Null unless this origin's allocations go to a pool.
  Cell *poolFor(Cell *origin, Tag tag);
  /// Opens the pools, and starts to count identities.
  void startMethod();
  /// The same term, as a tensor that is no other.
  Ref withNewIdentity(Ref tensor);
  /// A number.
  Ref identityOf(Ref tensor);
  Ref readCell(Cell *cell);
  void writeCell(Cell *cell, Ref contents);
  /// Notes a conflict if a cell of these origins, other than this one, was written after that time.
  void checkUnwritten(const Origins &origins, unsigned since, Cell *own = nullptr);
  /// Has them pooled, because of the current operation.
  void noteConflict(const Origins &origins);
  Form join(const Form &a, const Form &b);
  Form storable(const Form &form);

  //===-- Tensors.cpp
  //---------------------------------------------------------------------------===//

  Ref newTensor(Cell *origin, Value elements, bool isRowMajor);
  Ref wholeCell(Cell *cell, bool isRowMajor, bool isOrdered);
  Ref inPool(Cell *pool, mlir::Type type, Value offset, ValueRange strides, ValueRange sizes,
             bool hasStrides, bool isOrdered);
  /// The offset of a tensor in a pool, and then its strides.
  Values addressInPool(Ref tensor);
  Ref withType(Ref tensor, mlir::Type type);
  /// A vector over all of the tensor's cell.
  Ref storageOf(Ref tensor);
  Value read(Ref tensor);
  bool isRowMajor(Ref tensor);
  void rewriteTensorOperation();

  //===-- Packing.cpp
  //---------------------------------------------------------------------------===//

  /// What was made before that time is known.
  Form formOf(Ref term, unsigned since = 0, int depth = 0);
  void pack(const Form &form, Ref term, Values &values);
  /// Takes the form's holes off the front of the values.
  Ref unpack(const Form &form, ValueRange &values);

  /// These three take the cells' contents from the heap, or put them there.
  void admit(Bundle &bundle, llvm::ArrayRef<Ref> terms, unsigned since);
  Values pack(const Bundle &bundle, llvm::ArrayRef<Ref> terms);
  Refs unpack(const Bundle &bundle, ValueRange values);
  llvm::SmallVector<mlir::Type> typesOf(const Bundle &bundle);

  //===-- Columns.cpp
  //---------------------------------------------------------------------------===//

  /// Takes items or columns.
  Ref asColumns(Ref list, const Form &element);
  Ref asColumns(Ref list) { return asColumns(list, storable(formOf(list)).parts[0]); }
  Value lengthOf(Ref list);
  Ref elementAt(Ref columns, Value index);
  Ref part(Ref columns, Value first, Value count);
  Ref joined(llvm::ArrayRef<Ref> lists);
  Ref collected(const Form &element, Value count, llvm::function_ref<Ref(Value)> item);

  //===-- Containers.cpp, Services.cpp
  //----------------------------------------------------------===//

  Ref newContainer(Cell *origin, Tag tag, Ref contents);
  Ref newContainer(Cell *origin, Ref contents) {
    return newContainer(origin, contents->tag, contents);
  }
  /// Items or columns. Undefined if the path has ended.
  Ref contentsOf(Ref container);
  void setContents(Ref container, Ref contents);
  Ref listOf(Refs items) {
    return make({.sort = Sort::Items, .tag = {QUENCH_LIST}, .items = items});
  }
  Ref itemAt(Ref list, Value index);
  /// The list with `count` items from the index on replaced by these.
  Ref spliced(Ref list, Value index, int64_t count, const Refs &items);
  Ref callService(llvm::StringRef service, llvm::ArrayRef<Ref> arguments);
  Cell *slot(size_t number) { return allocations.at(nullptr, number, nullptr); }
  Cell *randomCounter() { return slot(SIZE_MAX); }
  Ref nextRandomKey();

  //===-- Branches.cpp, Loops.cpp
  //---------------------------------------------------------------===//

  using Arm = llvm::function_ref<Refs()>;
  Refs branch(Value condition, Arm onTrue, Arm onFalse);
  /// Calls back for each of these members of a union, on the path where it is that one.
  Ref split(Ref choice, llvm::ArrayRef<Ref> members, llvm::function_ref<Ref(Ref)> use);
  Refs rewrite(mlir::scf::IfOp op, Ref condition);
  Refs rewrite(mlir::scf::ForOp op, llvm::ArrayRef<Ref> operands);
  Refs rewrite(mlir::scf::WhileOp op, llvm::ArrayRef<Ref> operands);

  PlainBuilder b;
  Allocations &allocations;
  Heap heap;
  Symbols symbols;
  llvm::DenseMap<Value, Ref> terms;
  llvm::DenseMap<mlir::Attribute, Ref> constants;
  Ref undefined;
  Operation *operation = nullptr;
  size_t round = 0; ///< Names the rounds of the unrolled loops around it.
  unsigned time = 0;
  bool isLive = true;      ///< Whether any run gets here.
  bool isInMethod = false; ///< And not in the initialiser.
  bool isStale = false;    ///< A decision has changed, so the program must be rewritten again.
  std::vector<Refusal> refusals;
  /// Each origin that must be pooled, and the operation that shows it.
  std::vector<std::pair<Cell *, Operation *>> conflicts;

  /// What a loop carried when it was last rewritten, which spares the next time its attempts.
  struct LoopMemo {
    std::vector<Form> forms;
    llvm::MapVector<Cell *, Form> cells;
    llvm::MapVector<Cell *, Heap::Write> writes;
  };
  llvm::DenseMap<std::pair<Operation *, size_t>, LoopMemo> loops;

private:
  Refs rewrite(llvm::ArrayRef<Ref> operands);
  Ref unbox(Ref box, mlir::Type type);
  Ref box(Ref term, Tag tag);
  Cell *identityCounter() { return slot(SIZE_MAX - 1); }

  std::deque<Term> arena;
  std::deque<Cell> copies;
  std::vector<std::unique_ptr<mlir::Block>> blocks;
};

/// The text of a raise, with "{}" for each part that only the run can know.
std::string messageOf(rt::RaiseOp raise);

} // namespace quench::plain
