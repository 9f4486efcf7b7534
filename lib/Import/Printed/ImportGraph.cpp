// Translates a graph's functions, values and types.
#include "lib/Import/Printed/Importer.h"

#include "dialects/ts/Unchecked.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

using llvm::SmallVector;
using llvm::Twine;

namespace quench::printed {

void walk(const Block &block, llvm::function_ref<void(const Block &)> visit) {
  visit(block);
  for (const Node &node : block.nodes)
    for (const Block &inner : node.blocks)
      walk(inner, visit);
}

static std::optional<size_t> rankOf(const Value &value) {
  return value.type.sizes ? std::optional(value.type.sizes->size()) : std::nullopt;
}

/// As ts::kPrintedAttribute has it.
static mlir::Attribute printedType(mlir::Builder &builder, const Type &type) {
  if (type.kind != Type::Tensor)
    return builder.getArrayAttr(llvm::map_to_vector(
        type.items, [&](const Type &item) { return printedType(builder, item); }));
  if (!type.sizes)
    return builder.getUnitAttr();
  SmallVector<int64_t> numbers{type.dtype ? *type.dtype : ts::kNotPrinted};
  for (std::optional<int64_t> size : *type.sizes)
    numbers.push_back(size.value_or(ts::kNotPrinted));
  return builder.getDenseI64ArrayAttr(numbers);
}

StringRef withoutSerial(StringRef name) {
  auto [stem, serial] = name.rsplit('.');
  return !serial.empty() && llvm::all_of(serial, llvm::isDigit) ? stem : name;
}

Importer::Importer(mlir::MLIRContext *context, const Text &text, const Graph &graph,
                   const Weights &weights, ImportedModel &model)
    : context(context), text(text), graph(graph), weights(weights), model(model),
      declarations(context), builder(declarations), versions(versionsOf(graph, text.all())) {
  declarations.module()->setAttr(ts::kUncheckedAttribute, builder.getUnitAttr());
  walk(graph.body, [&](const Block &block) {
    for (const Value &input : block.inputs) {
      ranks[input.name] = rankOf(input);
      dtypes[input.name] = input.type.dtype;
    }
    for (const Node &node : block.nodes) {
      isOnnx |= node.kind.starts_with("onnx::");
      for (StringRef input : node.inputs)
        firstUsers.try_emplace(input, &node);
      for (const Value &output : node.outputs) {
        ranks[output.name] = node.kind == "onnx::Shape" ? 1 : rankOf(output);
        dtypes[output.name] = output.type.dtype;
      }
    }
  });
}

void Importer::run(StringRef weightsPath, size_t typedArguments) {
  if (graph.cutOff)
    model.cutOff = {at(*graph.cutOff),
                    fmt::format("the graph is cut off: its text ends in line {}, before `return`",
                                text.lineNumber(*graph.cutOff))};
  if (graph.next)
    model.warnings.push_back(
        {at(*graph.next), "another graph starts here; only the first is read"});
  function(graph.body, "forward", findWeightInputs(typedArguments));
  for (const auto &[kind, subgraph] : graph.subgraphs) // The underscore makes it no method.
    function(subgraph, ("_" + kind).str(), SmallVector<bool>(subgraph.inputs.size(), false));
  declareClasses();
  declareInstances();
  if (!roundedConstants.empty())
    model.warnings.push_back({at(roundedConstants[0]),
                              roundedConstants.size() == 1
                                  ? "print may have rounded this constant"
                                  : fmt::format("print may have rounded this constant and {} more",
                                                roundedConstants.size() - 1),
                              {isOnnx ? kOnnxAdvice
                                      : "for an exact value, give a weight with the name of a "
                                        "tensor, or write out a number; or compile the archive"}});
  if (graph.cutOff || checkWeights(weightsPath))
    model.module = declarations.takeModule();
}

void Importer::function(const Block &block, StringRef name, llvm::ArrayRef<bool> isWeight) {
  auto function = declarations.create<mlir::func::FuncOp>(at(block.place), name,
                                                          builder.getFunctionType({}, {}));
  mlir::Block *entry = function.addEntryBlock();
  builder.setInsertionPointToEnd(entry);
  scope.clear();
  SmallVector<mlir::DictionaryAttr> attributes;
  llvm::StringSet<> names;
  for (auto [index, input] : llvm::enumerate(block.inputs)) {
    builder.setLoc(at(input.name));
    if (isWeight[index]) {
      StringRef weight = weightName(input.name).value_or(input.name);
      define(input, tensorValue(bind(weight.str(), input.type, input.name)));
      continue;
    }
    bool isSelf = index == 0 && input.type.kind == Type::Class && &block == &graph.body;
    define(input,
           entry->addArgument(isSelf ? addInstance("self") : type(input.type), builder.getLoc()));
    StringRef stem = withoutSerial(input.name);
    mlir::NamedAttrList own;
    own.set(ts::kNameAttribute,
            builder.getStringAttr(names.insert(stem).second ? stem : input.name));
    if (std::optional<std::string> spelling = inputSpelling(input.type))
      own.set(ts::kInputTypeAttribute, builder.getStringAttr(*spelling));
    own.set(ts::kPrintedAttribute, printedType(builder, input.type));
    attributes.push_back(own.getDictionary(context));
  }

  Values results = body(block);
  if (block.isWhole && results.empty())
    results = {builder.constant(builder.getUnitAttr(), builder.getNoneType())};
  if (results.size() > 1)
    results = {builder.create<ts::BuildOp>(
        builder.getTupleType(mlir::ValueRange(results).getTypes()), results)};
  builder.create<ts::YieldOp>(results);
  function.setType(
      builder.getFunctionType(entry->getArgumentTypes(), mlir::ValueRange(results).getTypes()));
  function.setAllArgAttrs(attributes);
}

Importer::Values Importer::body(const Block &block) {
  for (const Node &next : block.nodes) {
    builder.setLoc(at(next.kind));
    Values results = node(next);
    if (results.size() != next.outputs.size())
      throw Misprint{next.kind, fmt::format("expected {} results", results.size())};
    for (auto [output, result] : llvm::zip(next.outputs, results))
      define(output, result);
    if (&block == &graph.body && !results.empty())
      expectPrinted(next, results[0].getDefiningOp());
  }
  Values yielded;
  for (StringRef name : block.outputs)
    yielded.push_back(lookUp(name).value);
  for (const Node &past : block.nodes)
    for (const Value &output : past.outputs)
      scope.erase(output.name);
  for (const Value &input : block.inputs)
    scope.erase(input.name);
  return yielded;
}

void Importer::expectPrinted(const Node &node, mlir::Operation *op) {
  SmallVector<mlir::Attribute> types;
  // With ceil_mode, ONNX's inference counts a last window that PyTorch and ONNX Runtime leave out.
  bool isDoubtful = node.attribute("ceil_mode") == "1" ||
                    llvm::any_of(node.inputs, [&](auto in) { return doubtfulSizes.contains(in); });
  for (auto [name, type] : node.outputs) {
    if (isDoubtful)
      doubtfulSizes.insert(name);
    if (isDoubtful && type.sizes)
      type.sizes = Sizes(type.sizes->size());
    // Between its nodes, the exporter leaves dtypes as they were before it put in casts, and does
    // not tell a number from a vector of one.
    if (isOnnx && !llvm::is_contained(graph.body.outputs, name)) {
      type.dtype.reset();
      if (type.sizes == Sizes() || type.sizes == Sizes{1})
        type.sizes.reset();
    }
    // Masks were bytes up to PyTorch 1.1. As bools, they differ only in their sums.
    if (type.dtype == QUENCH_U8 && !node.kind.starts_with("aten::add"))
      type.dtype.reset();
    types.push_back(printedType(builder, type));
  }
  if (llvm::any_of(types, llvm::IsaPred<mlir::DenseI64ArrayAttr>))
    op->setAttr(ts::kPrintedAttribute, builder.getArrayAttr(types));
}

// Old versions give None the type of the argument that it is passed for, and the ONNX exporter
// leaves on a tensor the type that it had in TorchScript.
const Type &Importer::trueType(const Type &printed, mlir::Type actual) {
  static const Type none{Type::None}, integer{Type::Int}, tensor{Type::Tensor},
      tensors{Type::List, {tensor}};
  if (isa<mlir::NoneType>(actual))
    return printed.kind == Type::Optional ? printed : none;
  if (isa<ts::ObjectType>(actual) || type(printed) == actual ||
      type(printed.withoutOptional()) == actual)
    return printed;
  return isa<ts::TensorType>(actual) ? tensor : isa<ts::ListType>(actual) ? tensors : integer;
}

void Importer::define(const Value &value, mlir::Value result) {
  Defined defined{result, &trueType(value.type, result.getType())};
  if (!scope.try_emplace(value.name, defined).second)
    throw Misprint{value.name, ("%" + value.name + " is defined twice").str()};
}

const Importer::Defined &Importer::lookUp(StringRef name) const {
  auto found = scope.find(name);
  if (found == scope.end())
    throw Misprint{name, ("%" + name + " is not defined; is a line missing before this?").str()};
  return found->second;
}

mlir::Type Importer::type(const Type &type) {
  auto items = llvm::map_to_vector(type.items, [&](const Type &item) { return this->type(item); });
  switch (type.kind) {
  case Type::None:
    return builder.getNoneType();
  case Type::Bool:
    return builder.getI1Type();
  case Type::Int:
    return builder.getI64Type();
  case Type::Float:
    return builder.getF64Type();
  case Type::Complex:
    return mlir::ComplexType::get(builder.getF64Type());
  case Type::Number:
    return ts::NumberType::get(context);
  case Type::Str:
    return ts::StrType::get(context);
  case Type::Device:
    return ts::DeviceType::get(context);
  case Type::Any:
    return ts::AnyType::get(context);
  case Type::Tensor:
    return ts::TensorType::get(context);
  case Type::List:
    return ts::ListType::get(context, items[0]);
  case Type::Optional:
    return ts::UnionType::get(context, {items[0], builder.getNoneType()});
  case Type::Tuple:
    return builder.getTupleType(items);
  case Type::Dict:
    return ts::DictType::get(context, items[0], items[1]);
  case Type::Union:
    return ts::UnionType::get(context, items);
  case Type::Future:
    return items[0];
  case Type::Enum: { // No class can have this name.
    auto object = ts::ObjectType::get(context, ("Enum<" + type.name + ">").str());
    classes[object.getName()].insert("name");
    classes[object.getName()].insert("value");
    return object;
  }
  case Type::Class:
    classes[type.name];
    return ts::ObjectType::get(context, type.name);
  case Type::Other:
    return ts::OpaqueType::get(context, type.name);
  }
}

/// A class has the fields that the graph uses, and no methods.
void Importer::declareClasses() {
  for (auto &[name, fields] : classes)
    declarations.declareClass(name, fields.getArrayRef(), {});
}

void Importer::gap(StringRef place, const Twine &message, const Twine &advice) {
  model.gaps.push_back(
      {at(place), ("the printed graph does not hold " + message).str(), {advice.str()}});
}

} // namespace quench::printed
