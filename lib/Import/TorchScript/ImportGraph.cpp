// Translates a graph's nodes and blocks.
#include "lib/Import/Builder/Constructs.h"
#include "lib/Import/TorchScript/Importer.h"
#include "lib/Import/TorchScript/Loading/StubSchemas.h"
#include "lib/Import/TorchScript/Locations.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <torch/csrc/jit/ir/constants.h>

namespace quench {

using llvm::SmallVector;
using llvm::StringRef;
using mlir::Location;
using mlir::ValueRange;
namespace prim = c10::prim;

class GraphImporter {
public:
  explicit GraphImporter(Importer &importer) : importer(importer), builder(importer.context) {}

  void block(jit::Block *source, mlir::Region &region, Location location) {
    mlir::OpBuilder::InsertionGuard guard(builder);
    mlir::Block *target = builder.createBlock(&region);
    for (jit::Value *input : source->inputs())
      values[input] = target->addArgument(importer.type(input->type()), location);
    for (jit::Node *next : source->nodes()) {
      if (next->kind() == prim::Constant && next->output()->type()->cast<c10::FunctionType>())
        continue;
      Location own = nearestLocation(importer.context, next);
      location = mlir::isa<mlir::UnknownLoc>(own) ? location : withCallers(own, next);
      ValueRange results = node(next, location)->getResults();
      for (auto [output, result] : llvm::zip(next->outputs(), results))
        values[output] = result;
    }
    builder.create<ts::YieldOp>(location, lookUp(source->outputs()));
  }

private:
  SmallVector<mlir::Value> lookUp(c10::ArrayRef<jit::Value *> inputs) {
    return mapAll(inputs, [&](jit::Value *input) { return values.at(input); });
  }

  mlir::Operation *constant(jit::Node *node, mlir::Type type, Location at) {
    c10::IValue value = jit::toIValue(node->output()).value();
    // A list in the code has no identity to keep, as the front end never lets one be changed. A
    // long one gets one all the same, so that it is made only once.
    constexpr size_t kMaxInlineItems = 4096;
    mlir::Attribute attribute = value.isList() && value.toListRef().size() <= kMaxInlineItems
                                    ? importer.constants(value.toListRef().vec())
                                    : importer.constant(value);
    return builder.create<ts::ConstantOp>(at, type, attribute);
  }

  mlir::Operation *callFunction(jit::Node *node, mlir::TypeRange types, Location at) {
    jit::Function *callee = node->input(0)->type()->expectRef<c10::FunctionType>().function();
    SmallVector<mlir::Value> arguments = lookUp(node->inputs().slice(1));
    if (auto found = importer.primitives.find(callee); found != importer.primitives.end())
      return builder.create<ts::OperatorCallOp>(at, types, found->second, arguments);
    if (!callee->isGraphFunction())
      return builder.create<ts::OperatorCallOp>(at, types, callee->qualname().qualifiedName(),
                                                arguments);
    return builder.create<ts::InvokeOp>(at, types, importer.function(*callee).getValue(),
                                        arguments);
  }

  ConstructAttributes attributesOf(jit::Node *node) {
    ConstructAttributes attributes;
    if (node->hasAttribute(c10::attr::name))
      attributes.name = node->s(c10::attr::name);
    if (node->kind() == prim::TupleSlice) {
      attributes.begin = node->i(c10::attr::beg);
      attributes.end = node->i(c10::attr::end);
    }
    if (node->kind() == prim::isinstance)
      for (const c10::TypePtr &type : node->tys(c10::attr::types))
        attributes.tested.push_back(importer.type(type));
    return attributes;
  }

  mlir::Operation *node(jit::Node *node, Location at) {
    auto types = mapAll(node->outputs(), [&](jit::Value *v) { return importer.type(v->type()); });
    if (node->kind() == prim::CallFunction)
      return callFunction(node, types, at);
    SmallVector<mlir::Value> in = lookUp(node->inputs());
    if (std::optional<Construct> construct = constructOf(node->kind().toQualString()))
      return buildConstruct(builder, at, *construct, types, in, attributesOf(node));
    switch (node->kind()) {
    case prim::Constant:
      return constant(node, types[0], at);
    case prim::Enter:
    case prim::Exit: {
      bool exits = node->kind() == prim::Exit;
      if (exits)
        in.append(3,
                  builder.create<ts::ConstantOp>(at, builder.getNoneType(), builder.getUnitAttr()));
      return builder.create<ts::MethodCallOp>(at, types, exits ? "__exit__" : "__enter__", in,
                                              /*with=*/true);
    }
    case prim::fork:
      return builder.create<ts::InvokeOp>(
          at, types, importer.schedule("forked", node->g(c10::attr::Subgraph), nullptr).getValue(),
          in, /*fork=*/true);
    case prim::If: {
      auto op = builder.create<ts::IfOp>(at, types, in[0]);
      block(node->blocks()[0], op.getThenRegion(), at);
      block(node->blocks()[1], op.getElseRegion(), at);
      return op;
    }
    case prim::Loop: {
      auto op = builder.create<ts::LoopOp>(at, types, in[0], in[1], ValueRange(in).drop_front(2));
      block(node->blocks()[0], op.getBodyRegion(), at);
      return op;
    }
    default:
      const c10::FunctionSchema *schema = node->maybeSchema();
      std::vector<llvm::StringRef> keywords =
          schema ? keywordsOfStub(*schema) : std::vector<llvm::StringRef>();
      auto op = builder.create<ts::OperatorCallOp>(
          at, types,
          schema && keywords.empty() ? operatorName(*schema) : node->kind().toQualString(), in);
      if (!keywords.empty())
        op.setKeywordsAttr(builder.getStrArrayAttr(keywords));
      return op;
    }
  }

  Importer &importer;
  mlir::OpBuilder builder;
  llvm::DenseMap<jit::Value *, mlir::Value> values;
};

void Importer::define(const PendingFunction &pending) {
  auto types = [&](c10::ArrayRef<jit::Value *> values) {
    return mapAll(values, [&](jit::Value *value) { return type(value->type()); });
  };
  jit::Graph &graph = *pending.graph;
  mlir::FunctionType signature =
      declarations.getFunctionType(types(graph.inputs()), types(graph.outputs()));
  Location location = locationOf(context, graph.param_node()->sourceRange());
  auto op = declarations.create<mlir::func::FuncOp>(location, pending.name.getValue(), signature);
  if (pending.schema)
    for (auto [index, argument] : llvm::enumerate(pending.schema->arguments())) {
      op.setArgAttr(index, ts::kNameAttribute, declarations.getStringAttr(argument.name()));
      if (const std::optional<c10::IValue> &value = argument.default_value())
        op.setArgAttr(index, ts::kDefaultAttribute, constant(*value));
    }
  GraphImporter(*this).block(graph.block(), op.getBody(), location);
}

} // namespace quench
