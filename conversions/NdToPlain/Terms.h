// What stands for a value of the program while its writes are removed (a Term), and for a place
// that several values flow to (a Form).
#pragma once

#include "dialects/plain/IR/Builder.h"
#include "lib/Support/DType.h"
#include "lib/Support/Polynomial.h"

namespace quench::plain {

/// As in a box.
struct Tag {
  int32_t kind = QUENCH_NONE, detail = 0;
  auto operator<=>(const Tag &) const = default;
};

/// Memory that may change: a tensor's elements, a container's items, or a state slot.
///
/// The cell of an allocation is also an *origin*. Where paths join, different cells are copied
/// into a new one, which keeps their origins to tell what it may really be.
struct Cell {
  mlir::Operation *site = nullptr; ///< Null for what is there before a method starts.
  Cell *allocation = nullptr; ///< Set if this stands for its earlier rounds in the site's loop.
  bool isPool = false;

  Cell *root() { return allocation ? allocation : this; }
};
using Origins = llvm::SmallSetVector<Cell *, 2>;

enum class Sort {
  Undefined, ///< No path reads it.
  Opaque,    ///< It has no plain form, and is refused if it is needed.
  Constant,  ///< None, a string, a device or a module.
  Ssa,       ///< A number, or the elements in a tensor's cell.
  Tensor,    ///< A cell, or a view of one.
  Container, ///< The cell of a list, a dictionary or an object.
  Handle,    ///< The same, as an index into a pool.
  Items,     ///< A tuple, or what a container holds if its length and its keys are known.
  Columns,   ///< A list of any length, with tensors for each hole of its elements.
  Union,
};

struct Term;
using Ref = const Term *;
using Refs = std::vector<Ref>;

/// What is not `known` of a form are its holes, which SSA values fill.
struct Form {
  Sort sort = Sort::Undefined;
  Tag tag;
  Ref known = nullptr;
  mlir::Type type;
  Cell *pool = nullptr;
  Origins origins;
  bool hasIdentity = false;
  bool hasStrides = false, isOrdered = false; ///< Outside a pool, the strides are row-major.
  /// The items; a union's members by their tags; the element of columns; a container's contents.
  std::vector<Form> parts;
  llvm::SmallVector<mlir::Attribute, 0> keys;

  bool operator==(const Form &) const = default;
  llvm::ArrayRef<Form> members() const {
    return sort == Sort::Union ? llvm::ArrayRef(parts) : llvm::ArrayRef(*this);
  }
};

struct Term {
  Sort sort = Sort::Undefined;
  Tag tag;
  /// A number; a tensor as it was when the term was made; a handle's index; a union's selector.
  mlir::Value value;
  Cell *cell = nullptr;
  Refs items; ///< Or a union's members.
  llvm::SmallVector<mlir::Attribute, 0> keys;
  mlir::StringAttr text;

  Ref parent = nullptr; ///< What `value` views, reshapes or reinterprets.
  mlir::Value basis;    ///< The cell's elements from which `value` was made.
  Values sizes;
  mlir::Value identity; ///< Tells a tensor from all others, if the program compares any.
  /// Those that LibTorch's tensor has if all arguments are row-major, where that is known.
  std::optional<Polynomials> strides;
  Polynomial offset;      ///< In the cell, if the strides are known.
  bool isOrdered = false; ///< Whether its dimensions lie in memory in their order.

  Form element;
  Values columns;

  unsigned time = 0; ///< When it was made.
};

/// Joins forms. Where one is in a pool and the other is not, the other's origins are `strays`.
struct Joiner {
  Form join(const Form &a, const Form &b);
  /// The form that a value has as an element of columns.
  Form storable(const Form &form);

  Origins strays;
};

llvm::SmallVector<mlir::Type> holesOf(const Form &form, mlir::MLIRContext *context);
/// The holes, or a bool if there are none, so that the columns have a length.
llvm::SmallVector<mlir::Type> leavesOf(const Form &element, mlir::MLIRContext *context);
/// Whether columns of one element are also columns of the other.
bool haveSameLeaves(const Form &a, const Form &b);

/// Visits the form and all within it.
void forEachPart(Form &form, llvm::function_ref<void(Form &)> visit);
Tag tagOf(mlir::Type type);

} // namespace quench::plain
