#include "conversions/NdToPlain/Ends.h"

#include "lib/Support/InputType.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace quench::plain {
namespace {

namespace json = llvm::json;

json::Value jsonOf(Attribute key) {
  if (auto text = dyn_cast<StringAttr>(key))
    return json::fixUTF8(text);
  if (auto truth = dyn_cast<BoolAttr>(key))
    return truth.getValue();
  auto whole = dyn_cast<IntegerAttr>(key);
  return whole ? json::Value(whole.getInt()) : cast<FloatAttr>(key).getValueAsDouble();
}

std::string below(const std::string &name, ArrayRef<Attribute> keys, size_t index) {
  json::Value key = keys.empty() ? index : jsonOf(keys[index]);
  return name + "." +
         (key.getAsString() ? key.getAsString()->str() : llvm::formatv("{0}", key).str());
}

EndAttr endOf(Builder &b, StringRef name, size_t count = 1, bool isSequence = false,
              bool isRagged = false, ArrayAttr sizes = nullptr) {
  return b.getAttr<EndAttr>(b.getStringAttr(name), count, isSequence, isRagged, sizes);
}

bool isNumbers(const Form &list) {
  return list.sort == Sort::Columns &&
         (list.parts[0].sort == Sort::Ssa || list.parts[0].sort == Sort::Undefined);
}

/// Whether it is one tensor at an ONNX file's ends.
bool isOneTensor(const Form &form) {
  return form.sort == Sort::Tensor || form.sort == Sort::Ssa ||
         (form.sort == Sort::Container && isNumbers(form.parts[0]));
}

bool isComplex(Tag tag) {
  return tag.kind == QUENCH_COMPLEX ||
         (tag.kind == QUENCH_TENSOR &&
          llvm::is_contained<DType>({QUENCH_C64, QUENCH_C128}, DType(tag.detail & 0xff)));
}

bool holdsPairs(const Form &form) {
  return form.sort == Sort::Container && form.tag != form.parts[0].tag;
}

void checkPassable(Rewriter &r, Form form, const std::string &name,
                   const Conventions &conventions) {
  forEachPart(form, [&](Form &part) {
    if (isComplex(part.tag) && !conventions.complexPairs)
      r.refuse(name + " is complex, and ONNX's runtimes have no such tensors",
               "--complex-pairs passes it with a last dimension of 2, as torch.view_as_real does");
    else if (part.tag.kind == QUENCH_STRING)
      r.refuse(name + " is or holds a string, which plain tensors cannot hold");
    else if (part.sort == Sort::Opaque || holdsPairs(part))
      r.refuse(name + " is or holds a dictionary whose keys are not fixed");
    else if (part.tag.kind == QUENCH_MODULE || part.tag.kind == QUENCH_DEVICE)
      r.refuse(name + " is or holds a module, an enum or a device, which is no plain tensor");
  });
}

void addNames(const Form &form, const std::string &name, MLIRContext *context,
              std::vector<std::string> &names) {
  size_t holes = holesOf(form, context).size();
  if (holes == 0)
    return;
  if (holes == 1 && form.sort != Sort::Items && form.sort != Sort::Container)
    return names.push_back(name);
  if (form.sort == Sort::Columns) {
    for (size_t index : llvm::seq(holes))
      names.push_back(below(name, {}, index));
    return;
  }
  if (form.sort == Sort::Union)
    names.push_back(name + ".kind");
  auto hasHoles = [&](const Form &part) { return !holesOf(part, context).empty(); };
  bool isAlone = form.sort != Sort::Items && llvm::count_if(form.parts, hasHoles) == 1;
  for (auto [index, part] : llvm::enumerate(form.parts))
    addNames(part, isAlone ? name : below(name, form.keys, index), context, names);
}

void addHoles(Builder &b, const Form &form, const std::string &name, ValueRange values,
              Ends &ends) {
  std::vector<std::string> names;
  addNames(form, name, b.getContext(), names);
  for (auto [own, value] : llvm::zip_equal(names, values))
    ends.add(endOf(b, own), value);
}

class ArgumentMaker {
public:
  ArgumentMaker(Rewriter &r, Operation *function, const Conventions &conventions)
      : r(r), b(r.b), function(function), conventions(conventions) {}

  Ref make(const InputType &type, const std::string &name) {
    if (type.kind == InputType::Tuple || type.kind == InputType::Record) {
      Term whole{Sort::Items, {QUENCH_TUPLE, static_cast<int32_t>(type.items.size())}};
      for (StringRef key : type.keys)
        whole.keys.push_back(b.getStringAttr(key));
      for (auto [index, item] : llvm::enumerate(type.items))
        whole.items.push_back(make(item, below(name, whole.keys, index)));
      if (type.kind == InputType::Tuple)
        return r.make(whole);
      whole.tag = {QUENCH_DICT};
      return r.newContainer(newOrigin(), r.make(whole));
    }
    Form form = formOf(type, name);
    checkPassable(r, form, name, conventions);
    bool isSequence = form.sort == Sort::Container && !isOneTensor(form);
    if (conventions.forOnnx && form.sort == Sort::Union)
      r.refuse("an ONNX file's input has one type, and " + name + " may be " + type.spell(),
               "give --input one of those, or None");
    else if (conventions.forOnnx && isSequence && !isOneTensor(form.parts[0].parts[0]))
      r.refuse("an ONNX file cannot take " + name + ", a " + type.spell());
    if (!r.isLive)
      return r.undefined;

    Values values;
    for (Type hole : holesOf(form, b.getContext()))
      values.push_back(b.getBlock()->insertArgument(arguments.inputs.values.size() + values.size(),
                                                    hole, b.getLoc()));
    if (type.kind == InputType::Tensor)
      return tensor(type, name, form, values[0]);
    if (conventions.forOnnx && isSequence)
      arguments.inputs.add(endOf(b, name, 2, true, true), values);
    else
      addHoles(b, form, name, values, arguments.inputs);
    ValueRange holes(values);
    return allocated(form, r.unpack(form, holes));
  }

  Arguments arguments;

private:
  Cell *newOrigin() { return r.allocations.at(function, origins++, function); }

  Form formOf(const InputType &type, const std::string &name) {
    Form form;
    auto number = [](Type type) {
      return Form{.sort = Sort::Ssa, .tag = tagOf(type), .type = type};
    };
    switch (type.kind) {
    case InputType::None:
      return r.formOf(r.constant({QUENCH_NONE}));
    case InputType::Bool:
    case InputType::Int:
      return number(b.getIntegerType(type.kind == InputType::Bool ? 1 : 64));
    case InputType::Float:
      return number(b.getF64Type());
    case InputType::Complex:
      return {.sort = Sort::Items, .tag = {QUENCH_COMPLEX}, .parts{2, number(b.getF64Type())}};
    case InputType::Tensor: {
      auto shape = llvm::map_to_vector(type.sizes, [](const InputType::Size &size) {
        return size.fixed.value_or(ShapedType::kDynamic);
      });
      Type element = elementType(b.getContext(), type.dtype);
      form = {Sort::Tensor, tagOf(b.getType<nd::TensorType>(shape, element))};
      if (auto complex = dyn_cast<ComplexType>(element)) {
        shape.push_back(2);
        element = complex.getElementType();
      }
      form.type = b.getType<nd::TensorType>(shape, element);
      form.hasStrides = form.isOrdered = true;
      form.origins.insert(arguments.tensors.emplace_back(newOrigin(), name).first);
      return form;
    }
    case InputType::List:
      form = {Sort::Container, {QUENCH_LIST}};
      form.parts = {
          {.sort = Sort::Columns, .tag = form.tag, .parts = {formOf(type.items[0], name)}}};
      form.origins.insert(arguments.lists.emplace_back(newOrigin(), name).first);
      return form;
    case InputType::Tuple:
      form = {Sort::Items, {QUENCH_TUPLE, static_cast<int32_t>(type.items.size())}};
      for (const InputType &item : type.items)
        form.parts.push_back(formOf(item, name));
      return form;
    case InputType::Union:
      for (const InputType &member : type.items)
        form = r.join(form, formOf(member, name));
      return form;
    default:
      r.refuse("plain tensors cannot stand for " + name + ", which is or holds a " + type.spell(),
               type.kind == InputType::Dict ? "list its keys, as in {x:f32[N],y:f32[N]}" : "");
      return form;
    }
  }

  /// An argument's own memory is an allocation, which may go to a pool.
  Ref allocated(const Form &form, Ref term) {
    Term own = *term;
    if (form.sort == Sort::Tensor)
      own = *r.newTensor(form.origins[0], term->value, true);
    else if (form.sort == Sort::Container)
      own = *r.newContainer(form.origins[0], r.heap[term->cell].contents);
    for (auto [item, part] : llvm::zip(own.items, form.parts))
      item = allocated(part, item);
    own.tag = form.tag;
    return r.make(own);
  }

  /// The evaluator has relied on sizes of one name being equal.
  Ref tensor(const InputType &type, const std::string &name, const Form &form, Value value) {
    Term term = *r.withNewIdentity(r.newTensor(form.origins[0], value, true));
    SmallVector<StringRef> names(term.sizes.size());
    for (auto [size, own, declared] : llvm::zip(term.sizes, names, type.sizes)) {
      if ((own = declared.name).empty())
        continue;
      auto [first, isNew] = named.try_emplace(own, size);
      if (!isNew)
        b.require(b.compare(arith::CmpIPredicate::eq, size, first->second),
                  "the size " + own + " of " + name + " differs from an earlier one of that name");
    }
    arguments.inputs.add(endOf(b, name, 1, false, false, b.getStrArrayAttr(names)), value);
    term.tag = form.tag;
    return r.make(term);
  }

  Rewriter &r;
  PlainBuilder &b;
  Operation *function;
  const Conventions &conventions;
  size_t origins = 0;
  llvm::StringMap<Value> named;
};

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

Arguments takeArguments(Rewriter &r, rt::MethodAttr method, func::FuncOp function,
                        const Conventions &conventions) {
  ArgumentMaker maker(r, function, conventions);
  for (auto [index, parameter] : llvm::enumerate(method.getParameters()))
    maker.arguments.terms.push_back(
        index >= conventions.typedArguments && parameter.getHasDefault()
            ? r.constant({QUENCH_DEFAULT})
            : maker.make(llvm::cantFail(InputType::parse(parameter.getSpelling())),
                         parameter.getName().str()));
  return maker.arguments;
}

std::pair<Ends, json::Value> giveResult(Rewriter &r, Ref result, const Conventions &conventions) {
  ResultGiver giver(r, conventions);
  json::Value form = giver.give(giver.copied(result), "result");
  return {giver.ends, form};
}

std::vector<std::string> nameHoles(Rewriter &r, const Form &form, const std::string &path,
                                   const Conventions &conventions) {
  Form whole = form;
  forEachPart(whole, [&](Form &part) {
    if (part.pool)
      r.refuse("the attribute " + path + " may share memory with a value that is written in place",
               "store a clone of it");
    else if (part.hasIdentity)
      r.refuse("the model compares tensors by identity, which the attribute " + path +
               " would lose");
    else if (conventions.forOnnx && part.sort == Sort::Columns && !isNumbers(part))
      r.refuse("the attribute " + path +
                   " is a list that changes its length, and an ONNX sequence has no first value",
               "keep its tensors stacked in one");
  });
  std::vector<std::string> names;
  addNames(form, path, r.b.getContext(), names);
  return names;
}

} // namespace quench::plain
