#include "conversions/NdToPlain/Terms.h"

using namespace mlir;

namespace quench::plain {

static bool isSame(Ref a, Ref b) {
  return a && b && a->cell == b->cell && a->value == b->value && a->identity == b->identity &&
         a->text == b->text;
}

static Type joinTypes(Type a, Type b) {
  if (a == b)
    return a;
  auto first = cast<nd::TensorType>(a);
  SmallVector<int64_t> shape(first.getShape());
  for (auto [size, other] : llvm::zip_equal(shape, cast<nd::TensorType>(b).getShape()))
    size = size == other ? size : ShapedType::kDynamic;
  return first.cloneWith(shape, first.getElementType());
}

Form Joiner::storable(const Form &form) {
  Form result = form;
  if (form.sort != Sort::Constant)
    result.known = nullptr;
  for (Form &part : result.parts)
    part = storable(part);
  if (form.sort != Sort::Items || form.tag.kind != QUENCH_LIST)
    return result;
  Form element;
  for (const Form &item : result.parts)
    element = join(element, item);
  return {.sort = Sort::Columns, .tag = form.tag, .parts = {element}};
}

Form Joiner::join(const Form &a, const Form &b) {
  if (a.sort == Sort::Undefined || b.sort == Sort::Undefined)
    return a.sort == Sort::Undefined ? b : a;
  if (a.sort == Sort::Union || b.sort == Sort::Union || a.tag != b.tag) {
    Form result{.sort = Sort::Union, .parts = a.members()};
    for (const Form &member : b.members()) {
      auto place = llvm::find_if(result.parts, [&](Form &own) { return own.tag >= member.tag; });
      if (place != result.parts.end() && place->tag == member.tag)
        *place = join(*place, member);
      else
        result.parts.insert(place, member);
    }
    return result;
  }
  if (a.sort != Sort::Opaque && b.sort != Sort::Opaque && a.pool != b.pool) {
    strays.insert_range((a.pool ? b : a).origins);
    Form pooled = a.pool ? a : b;
    pooled.known = nullptr;
    return pooled;
  }
  bool isList = a.tag.kind == QUENCH_LIST && (a.sort == Sort::Items || b.sort == Sort::Items);
  if (isList && (a.sort != b.sort || a.parts.size() != b.parts.size()))
    return join(storable(a), storable(b));
  if (a.sort != b.sort || a.keys != b.keys || a.parts.size() != b.parts.size() ||
      (a.sort == Sort::Constant && !isSame(a.known, b.known)))
    return {.sort = Sort::Opaque, .tag = a.tag};

  Form result = a;
  result.known = isSame(a.known, b.known) ? a.known : nullptr;
  result.type = joinTypes(a.type, b.type);
  result.origins.insert_range(b.origins);
  result.hasIdentity |= b.hasIdentity;
  result.hasStrides &= b.hasStrides;
  result.isOrdered &= b.isOrdered;
  for (auto [part, other] : llvm::zip_equal(result.parts, b.parts))
    part = join(part, other);
  return result;
}

static void addHoles(const Form &form, Builder &b, SmallVectorImpl<Type> &types) {
  if (form.known)
    return;
  if (form.sort == Sort::Columns) {
    for (Type leaf : leavesOf(form.parts[0], b.getContext())) {
      auto tensor = dyn_cast<nd::TensorType>(leaf);
      types.push_back(b.getType<nd::TensorType>(ArrayRef(ShapedType::kDynamic),
                                                tensor ? tensor.getElementType() : leaf));
      if (tensor)
        types.push_back(b.getType<nd::TensorType>(
            ArrayRef{ShapedType::kDynamic, tensor.getRank() + 1}, b.getI64Type()));
    }
    return;
  }
  if (form.hasIdentity)
    types.push_back(b.getI64Type());
  if (form.sort == Sort::Tensor && form.pool) {
    auto type = cast<nd::TensorType>(form.type);
    types.append(1 + type.getRank() + type.getNumDynamicDims(), b.getI64Type());
  } else if (form.sort == Sort::Handle || form.sort == Sort::Union) {
    types.push_back(b.getI64Type());
  } else if (form.type) {
    types.push_back(form.type);
  }
  for (const Form &part : form.parts)
    addHoles(part, b, types);
}

SmallVector<Type> holesOf(const Form &form, MLIRContext *context) {
  SmallVector<Type> types;
  Builder b(context);
  addHoles(form, b, types);
  return types;
}

SmallVector<Type> leavesOf(const Form &element, MLIRContext *context) {
  SmallVector<Type> types = holesOf(element, context);
  if (types.empty())
    types.push_back(IntegerType::get(context, 1));
  return types;
}

bool haveSameLeaves(const Form &a, const Form &b) {
  return a.sort == b.sort && a.tag == b.tag && a.hasIdentity == b.hasIdentity && a.pool == b.pool &&
         (!a.pool || a.type == b.type) && std::ranges::equal(a.parts, b.parts, haveSameLeaves);
}

void forEachPart(Form &form, function_ref<void(Form &)> visit) {
  visit(form);
  for (Form &part : form.parts)
    forEachPart(part, visit);
}

Tag tagOf(Type type) {
  if (auto tensor = dyn_cast<nd::TensorType>(type))
    return {QUENCH_TENSOR,
            runtime::tensorDetail(dtypeOf(tensor.getElementType()), tensor.getRank())};
  return {type.isInteger(1) ? QUENCH_BOOL : type.isInteger() ? QUENCH_INT : QUENCH_FLOAT};
}

} // namespace quench::plain
