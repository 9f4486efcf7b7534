// Takes a method's result apart into outputs.
#include "conversions/NdToPlain/Ends.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace quench::plain {
namespace {

namespace json = llvm::json;

class ResultGiver {
public:
  ResultGiver(Rewriter &r, const Conventions &conventions)
      : r(r), b(r.b), conventions(conventions) {}

  json::Value give(Ref term, const std::string &name) {
    Form form = r.formOf(term);
    checkPassable(r, form, name, conventions);
    if (!r.isLive || term->sort == Sort::Constant || term->sort == Sort::Undefined)
      return nullptr;
    if (Value whole = asOneTensor(term)) {
      ends.add(endOf(b, name), whole);
      return kindOf(form);
    }
    Ref contents = term->sort == Sort::Container ? r.readCell(term->cell) : term;
    if (contents->sort == Sort::Items)
      return giveItems(contents, name);
    if (conventions.forOnnx && contents->sort == Sort::Union)
      return giveChoice(contents, name);
    Values values;
    r.pack(form = r.storable(form), term, values);
    if (!conventions.forOnnx)
      addHoles(b, form, name, values, ends);
    else if (isOneTensor(contents->element) && values.size() == 2)
      ends.add(endOf(b, name, 2, true, true), values);
    else
      r.refuse("an ONNX sequence holds tensors of one dtype and rank, and " + name + " does not");
    return json::Object{{"sequence", kindOf(contents->element)}};
  }

  /// The same value with no identities, and nothing in a pool.
  Ref copied(Ref term) {
    if (term->sort == Sort::Tensor && term->cell->isPool) {
      Term own = *r.wholeCell(r.newCell(r.ssa(r.read(term)), {}), true, true);
      own.tag = term->tag;
      return r.make(own);
    }
    Term own = *term;
    own.time = 0;
    own.identity = nullptr;
    if (term->sort == Sort::Container || term->sort == Sort::Handle) {
      own = {Sort::Container, term->tag};
      own.cell = r.newCell(copied(r.contentsOf(term)), {});
    } else if (term->sort == Sort::Columns) {
      Form element = term->element;
      bool hasPools = false;
      forEachPart(element, [&](Form &part) { hasPools |= part.pool || part.hasIdentity; });
      if (!hasPools)
        return term;
      auto item = [&](Value index) { return copied(r.elementAt(term, index)); };
      OpBuilder::InsertPoint here = b.saveInsertionPoint();
      b.setInsertionPointToEnd(r.newBlock()); // Only its form is wanted.
      element = r.storable(r.formOf(item(b.integer(0))));
      b.restoreInsertionPoint(here);
      return r.collected(element, r.lengthOf(term), item);
    }
    if (++depth > kMaxDepth)
      return r.refuse("the result holds itself, and has no plain form");
    for (Ref &item : own.items)
      item = copied(item);
    --depth;
    return r.make(own);
  }

  Ends ends;

private:
  /// A number, a tensor, or a list of numbers. Else null.
  Value asOneTensor(Ref term) {
    if (term->sort == Sort::Ssa || term->sort == Sort::Tensor)
      return term->sort == Sort::Ssa ? term->value : r.read(term);
    if (term->sort != Sort::Container || !isOneTensor(r.storable(r.formOf(term))))
      return nullptr;
    Ref list = r.asColumns(r.readCell(term->cell));
    return list->element.type ? list->columns[0] : b.vector({}, b.getI64Type());
  }

  static StringRef kindOf(const Form &leaf) {
    return leaf.sort != Sort::Tensor                       ? "numbers"
           : isComplex(leaf.tag)                           ? "complex"
           : getElementTypeOrSelf(leaf.type).isInteger(64) ? "int64"
                                                           : "tensor";
  }

  json::Value giveItems(Ref whole, const std::string &name) {
    Values values;
    for (Ref item : whole->items)
      if (conventions.forOnnx && whole->tag.kind == QUENCH_LIST)
        if (Value value = asOneTensor(item);
            value &&
            (values.empty() || getElementTypeOrSelf(value) == getElementTypeOrSelf(values[0])))
          values.push_back(value);
    if (!values.empty() && values.size() == whole->items.size()) {
      ends.add(endOf(b, name, values.size(), true), values);
      return json::Object{{"sequence", kindOf(r.formOf(whole->items[0]))}};
    }
    json::Array parts;
    for (auto [index, item] : llvm::enumerate(whole->items)) {
      json::Value part = give(item, below(name, whole->keys, index));
      parts.push_back(whole->keys.empty() ? part : json::Array{jsonOf(whole->keys[index]), part});
    }
    int32_t kind = whole->tag.kind;
    return json::Object{{kind == QUENCH_DICT      ? "dict"
                         : kind == QUENCH_LIST    ? "list"
                         : kind == QUENCH_COMPLEX ? "complex"
                                                  : "tuple",
                         std::move(parts)}};
  }

  /// An output has one rank and is always there, but a sequence of at most one tensor need not.
  json::Value giveChoice(Ref choice, const std::string &name) {
    Type element;
    StringRef kind;
    for (Ref member : choice->items) {
      Value value = asOneTensor(member);
      if (value && !element)
        std::tie(element, kind) = std::pair(getElementTypeOrSelf(value), kindOf(r.formOf(member)));
      if (value ? getElementTypeOrSelf(value) != element || kindOf(r.formOf(member)) != kind
                : member->sort != Sort::Constant)
        r.refuse("the type of " + name + " depends on the path, and an ONNX output has one",
                 "only a tensor's rank may, and whether it is None");
    }
    if (!r.isLive)
      return nullptr;
    Type table = b.getType<nd::TensorType>(ArrayRef{ShapedType::kDynamic, ShapedType::kDynamic},
                                           b.getI64Type());
    Type flat = b.getType<nd::TensorType>(ArrayRef(ShapedType::kDynamic), element);
    Ref pair = r.split(choice, choice->items, [&](Ref member) {
      Values both{b.placeholder(flat), b.placeholder(table)};
      if (Value value = asOneTensor(member)) {
        value = nd::isTensor(value) ? value : b.fill(value, {});
        Values row = b.sizes(value);
        row.insert(row.begin(), b.product(row));
        both = {b.flatten(value), b.reshape(b.vector(row, b.getI64Type()),
                                            {b.integer(1), b.integer(std::ssize(row))})};
      }
      return r.make(
          {.sort = Sort::Items,
           .items = {r.ssa(b.withType(both[0], flat)), r.ssa(b.withType(both[1], table))}});
    });
    ends.add(endOf(b, name, 2, true, true), {pair->items[0]->value, pair->items[1]->value});
    return json::Object{{"optional", kind}};
  }

  static constexpr int kMaxDepth = 32;
  Rewriter &r;
  PlainBuilder &b;
  const Conventions &conventions;
  int depth = 0;
};

} // namespace

std::pair<Ends, json::Value> giveResult(Rewriter &r, Ref result, const Conventions &conventions) {
  ResultGiver giver(r, conventions);
  json::Value form = giver.give(giver.copied(result), "result");
  return {giver.ends, form};
}

} // namespace quench::plain
