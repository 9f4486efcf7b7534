// What the partial evaluator knows of a value (a Fact), and of a place that several values may
// flow to (a Form).
#pragma once

#include "conversions/TsToNd/Values/Integers.h"
#include "lib/Support/DType.h"

namespace quench::evaluation {

enum class Kind : int32_t {
  None = QUENCH_NONE,
  Bool = QUENCH_BOOL,
  Int = QUENCH_INT,
  Float = QUENCH_FLOAT,
  Device = QUENCH_DEVICE,
  Module = QUENCH_MODULE, ///< An object that was saved with the model; `detail` says which.
  Tensor = QUENCH_TENSOR,
  Str = QUENCH_STRING,
  List = QUENCH_LIST,
  Tuple = QUENCH_TUPLE,
  Dict = QUENCH_DICT,
  Object = QUENCH_OBJECT,
  Complex = QUENCH_COMPLEX,
  Union,     ///< One of several, told apart at run time by kind and detail.
  Never,     ///< No value, because the path has raised or has been refused.
  Undefined, ///< A value that no path reads.
  Unknown,   ///< Comes from an unsupported operator. Evaluation goes on only to find the others.
};

inline bool isContainer(Kind kind) {
  return kind == Kind::List || kind == Kind::Dict || kind == Kind::Object;
}

/// Whether the value is nothing but its items, which never change.
inline bool isCompound(Kind kind) { return kind == Kind::Tuple || kind == Kind::Complex; }

/// Names an operation in the context of its callers and of the unrolled iterations around it. It
/// is a hash, as millions are named and few get a record. Two that collide would share one.
using Site = uint64_t;

struct Node;
using Fact = const Node *;

/// The parts of a form that are not `known` are its holes, which SSA values fill.
struct Form {
  Kind kind = Kind::Never;
  int32_t detail = 0; ///< As in a QuenchValue.
  Fact known = nullptr;
  Range range;
  std::vector<std::optional<Polynomial>> sizes;
  std::vector<Form> items; ///< Of a tuple or a virtual container; a union's members.
  Site site = 0;
  bool isVirtual = false;

  llvm::ArrayRef<Form> members() const {
    return kind == Kind::Union ? llvm::ArrayRef(items) : llvm::ArrayRef(*this);
  }
};

/// A container that exists only at compile time.
struct Cell {
  std::vector<Fact> items; ///< Elements, fields, or constant keys and their values in turn.
  unsigned region;         ///< Where it was made; a change anywhere else depends on the path.
  bool copied = false;     ///< A copy stands in for it somewhere, and would miss a change.
  bool spoiled = false;    ///< It should hold an Unknown.
  mlir::Operation *global = nullptr;
};

struct Node {
  Kind kind;
  int32_t detail = 0;
  mlir::Value value; ///< Null for integers, and for what needs nothing at run time.
  unsigned serial = 0;

  bool truth = false;
  Polynomial integer;
  double real = 0;
  std::string text;
  std::vector<Relation> implies[2]; ///< What follows if a bool is false, and if it is true.

  llvm::SmallVector<Polynomial, 0> sizes;
  bool wrapsNumber = false;    ///< A tensor that promotes as a Python number does.
  mutable bool isSole = false; ///< No other fact, container or caller holds this tensor's handle.
  mutable int64_t seen = 0;    ///< How many changes of handles this tensor is known to reflect.
  Fact filledWith = nullptr;   ///< The number that nd.fill made a tensor of rank 0 from.
  std::optional<std::vector<Fact>> numbers; ///< The elements of a small tensor that never changes.

  std::vector<Fact> items; ///< Of a tuple or a complex number.
  std::vector<Form> members;
  Cell *cell = nullptr;
  mutable Site site = 0;

  DType dtype() const { return static_cast<DType>(detail & 0xff); }
  bool is(Kind wanted) const { return kind == wanted; }
  bool isUnknown() const { return kind == Kind::Unknown || (cell && cell->spoiled); }
};

/// A moment of the evaluation. What was made before it is in scope wherever evaluation resumes.
struct Mark {
  unsigned serial;
  Polynomial::Symbol symbol;
};

/// A snapshot of the fact. With `since`, parts that were made after that moment are holes.
Form formOf(Fact fact, const Integers &integers, std::optional<Mark> since = std::nullopt);

/// The form that a value has once it is boxed. It mentions no SSA value.
Form storable(const Form &form);

/// Whether a container of these items would pass the limits on parts.
bool isOversized(llvm::ArrayRef<Fact> items);

/// Whether two facts are sure to be the same value.
bool isSame(Fact a, Fact b);

} // namespace quench::evaluation
