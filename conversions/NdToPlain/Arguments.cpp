// Makes a method's arguments of inputs, one for each leaf.
#include "conversions/NdToPlain/Ends.h"

#include "lib/Support/InputType.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace quench::plain {
namespace {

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
    bool isNarrow = !conventions.float64 && holdsFloats(type);
    for (Type hole : holesOf(form, b.getContext()))
      values.push_back(b.getBlock()->insertArgument(arguments.inputs.values.size() + values.size(),
                                                    isNarrow ? narrowed(hole) : hole, b.getLoc()));
    if (type.kind == InputType::Tensor)
      return tensor(type, name, form, values[0]);
    if (conventions.forOnnx && isSequence)
      arguments.inputs.add(endOf(b, name, 2, true, true), values);
    else
      addHoles(b, form, name, values, arguments.inputs);
    for (Value &value : values)
      if (isNarrow && getElementTypeOrSelf(value).isF32())
        value = widened(value);
    ValueRange holes(values);
    return allocated(form, r.unpack(form, holes));
  }

  Arguments arguments;

private:
  Cell *newOrigin() { return r.allocations.at(function, origins++, function); }

  static bool holdsFloats(const InputType &type) {
    return type.kind == InputType::List
               ? holdsFloats(type.items[0])
               : type.kind == InputType::Float || type.kind == InputType::Complex;
  }

  Type narrowed(Type hole) {
    if (!getElementTypeOrSelf(hole).isF64())
      return hole;
    auto tensor = dyn_cast<nd::TensorType>(hole);
    return tensor ? Type(b.getType<nd::TensorType>(tensor.getShape(), b.getF32Type()))
                  : b.getF32Type();
  }

  Value widened(Value value) {
    return nd::isTensor(value) ? b.map(nd::Function::Cast, value, b.getF64Type())
                               : b.create<arith::ExtFOp>(b.getF64Type(), value);
  }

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

} // namespace quench::plain
