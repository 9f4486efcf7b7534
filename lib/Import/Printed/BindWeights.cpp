// Gives a graph's inputs and its modules' attributes their weights, and accounts for every weight.
#include "lib/Import/Printed/Importer.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

using mlir::Attribute;

namespace quench::printed {

/// No result depends on it, and exporters drop it.
static bool isBatchCounter(StringRef name) { return name.ends_with("num_batches_tracked"); }

/// The exporter names a weight by its path, or by a number that lies beyond those of the inputs.
static bool looksLikeWeight(const Value &input, size_t inputs) {
  StringRef serial = input.name.starts_with("onnx::") ? input.name.rsplit('_').second : input.name;
  size_t number = 0;
  return input.type.requiresGrad || withoutSerial(input.name).contains('.') ||
         (!serial.getAsInteger(10, number) && number >= inputs);
}

static bool fits(const Weight &weight, const Type &type) {
  if (type.kind != Type::Tensor) {
    auto attribute = [&](DType a, DType b) { return weight.dtype == a || weight.dtype == b; };
    return weight.sizes.empty() && (type.kind == Type::Bool  ? weight.dtype == QUENCH_B8
                                    : type.kind == Type::Int ? attribute(QUENCH_I32, QUENCH_I64)
                                                             : attribute(QUENCH_F32, QUENCH_F64));
  }
  auto sizeFits = [](std::optional<int64_t> wanted, int64_t size) {
    return wanted.value_or(size) == size;
  };
  return type.dtype.value_or(weight.dtype) == weight.dtype &&
         (!type.sizes || std::ranges::equal(*type.sizes, weight.sizes, sizeFits));
}

void Importer::countParameters(const Type &type) {
  if (type.kind != Type::Tensor)
    return;
  int64_t count = 1, total = 0;
  bool isKnown = model.parameters && type.sizes;
  for (std::optional<int64_t> size : type.sizes.value_or(Sizes()))
    isKnown = isKnown && size && !llvm::MulOverflow(count, *size, count);
  isKnown = isKnown && !llvm::AddOverflow(*model.parameters, count, total);
  model.parameters = isKnown ? std::optional(total) : std::nullopt;
}

std::optional<StringRef> Importer::weightName(StringRef value) const {
  StringRef path = value.starts_with("self.") ? value.split('.').second : value;
  for (StringRef name : {value, path, withoutSerial(path)})
    if (!name.empty() && weights.contains(name.str()))
      return name;
  return std::nullopt;
}

/// The exporter puts all weights after the arguments. So one that is missing is still known to be
/// a weight, and does not quietly become an argument.
llvm::SmallVector<bool> Importer::findWeightInputs(size_t typedArguments) {
  llvm::SmallVector<bool> isWeight;
  size_t arguments = 0;
  bool amongWeights = false;
  for (const Value &input : graph.body.inputs) {
    bool isTensor = input.type.kind == Type::Tensor, isNamed = isTensor && weightName(input.name);
    bool mayBeWeight = isOnnx && isTensor && arguments >= typedArguments;
    amongWeights |= isNamed || (mayBeWeight && arguments > 0 &&
                                looksLikeWeight(input, graph.body.inputs.size()));
    isWeight.push_back(isNamed || (mayBeWeight && amongWeights));
    arguments += !isWeight.back();
  }
  return isWeight;
}

std::optional<Weight> Importer::bind(const std::string &name, const Type &type, StringRef place) {
  std::string wanted = inputSpelling(type).value_or(
      type.dtype ? std::string(runtime::dtypeName(*type.dtype)) + " Tensor" : "Tensor");
  auto found = weights.find(name);
  bool isFirst = boundWeights.insert(name).second;
  if (isFirst) {
    model.weights.emplace_back(name, wanted);
    countParameters(type);
  }
  if (found != weights.end() && fits(found->second, type))
    return found->second;
  if (found == weights.end() && isBatchCounter(name))
    return Weight::dense(QUENCH_I64, {}, std::string(sizeof(int64_t), 0));
  unsigned line = text.lineNumber(place);
  if (found == weights.end())
    missingWeights.push_back(
        fmt::format("missing: {}, which line {} takes as {}", name, line, wanted));
  else
    unfitWeights.push_back(fmt::format("wrong shape or dtype: {} is {}, but line {} takes {}", name,
                                       found->second.spell(), line, wanted));
  return std::nullopt;
}

/// A recurrent layer reads its parameters through a list, which a state dict does not have.
Attribute Importer::recurrentWeights(StringRef module, const Type &type, StringRef place) {
  auto has = [&](const std::string &name) { return weights.contains(module.str() + name); };
  llvm::SmallVector<Attribute> items;
  for (int layer = 0; layer == 0 || has(fmt::format("weight_ih_l{}", layer)); ++layer)
    for (const char *direction : {"", "_reverse"})
      for (StringRef part : {"weight_ih", "weight_hh", "bias_ih", "bias_hh", "weight_hr"}) {
        bool isUsed = part == "weight_hr"        ? has("weight_hr_l0")
                      : part.starts_with("bias") ? has("bias_ih_l0") || has("bias_hh_l0")
                                                 : true;
        if (isUsed && (!*direction || has("weight_ih_l0_reverse")))
          items.push_back(
              tensor(bind(fmt::format("{}{}_l{}{}", module.str(), part.str(), layer, direction),
                          {Type::Tensor}, place)));
      }
  return container(type, items);
}

Attribute Importer::attributeValue(const std::string &name, const Type &type, StringRef place) {
  const Type &inner = type.withoutOptional();
  StringRef field = StringRef(name).substr(name.rfind('.') + 1);
  bool isGiven = weights.contains(name);
  if (type.kind == Type::None)
    return builder.getUnitAttr();
  if (field == "training" && type.kind == Type::Bool && !isGiven)
    return builder.getBoolAttr(false);
  if (field == "_flat_weights" && type.kind == Type::List)
    return recurrentWeights(StringRef(name).drop_back(field.size()), type, place);
  if (type.kind == Type::Optional && inner.kind == Type::Tensor && !isGiven && !weights.empty()) {
    model.warnings.push_back(
        {at(place), name + " is not among the weights, and is taken to be None"});
    return builder.getUnitAttr();
  }
  if (inner.kind == Type::Tensor)
    return tensor(bind(name, inner, place));
  if (inner.kind == Type::Bool || inner.kind == Type::Int || inner.kind == Type::Float) {
    if (std::optional<Weight> number = bind(name, inner, place))
      return elementOf(builder, *number, 0);
  } else {
    gap(place, "the value of the attribute " + name,
        "print the graph of torch.jit.freeze(model), or compile the archive");
  }
  return ts::OpaqueAttr::get(context, "an attribute whose value was not printed");
}

static std::string objectName(StringRef path) { return ("object$" + path).str(); }

mlir::Type Importer::addInstance(const std::string &path) {
  if (Instance *&instance = instancesByPath[path]; !instance)
    instance = &instances.emplace_back(Instance{path});
  return ts::ObjectType::get(context, path);
}

mlir::Type Importer::useAttribute(const Node &node, StringRef name, mlir::Value object) {
  auto objectType = dyn_cast<ts::ObjectType>(object.getType());
  if (!objectType || objectType.getName().starts_with("Enum<"))
    throw Misprint{node.inputs[0], "this value is no object"};
  Instance *instance = instancesByPath.lookup(objectType.getName());
  if (!instance) {
    classes[objectType.getName()].insert(name);
    return node.outputs.empty() ? nullptr : type(node.outputs[0].type);
  }
  Attribute &value = instance->fields[name];
  if (node.outputs.empty())
    return nullptr;
  const Type &printed = node.outputs[0].type;
  std::string path = instance->path + "." + name.str();
  if (printed.kind == Type::Class) {
    value = mlir::FlatSymbolRefAttr::get(context, objectName(path));
    return addInstance(path);
  }
  if (!value)
    value = attributeValue(StringRef(path).split('.').second.str(), printed, node.kind);
  return type(printed);
}

/// Each module has a class of its own, with the attributes that the graph uses of it.
void Importer::declareInstances() {
  for (Instance &instance : instances) {
    llvm::SmallVector<StringRef> names;
    llvm::SmallVector<Attribute> values;
    for (auto [name, value] : instance.fields) {
      names.push_back(name);
      values.push_back(value ? value : builder.getUnitAttr());
      // An attribute that is only ever written needs no weight, but may have one.
      boundWeights.insert(StringRef(instance.path + "." + name.str()).split('.').second);
    }
    bool isRoot = &instance == &instances.front();
    mlir::NamedAttrList methods;
    if (isRoot)
      methods.set("forward", mlir::FlatSymbolRefAttr::get(context, "forward"));
    declarations.declareClass(instance.path, names, methods.getAttrs());
    Attribute object = declarations.global(objectName(instance.path),
                                           ts::ObjectType::get(context, instance.path), values);
    if (isRoot)
      declarations.module()->setAttr(ts::kRootAttribute, object);
  }
}

bool Importer::checkWeights(StringRef path) {
  Remark remark{builder.getUnknownLoc(), path.str() + " does not fit the graph", missingWeights};
  if (path.empty()) {
    remark.message = "the printed graph does not hold its weights; give them with --weights";
    if (isOnnx)
      remark.notes.emplace_back(kOnnxAdvice);
    if (!missingWeights.empty())
      model.gaps.push_back(remark);
    return true;
  }
  llvm::append_range(remark.notes, unfitWeights);
  for (const auto &[name, weight] : weights)
    if (!boundWeights.contains(name) && !isBatchCounter(name))
      remark.notes.push_back(fmt::format("left over: {}, which is {}", name, weight.spell()));
  if (remark.notes.empty())
    return true;
  // A weight may be left over only because the code that reads it was not printed.
  for (const Remark &gap : model.gaps)
    gap.emit(mlir::DiagnosticSeverity::Error);
  remark.emit(mlir::DiagnosticSeverity::Error);
  return false;
}

} // namespace quench::printed
