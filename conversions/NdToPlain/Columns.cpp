// Lists of any length. Each hole of the element has a column: a vector if it is a number; and if it
// is a tensor, a vector of all elements and a table with each tensor's count and sizes. The columns
// are tensors themselves, so lists nest.
#include "conversions/NdToPlain/Rewriter.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace quench::plain {

static Ref columnsOf(Rewriter &r, const Form &element, Values columns) {
  return r.make(
      {.sort = Sort::Columns, .tag = {QUENCH_LIST}, .element = element, .columns = columns});
}

static Form formOfColumns(const Form &element) {
  return {.sort = Sort::Columns, .tag = {QUENCH_LIST}, .parts = {element}};
}

/// The columns hold copies, which a write to an original would not reach.
static void checkElements(Rewriter &r, Ref columns) {
  Form element = columns->element;
  forEachPart(element, [&](Form &part) { r.checkUnwritten(part.origins, columns->time); });
}

/// How many elements the tensors in these rows of a table have.
static Value countIn(PlainBuilder &b, Value table, Value first, Value count) {
  if (isZeroInteger(count))
    return count;
  return b.reduce(nd::Reduction::Sum,
                  b.slice(b.slice(table, 0, first, count), 1, b.integer(0), b.integer(1)));
}

static Ref columnsOfItems(Rewriter &r, ArrayRef<Ref> items, const Form &element) {
  PlainBuilder &b = r.b;
  SmallVector<Type> leaves = leavesOf(element, b.getContext());
  std::vector<Values> rows(leaves.size());
  for (Ref item : items) {
    Values values;
    r.pack(element, item, values);
    if (values.empty())
      values.push_back(b.truth(false));
    for (auto [row, value] : llvm::zip_equal(rows, values))
      row.push_back(value);
  }
  Values columns;
  for (auto [leaf, values] : llvm::zip_equal(leaves, rows)) {
    auto type = dyn_cast<nd::TensorType>(leaf);
    if (!type) {
      columns.push_back(b.vector(values, leaf));
      continue;
    }
    Values flat{b.vector({}, type.getElementType())}, table;
    for (Value tensor : values) {
      flat.push_back(b.flatten(tensor));
      table.push_back(b.size(flat.back(), 0));
      table.append(b.sizes(tensor));
    }
    columns.push_back(b.concat(flat, 0));
    columns.push_back(b.reshape(b.vector(table, b.getI64Type()),
                                {b.integer(std::ssize(values)), b.integer(type.getRank() + 1)}));
  }
  return columnsOf(r, element, columns);
}

Ref Rewriter::asColumns(Ref list, const Form &element) {
  if (list->sort == Sort::Items || list->element.sort == Sort::Undefined)
    return columnsOfItems(*this, list->items, element);
  checkElements(*this, list);
  if (haveSameLeaves(list->element, element))
    return columnsOf(*this, element, list->columns);
  return collected(element, lengthOf(list), [&](Value index) { return elementAt(list, index); });
}

Value Rewriter::lengthOf(Ref list) {
  if (list->sort != Sort::Columns)
    return b.integer(std::ssize(list->items));
  return b.size(list->columns[isa<nd::TensorType>(leavesOf(list->element, b.getContext())[0])], 0);
}

Ref Rewriter::elementAt(Ref columns, Value index) {
  checkElements(*this, columns);
  Values values;
  const Value *next = columns->columns.begin();
  for (Type leaf : leavesOf(columns->element, b.getContext())) {
    Value column = *next++;
    auto type = dyn_cast<nd::TensorType>(leaf);
    if (!type) {
      values.push_back(b.load(column, index));
      continue;
    }
    Value table = *next++;
    Values sizes;
    for (int64_t size : type.getShape())
      sizes.push_back(ShapedType::isDynamic(size)
                          ? b.load(table, {index, b.integer(std::ssize(sizes) + 1)})
                          : b.integer(size));
    Value count = b.product(sizes);
    Value start =
        type.hasStaticShape() ? b.mul(index, count) : countIn(b, table, b.integer(0), index);
    values.push_back(b.withType(b.reshape(b.slice(column, 0, start, count), sizes), type));
  }
  ValueRange holes(values);
  return unpack(columns->element, holes);
}

Ref Rewriter::part(Ref columns, Value first, Value count) {
  checkElements(*this, columns);
  Values parts;
  const Value *next = columns->columns.begin();
  for (Type leaf : leavesOf(columns->element, b.getContext())) {
    if (isa<nd::TensorType>(leaf)) {
      Value elements = *next++;
      parts.push_back(b.slice(elements, 0, countIn(b, *next, b.integer(0), first),
                              countIn(b, *next, first, count)));
    }
    parts.push_back(b.slice(*next++, 0, first, count));
  }
  return columnsOf(*this, columns->element, parts);
}

Ref Rewriter::joined(ArrayRef<Ref> lists) {
  Form element;
  for (Ref list : lists)
    element = join(element, storable(formOf(list)).parts[0]);
  std::vector<Values> pieces;
  for (Ref list : lists) {
    Ref columns = asColumns(list, element);
    pieces.resize(columns->columns.size());
    for (auto [all, column] : llvm::zip_equal(pieces, columns->columns))
      all.push_back(column);
  }
  return columnsOf(*this, element, llvm::map_to_vector(pieces, [&](const Values &all) {
    return b.concat(all, 0);
  }));
}

Ref Rewriter::collected(const Form &element, Value count, function_ref<Ref(Value)> item) {
  Form form = formOfColumns(element);
  Values empty;
  pack(form, undefined, empty);
  auto loop = b.create<scf::ForOp>(b.integer(0), count, b.integer(1), empty);
  {
    OpBuilder::InsertionGuard outside(b);
    b.setInsertionPointToStart(loop.getBody());
    Values longer;
    Ref last = asColumns(listOf({item(loop.getInductionVar())}), element);
    for (auto [column, more] : llvm::zip_equal(loop.getRegionIterArgs(), last->columns))
      longer.push_back(b.withType(b.concat({column, more}, 0), column.getType()));
    b.create<scf::YieldOp>(longer);
  }
  return columnsOf(*this, element, loop.getResults());
}

} // namespace quench::plain
