// Translates the nodes of TorchScript's language, and the calls of its operators.
#include "lib/Import/Printed/Importer.h"
#include "lib/Import/TorchScript/Schemas.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <fmt/format.h>

using llvm::SmallVector;
using mlir::Operation;
using mlir::TypeRange;
using mlir::ValueRange;

namespace quench::printed {
namespace {

constexpr const char *kInline = "print `inlined_graph` instead of `graph`";

void require(const Node &node, bool holds) {
  if (!holds)
    throw Misprint{node.kind, node.kind.str() + " does not take these inputs, results or blocks"};
}

void requireCounts(const Node &node, size_t inputs, size_t outputs) {
  require(node, node.inputs.size() == inputs && node.outputs.size() == outputs);
}

StringRef attributeOf(const Node &node, StringRef name) {
  if (std::optional<StringRef> text = node.attribute(name))
    return *text;
  throw Misprint{node.kind, (node.kind + " needs the attribute '" + name + "'").str()};
}

StringRef nameOf(const Node &node) { return attributeOf(node, "name").trim('"'); }

size_t countOf(const Node &node, StringRef name) {
  size_t count = 0;
  if (StringRef text = attributeOf(node, name); text.getAsInteger(10, count))
    throw Misprint{text, "expected a number"};
  return count;
}

/// What early versions of PyTorch 1 called an operator.
StringRef currentName(StringRef kind) {
  return llvm::StringSwitch<StringRef>(kind)
      .Case("prim::Bool", "aten::Bool")
      .Case("prim::Int", "aten::Int")
      .Case("prim::Float", "aten::Float")
      .Case("prim::ImplicitTensorToNum", "aten::ScalarImplicit")
      .Case("prim::shape", "aten::size")
      .Default(kind);
}

bool fitsBuild(StringRef kind, mlir::Type type, size_t count) {
  if (auto tuple = dyn_cast<mlir::TupleType>(type))
    return kind == "prim::TupleConstruct" && tuple.size() == count;
  if (isa<ts::DictType>(type))
    return kind == "prim::DictConstruct" && count % 2 == 0;
  return kind == "prim::ListConstruct" ? isa<ts::ListType>(type)
                                       : isa<ts::ObjectType>(type) && count == 0;
}

} // namespace

Importer::Values Importer::node(const Node &node) {
  Values in;
  for (StringRef name : node.inputs)
    in.push_back(lookUp(name).value);
  if (llvm::is_contained({"prim::Constant", "prim::None", "prim::Undefined", "onnx::Constant"},
                         node.kind)) {
    requireCounts(node, 0, 1);
    return {node.kind == "onnx::Constant" ? onnxConstant(node) : constantNode(node)};
  }
  if (node.kind.starts_with("onnx::"))
    return onnxNode(node, in)->getResults();
  auto types = llvm::map_to_vector(node.outputs, [&](const Value &v) { return type(v.type); });
  if (std::optional<Construct> construct = constructOf(node.kind)) {
    ConstructAttributes attributes = checkConstruct(node, *construct, types, in);
    return buildConstruct(builder, builder.getLoc(), *construct, types, in, attributes)
        ->getResults();
  }
  Operation *op = languageNode(node, types, in);
  op = op ? op : callNode(node, types, in);
  return (op ? op : operatorNode(node, types, in))->getResults();
}

void Importer::region(const Block &block, mlir::Region &target, size_t yields,
                      llvm::function_ref<Values(mlir::Block &)> enter,
                      llvm::function_ref<void(Values &)> leave) {
  mlir::OpBuilder::InsertionGuard guard(builder);
  mlir::Block *entry = builder.createBlock(&target);
  Values inputs = enter ? enter(*entry) : Values();
  if (block.isWhole && (inputs.size() != block.inputs.size() || block.outputs.size() != yields))
    throw Misprint{block.place, fmt::format("this block must take {} values and yield {}",
                                            inputs.size(), yields)};
  for (auto [input, value] : llvm::zip(block.inputs, inputs))
    define(input, value);
  Values results = body(block);
  if (leave && block.isWhole)
    leave(results);
  builder.create<ts::YieldOp>(results);
}

Operation *Importer::ifNode(const Node &node, TypeRange types, mlir::Value condition) {
  require(node, node.blocks.size() == 2 || graph.cutOff);
  auto op = builder.create<ts::IfOp>(types, condition);
  for (auto [block, target] : llvm::zip(node.blocks, op->getRegions()))
    region(block, target, types.size());
  return op;
}

Operation *Importer::loopNode(const Node &node, TypeRange types, ValueRange in) {
  require(node, in.size() == types.size() + 2 && in[0].getType().isInteger(64) &&
                    in[1].getType().isInteger(1) && (node.blocks.size() == 1 || graph.cutOff));
  auto op = builder.create<ts::LoopOp>(types, in[0], in[1], in.drop_front(2));
  for (const Block &block : llvm::ArrayRef(node.blocks).take_front()) {
    auto enter = [&](mlir::Block &entry) {
      entry.addArgument(builder.getI64Type(), builder.getLoc());
      for (const Value &input : llvm::ArrayRef(block.inputs).take_front(types.size() + 1))
        if (&input != &block.inputs[0])
          entry.addArgument(type(input.type), at(input.name));
      return Values(entry.getArguments());
    };
    region(block, op.getBodyRegion(), types.size() + 1, enter,
           [&](Values &yielded) { require(node, yielded[0].getType().isInteger(1)); });
  }
  return op;
}

mlir::Value Importer::integerAttribute(const Node &node, StringRef name) {
  Cursor cursor(attributeOf(node, name));
  mlir::Value value = builder.constant(literal(cursor, {Type::Int}, 0), builder.getI64Type());
  require(node, cursor.rest.empty());
  return value;
}

ConstructAttributes Importer::checkConstruct(const Node &node, Construct construct,
                                             llvm::MutableArrayRef<mlir::Type> types,
                                             ValueRange in) {
  switch (construct) {
  case Construct::Uninitialized:
    requireCounts(node, 0, 1);
    return {};
  case Construct::Build:
    require(node, types.size() == 1 && fitsBuild(node.kind, types[0], in.size()));
    return {};
  case Construct::Unpack: {
    require(node, in.size() == 1);
    auto tuple = dyn_cast<mlir::TupleType>(in[0].getType());
    require(node, tuple ? tuple.size() == types.size() : isa<ts::ListType>(in[0].getType()));
    return {};
  }
  case Construct::TupleSlice: {
    requireCounts(node, 1, 1);
    auto tuple = dyn_cast<mlir::TupleType>(in[0].getType());
    size_t begin = countOf(node, "beg"), end = countOf(node, "end");
    require(node, tuple && begin <= end && end <= tuple.size() &&
                      fitsBuild("prim::TupleConstruct", types[0], end - begin));
    return {.begin = begin, .end = end};
  }
  case Construct::GetAttr:
    requireCounts(node, 1, 1);
    types[0] = useAttribute(node, nameOf(node), in[0]);
    return {nameOf(node)};
  case Construct::SetAttr:
    requireCounts(node, 2, 0);
    useAttribute(node, nameOf(node), in[0]);
    return {nameOf(node)};
  case Construct::EnumValue:
    gap(node.kind, "the values of an enum", "compile the archive instead");
    [[fallthrough]];
  case Construct::EnumName:
  case Construct::Cast:
    requireCounts(node, 1, 1);
    return {};
  case Construct::IsInstance: {
    requireCounts(node, 1, 1);
    ConstructAttributes attributes;
    Cursor cursor(attributeOf(node, "types"));
    cursor.expect("[");
    cursor.sequence("]", [&] { attributes.tested.push_back(type(parseType(cursor))); });
    return attributes;
  }
  case Construct::Raise:
    require(node, !in.empty() && isa<ts::StrType>(in[0].getType()) && types.empty());
    return {};
  case Construct::CallMethod:
    require(node, !in.empty());
    gap(node.kind, "the method '" + nameOf(node) + "' that it calls", kInline);
    return {nameOf(node)};
  }
}

Operation *Importer::languageNode(const Node &node, TypeRange types, ValueRange in) {
  if (node.kind == "prim::If") {
    require(node, in.size() == 1 && in[0].getType().isInteger(1));
    return ifNode(node, types, in[0]);
  }
  if (node.kind == "prim::Loop")
    return loopNode(node, types, in);
  if (node.kind != "prim::ConstantChunk")
    return nullptr;
  require(node, in.size() == 1 && isa<ts::TensorType>(in[0].getType()));
  Values arguments{in[0], integerAttribute(node, "chunks"), integerAttribute(node, "dim")};
  auto chunks = builder.create<ts::OperatorCallOp>(ts::ListType::get(context, in[0].getType()),
                                                   "aten::chunk", arguments);
  return builder.create<ts::UnpackOp>(types, chunks.getResult(0));
}

/// Of all that a graph calls, print shows only the subgraphs.
Operation *Importer::callNode(const Node &node, TypeRange types, ValueRange in) {
  if (auto found = graph.subgraphs.find(node.kind); found != graph.subgraphs.end()) {
    const Block &callee = found->second;
    require(node, graph.cutOff ||
                      (in.size() == callee.inputs.size() && types.size() == callee.outputs.size()));
    return builder.create<ts::InvokeOp>(types, ("_" + node.kind).str(), in);
  }
  if (node.kind == "prim::Enter" || node.kind == "prim::Exit") {
    requireCounts(node, 1, 1);
    if (!lookUp(node.inputs[0]).type->name.contains("torch.autograd.grad_mode."))
      gap(node.kind, "the methods of this context manager", "compile the archive instead");
    // TorchScript's only such class is no_grad.
    mlir::Type flag = builder.getI1Type();
    mlir::Value mode = builder.create<ts::ConstantOp>(flag, builder.getBoolAttr(false));
    if (node.kind == "prim::Enter")
      gradModes.push_back(
          builder.create<ts::OperatorCallOp>(flag, "aten::is_grad_enabled", mlir::ValueRange())
              .getResult(0));
    else if (!gradModes.empty() && gradModes.back().getParentBlock() == builder.getBlock())
      mode = gradModes.pop_back_val();
    builder.create<ts::OperatorCallOp>(mlir::TypeRange(), "aten::set_grad_enabled", mode);
    return builder.create<ts::UninitializedOp>(types[0]);
  }
  if (node.kind == "prim::CallFunction")
    gap(node.kind, "the function that it calls", kInline);
  else if (node.kind.starts_with("^"))
    gap(node.kind, "the Python function " + node.kind.drop_front(), "script that function too");
  else
    return nullptr;
  return builder.create<ts::OperatorCallOp>(types, node.kind, in);
}

Operation *Importer::operatorNode(const Node &node, TypeRange types, Values in) {
  static const Type integer{Type::Int};
  StringRef kind = currentName(node.kind);
  if (!hasSchemas(kind))
    return callWithKeywords(node, types, in);
  auto operands = llvm::map_to_vector(node.inputs, [&](StringRef v) { return lookUp(v).type; });
  bool hasAttributes = node.attributes.size() > node.attribute("warn_id").has_value();
  if (kind == "prim::TupleIndex" && node.attribute("index")) {
    in.push_back(integerAttribute(node, "index"));
    operands.push_back(&integer);
    hasAttributes = false;
  }

  keepMeaning(node, kind, in, operands);
  std::optional<Overload> overload = findOverload(context, kind, operands, types.size());
  if (!overload || hasAttributes || !node.blocks.empty()) {
    auto spelled = llvm::map_to_vector(in, [](mlir::Value v) { return ts::spell(v.getType()); });
    model.gaps.push_back({builder.getLoc(), fmt::format("no overload of {} takes ({}){}",
                                                        kind.str(), llvm::join(spelled, ", "),
                                                        hasAttributes ? " and attributes" : "")});
    return builder.create<ts::OperatorCallOp>(types, (kind + "?").str(), in);
  }
  if (isOnnx && overload->writes)
    model.gaps.push_back({builder.getLoc(), "a graph of onnx:: nodes cannot write to a value"});
  for (auto [value, type] : overload->defaults)
    in.push_back(builder.constant(value, type));
  return builder.create<ts::OperatorCallOp>(types, overload->name, in);
}

Operation *Importer::callWithKeywords(const Node &node, TypeRange types, Values in) {
  SmallVector<StringRef> keywords;
  for (auto [name, text] : node.attributes) {
    if (name == "onnx_name")
      continue;
    keywords.push_back(name);
    if (Cursor cursor(text); node.kind == "onnx::ConstantOfShape" && !node.outputs.empty()) {
      Value value{text, {.kind = Type::Tensor, .dtype = node.outputs[0].type.dtype}};
      in.push_back(tensorValue(tensorConstant(cursor, value)));
    } else {
      in.push_back(untypedConstant(text));
    }
  }
  auto op = builder.create<ts::OperatorCallOp>(types, node.kind, in);
  if (!keywords.empty())
    op.setKeywordsAttr(builder.getStrArrayAttr(keywords));
  return op;
}

} // namespace quench::printed
