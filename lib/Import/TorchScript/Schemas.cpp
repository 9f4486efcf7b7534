#include "lib/Import/TorchScript/Schemas.h"

#include "lib/Import/TorchScript/Importer.h"

#include <ATen/core/enum_type.h>
#include <torch/csrc/jit/runtime/operator.h>

namespace quench {
namespace {

c10::TypePtr torchType(const printed::Type &type) {
  using Type = printed::Type;
  std::vector<c10::TypePtr> items;
  for (const Type &item : type.items)
    items.push_back(torchType(item));
  switch (type.kind) {
  case Type::None:
    return c10::NoneType::get();
  case Type::Bool:
    return c10::BoolType::get();
  case Type::Int:
    return c10::IntType::get();
  case Type::Float:
    return c10::FloatType::get();
  case Type::Complex:
    return c10::ComplexType::get();
  case Type::Number:
    return c10::NumberType::get();
  case Type::Str:
    return c10::StringType::get();
  case Type::Device:
    return c10::DeviceObjType::get();
  case Type::Tensor:
    return c10::TensorType::get();
  case Type::List:
    return c10::ListType::create(items[0]);
  case Type::Optional:
    return c10::OptionalType::create(items[0]);
  case Type::Tuple:
    return c10::TupleType::create(items);
  case Type::Dict:
    return c10::DictType::create(items[0], items[1]);
  case Type::Union:
    return c10::UnionType::create(items);
  case Type::Future:
    return c10::FutureType::create(items[0]);
  case Type::Enum:
    return c10::EnumType::create(type.name.str(), c10::IntType::get(), {}, {});
  case Type::Class:
    return c10::ClassType::create(type.name.str(), {});
  default:
    return type.name == "Generator" ? c10::TypePtr(c10::GeneratorType::get())
                                    : c10::TypePtr(c10::AnyType::get());
  }
}

/// An argument that a later version has added leaves the operator's meaning as it was.
std::optional<c10::IValue> defaultOf(const c10::Argument &argument) {
  if (argument.default_value())
    return argument.default_value();
  if (argument.name() == "allow_tf32")
    return true;
  return argument.type()->kind() == c10::TypeKind::OptionalType ? std::optional(c10::IValue())
                                                                : std::nullopt;
}

/// How far the node is from the schema, if it fits at all: each argument that is left out, and each
/// bool that stands for a Scalar, counts one.
std::optional<size_t> distance(const c10::FunctionSchema &schema,
                               c10::ArrayRef<c10::TypePtr> operands, size_t results) {
  const std::vector<c10::Argument> &arguments = schema.arguments();
  if ((operands.size() > arguments.size() && !schema.is_vararg()) ||
      (results != schema.returns().size() && !schema.is_varret()) ||
      (schema.overload_name() == "deprecated" && schema.name() == "aten::_convolution"))
    return std::nullopt;
  size_t total = 0;
  c10::TypeEnv variables;
  for (auto [index, argument] : llvm::enumerate(arguments)) {
    if (index >= operands.size()) {
      if (!defaultOf(argument))
        return std::nullopt;
      ++total;
      continue;
    }
    c10::TypePtr wanted = argument.type();
    if (!c10::matchTypeVariables(wanted, operands[index], variables).success())
      return std::nullopt;
    if (c10::TypePtr resolved = c10::tryEvalTypeVariables(wanted, variables))
      wanted = resolved;
    if (operands[index]->isSubtypeOf(*wanted))
      continue;
    if (operands[index]->kind() != c10::TypeKind::BoolType ||
        !c10::NumberType::get()->isSubtypeOf(*wanted))
      return std::nullopt;
    ++total;
  }
  return total;
}

std::pair<mlir::Attribute, mlir::Type> constantOf(mlir::MLIRContext *context, Importer &importer,
                                                  const c10::IValue &value) {
  return {value.isList() ? mlir::Builder(context).getI64ArrayAttr(value.toIntVector())
                         : importer.constant(value),
          importer.type(value.type())};
}

Overload overloadOf(mlir::MLIRContext *context, const c10::FunctionSchema &schema, size_t given) {
  Overload overload{.name = operatorName(schema), .writes = schema.is_mutable()};
  Importer importer(context);
  for (size_t index = given; index < schema.arguments().size(); ++index)
    overload.defaults.push_back(
        constantOf(context, importer, defaultOf(schema.arguments()[index]).value()));
  return overload;
}

auto operatorsFor(llvm::StringRef kind) {
  return jit::getAllOperatorsFor(c10::Symbol::fromQualString(kind.str()));
}

} // namespace

std::optional<Schema> findSchema(mlir::MLIRContext *context, llvm::StringRef kind,
                                 llvm::StringRef overload) try {
  for (const auto &op : operatorsFor(kind)) {
    const c10::FunctionSchema &schema = op->schema();
    if (schema.overload_name() != overload || schema.is_vararg() || schema.is_varret())
      continue;
    Importer importer(context);
    Schema found{operatorName(schema)};
    for (const c10::Argument &argument : schema.arguments()) {
      found.parameters.push_back(
          {argument.name(), importer.type(argument.type()), argument.N().value_or(0)});
      if (std::optional<c10::IValue> fallback = defaultOf(argument))
        found.parameters.back().fallback = constantOf(context, importer, *fallback);
    }
    for (const c10::Argument &result : schema.returns())
      found.results.push_back(importer.type(result.type()));
    if (auto handle = c10::Dispatcher::singleton().findSchema(schema.operator_name())) {
      found.autocastsOnCpu = handle->hasKernelForDispatchKey(c10::DispatchKey::AutocastCPU);
      found.autocastsOnGpu = handle->hasKernelForDispatchKey(c10::DispatchKey::AutocastCUDA);
    }
    return found;
  }
  return std::nullopt;
} catch (const std::exception &) { // No operator has such a name, or no program such a type.
  return std::nullopt;
}

bool hasSchemas(llvm::StringRef kind) { return kind.contains("::") && !operatorsFor(kind).empty(); }

std::optional<Overload> findOverload(mlir::MLIRContext *context, llvm::StringRef kind,
                                     llvm::ArrayRef<const printed::Type *> operands,
                                     size_t results) {
  try {
    std::vector<c10::TypePtr> types;
    for (const printed::Type *operand : operands)
      types.push_back(torchType(*operand));
    const c10::FunctionSchema *best = nullptr;
    size_t least = SIZE_MAX;
    for (const auto &op : operatorsFor(kind))
      if (size_t own = distance(op->schema(), types, results).value_or(SIZE_MAX); own < least) {
        best = &op->schema();
        least = own;
      }
    return best ? std::optional(overloadOf(context, *best, types.size())) : std::nullopt;
  } catch (const std::exception &) { // No program has such a type.
    return std::nullopt;
  }
}

mlir::Attribute deviceNamed(mlir::MLIRContext *context, const std::string &name) {
  try {
    return Importer(context).constant(c10::Device(name));
  } catch (const c10::Error &) {
    return nullptr;
  }
}

} // namespace quench
