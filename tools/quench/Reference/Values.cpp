#include "tools/quench/Reference/Values.h"

#include "lib/Abi/Layout.h"
#include "lib/Import/TorchScript/Exceptions.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/enum_type.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/full.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>

namespace quench {

using c10::IValue;

static at::Tensor copyOf(const QuenchTensor &tensor) {
  auto rank = static_cast<size_t>(tensor.rank);
  return at::from_blob(tensor.data, {tensor.sizes, rank}, {tensor.strides, rank},
                       at::TensorOptions(static_cast<c10::ScalarType>(tensor.dtype)))
      .clone();
}

static llvm::Expected<QuenchValue> tensorToOurs(Invocation &ours, at::Tensor elements) {
  auto *held = new at::Tensor(std::move(elements));
  QuenchTensor tensor{held->data_ptr(), static_cast<int32_t>(held->scalar_type()),
                      static_cast<int32_t>(held->dim())};
  llvm::copy(held->sizes(), tensor.sizes);
  llvm::copy(held->strides(), tensor.strides);
  return ours.make(
      &QuenchApi::make_tensor, &tensor,
      +[](void *owner) { delete static_cast<at::Tensor *>(owner); }, held);
}

/// The object or the enum's member that a dictionary or a string stands for, or else None.
static IValue toObject(const Invocation &ours, QuenchValue value, const c10::TypePtr &type) {
  if (auto choice = type->cast<c10::EnumType>(); choice && value.kind == QUENCH_STRING)
    for (const auto &[name, member] : choice->enumNamesValues())
      if (name == ours.string(value))
        return IValue(c10::make_intrusive<c10::ivalue::EnumHolder>(choice, name, member));
  auto declared = type->cast<c10::ClassType>();
  if (!declared || value.kind != QUENCH_DICT ||
      ours.items(value).size() != 2 * declared->numAttributes())
    return {};
  auto object = c10::ivalue::Object::create(declared, declared->numAttributes());
  for (llvm::ArrayRef<QuenchValue> rest = ours.items(value); !rest.empty();
       rest = rest.drop_front(2)) {
    std::string name = rest[0].kind == QUENCH_STRING ? ours.string(rest[0]).str() : "";
    if (!declared->hasAttribute(name))
      return {};
    object->setAttr(name, toTheirs(ours, rest[1], declared->getAttribute(name)));
  }
  return object;
}

IValue withFields(const IValue &value) {
  if (!value.isEnum() && !value.isObject())
    return value;
  c10::impl::GenericDict fields(c10::StringType::get(), c10::AnyType::get());
  if (value.isEnum()) {
    fields.insert(QUENCH_CLASS_KEY, value.toEnumHolder()->qualifiedClassName());
    fields.insert("name", value.toEnumHolder()->name());
    fields.insert("value", value.toEnumHolder()->value());
    return fields;
  }
  const c10::ivalue::Object &object = value.toObjectRef();
  fields.insert(QUENCH_CLASS_KEY, object.name());
  for (auto [index, slot] : llvm::enumerate(object.slots()))
    fields.insert(object.type()->getAttributeName(index), slot);
  return fields;
}

IValue toTheirs(const Invocation &ours, QuenchValue value, c10::TypePtr type) {
  auto isKind = [&](c10::TypeKind kind) {
    for (const c10::TypePtr &member :
         type->isUnionType() ? type->containedTypes() : c10::ArrayRef(type))
      if (member->kind() == kind) {
        type = c10::TypePtr(member);
        return true;
      }
    return false;
  };
  auto inside = [&](size_t index) {
    return index < type->containedTypeSize() ? type->containedType(index)
                                             : c10::TypePtr(c10::AnyType::get());
  };
  llvm::ArrayRef<QuenchValue> items =
      value.kind >= QUENCH_LIST ? ours.items(value) : llvm::ArrayRef<QuenchValue>();
  if (!isKind(value.kind == QUENCH_DICT ? c10::TypeKind::DictType : c10::TypeKind::StringType))
    for (const c10::TypePtr &member :
         type->isUnionType() ? type->containedTypes() : c10::ArrayRef(type))
      if (IValue object = toObject(ours, value, member); !object.isNone())
        return object;
  switch (value.kind) {
  case QUENCH_BOOL:
    return value.as.integer != 0;
  case QUENCH_INT:
    return !isKind(c10::TypeKind::IntType) && isKind(c10::TypeKind::FloatType)
               ? IValue(static_cast<double>(value.as.integer))
               : IValue(value.as.integer);
  case QUENCH_FLOAT:
    return value.as.real;
  case QUENCH_COMPLEX:
    return c10::complex<double>(items[0].as.real, items[1].as.real);
  case QUENCH_STRING:
    return ours.string(value).str();
  case QUENCH_TENSOR:
    return copyOf(ours.tensor(value));
  case QUENCH_LIST: {
    isKind(c10::TypeKind::ListType);
    c10::impl::GenericList list(inside(0));
    for (QuenchValue item : items)
      list.push_back(toTheirs(ours, item, inside(0)));
    return list;
  }
  case QUENCH_TUPLE: {
    isKind(c10::TypeKind::TupleType);
    std::vector<IValue> all;
    for (auto [index, item] : llvm::enumerate(items))
      all.push_back(toTheirs(ours, item, inside(index)));
    auto declared = type->cast<c10::TupleType>();
    return declared && declared->name() ? c10::ivalue::Tuple::createNamed(all, declared)
                                        : c10::ivalue::Tuple::create(all);
  }
  case QUENCH_DICT: {
    isKind(c10::TypeKind::DictType);
    c10::impl::GenericDict dictionary(inside(0), inside(1));
    for (size_t i = 0; i < items.size(); i += 2)
      dictionary.insert(toTheirs(ours, items[i], inside(0)),
                        toTheirs(ours, items[i + 1], inside(1)));
    return dictionary;
  }
  case QUENCH_DEVICE:
    return c10::Device(c10::kCPU);
  default:
    return {};
  }
}

std::optional<std::vector<IValue>> itemsOf(const IValue &value) {
  if (value.isTuple())
    return value.toTupleRef().elements().vec();
  if (value.isList())
    return value.toListRef().vec();
  if (!value.isGenericDict())
    return std::nullopt;
  std::vector<IValue> items;
  for (const auto &entry : value.toGenericDict())
    items.insert(items.end(), {entry.key(), entry.value()});
  return items;
}

IValue snapshotOf(const IValue &value) {
  if (value.isTensor())
    return value.toTensor().defined() ? value.toTensor().detach().clone() : value;
  if (value.isObject())
    return snapshotOf(withFields(value));
  std::optional<std::vector<IValue>> items = itemsOf(value);
  if (!items)
    return value;
  if (value.isGenericDict()) {
    c10::impl::GenericDict copy(c10::AnyType::get(), c10::AnyType::get());
    for (const auto &entry : value.toGenericDict())
      copy.insert(entry.key(), snapshotOf(entry.value()));
    return copy;
  }
  c10::impl::GenericList copy(c10::AnyType::get());
  for (const IValue &item : *items)
    copy.push_back(snapshotOf(item));
  return value.isTuple() ? IValue(c10::ivalue::Tuple::create(copy.vec())) : IValue(copy);
}

llvm::Expected<QuenchValue> copyTo(Invocation &target, const Invocation &source,
                                   QuenchValue value) {
  if (value.kind < QUENCH_TENSOR)
    return value;
  if (value.kind == QUENCH_TENSOR)
    return tensorToOurs(target, copyOf(source.tensor(value)));
  if (value.kind == QUENCH_STRING)
    return target.make(&QuenchApi::make_string, source.string(value).data(),
                       std::ssize(source.string(value)));
  std::vector<QuenchValue> items;
  for (QuenchValue item : source.items(value))
    if (llvm::Error error = copyTo(target, source, item).moveInto(items.emplace_back()))
      return error;
  return target.make(&QuenchApi::make_container, value.kind, items.data(), std::ssize(items));
}

llvm::Expected<QuenchValue> makeUp(Invocation &ours, c10::ScalarType type, c10::IntArrayRef sizes,
                                   int64_t fill) try {
  // The default generator is the model's, and is seeded again for each run.
  static const at::Generator generator = at::detail::createCPUGenerator(/*seed_val=*/1);
  if (!c10::isIntegralType(type, /*includeBool=*/true))
    return tensorToOurs(ours, at::randn(sizes, generator, type));
  return tensorToOurs(
      ours, (fill ? at::full(sizes, fill, at::kLong) : at::randint(2, sizes, generator)).to(type));
} catch (const std::exception &error) {
  return llvm::createStringError(describe(error));
}

llvm::Expected<QuenchValue> toOurs(Invocation &ours, const IValue &example, bool keepsElements) {
  if (std::optional<std::vector<IValue>> items = itemsOf(example)) {
    std::vector<QuenchValue> made;
    for (const IValue &item : *items)
      if (llvm::Error error = toOurs(ours, item, keepsElements).moveInto(made.emplace_back()))
        return error;
    QuenchKind kind = example.isTuple()  ? QUENCH_TUPLE
                      : example.isList() ? QUENCH_LIST
                                         : QUENCH_DICT;
    return ours.make(&QuenchApi::make_container, kind, made.data(), std::ssize(made));
  }
  if (example.isString())
    return ours.make(&QuenchApi::make_string, example.toStringRef().data(),
                     std::ssize(example.toStringRef()));
  if (example.isNone())
    return QuenchValue{QUENCH_NONE};
  if (example.isBool() || example.isInt())
    return example.isInt() ? QuenchValue{QUENCH_INT, 0, {example.toInt()}}
                           : QuenchValue{QUENCH_BOOL, 0, {example.toBool()}};
  if (example.isDouble())
    return QuenchValue{QUENCH_FLOAT, 0, {.real = example.toDouble()}};
  if (!example.isTensor() || example.toTensor().dim() > QUENCH_MAX_RANK)
    return llvm::createStringError(
        "the archive's example inputs hold something that a model cannot take");
  if (keepsElements)
    return tensorToOurs(ours, example.toTensor());
  return makeUp(ours, example.toTensor().scalar_type(), example.toTensor().sizes(), /*fill=*/0);
}

std::string spell(const IValue &example) {
  std::ostringstream text;
  if (example.isTensor())
    text << (runtime::dtypeName(static_cast<int>(example.toTensor().scalar_type())) ?: "?")
         << example.toTensor().sizes();
  else if (std::optional<std::vector<IValue>> items = itemsOf(example))
    text << (example.isTuple()  ? "a tuple"
             : example.isList() ? "a list"
                                : "a dictionary")
         << " of " << items->size() / (1 + example.isGenericDict());
  else
    text << example;
  return text.str();
}

} // namespace quench
