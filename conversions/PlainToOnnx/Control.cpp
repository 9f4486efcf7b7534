// Blocks, branches, loops and checks.
//
// A check is a Gather that goes out of range. Each graph's checks end in one result that the graph
// around it depends on, so that no runtime drops them.
#include "conversions/PlainToOnnx/Elementwise.h"
#include "conversions/PlainToOnnx/Translator.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace quench::onnx_exit {

Port portOf(Wire wire, Type type) {
  auto tensor = dyn_cast<nd::TensorType>(type);
  return {wire, llvm::to_vector(tensor ? tensor.getShape() : ArrayRef<int64_t>())};
}

/// A subgraph's output must come from a node of its own.
static void addOutput(GraphBuilder &g, Wire wire, bool isSequence = false) {
  g.graph->outputs.push_back(
      {.wire = g.node("Identity", wire, wire->element)->outputs[0], .isSequence = isSequence});
}

Wire Translator::finishChecks() {
  // ONNX Runtime starts with the inputs that come last, and the first check must be the first to
  // fail.
  Wires results;
  std::vector<Check> all = std::exchange(checks, {});
  for (auto &[wire, message] : llvm::reverse(all)) {
    if (message.empty()) {
      results.push_back(g.node("Neg", g.op("Neg", wire), wire->element)->outputs[0]);
      continue;
    }
    Wire fails = g.op("Not", wire);
    Wire index = g.cast(isReached ? g.op("And", {fails, isReached}) : fails, g.getI32Type());
    Node *node = g.node("Gather", {g.integers(1, g.getI32Type()), index}, g.getI32Type());
    node->name = message;
    results.push_back(node->outputs[0]);
  }
  return results.empty() ? nullptr : results.size() == 1 ? results[0] : g.op("Min", results);
}

Wires Translator::branch(Wire condition, function_ref<Wires(bool)> side) {
  Graph *arms[] = {g.newGraph(), g.newGraph()};
  Wire verdicts[2];
  for (auto [arm, verdict] : llvm::zip_equal(arms, verdicts)) {
    llvm::SaveAndRestore inside(g.graph, arm);
    llvm::SaveAndRestore own(checks, {});
    llvm::SaveAndRestore reached(isReached, arm == arms[0] ? condition : g.op("Not", condition));
    for (Wire result : side(arm == arms[0]))
      addOutput(g, result);
    verdict = finishChecks();
  }
  bool hasChecks = verdicts[0] || verdicts[1];
  SmallVector<Type> elements;
  for (auto [arm, verdict] : llvm::zip_equal(arms, verdicts))
    if (llvm::SaveAndRestore inside(g.graph, arm); hasChecks)
      addOutput(g, verdict ? verdict : g.integer(1, g.getI32Type()));
  for (Port &output : arms[0]->outputs)
    elements.push_back(output.wire->element);
  Node *node = g.node("If", condition, elements);
  node->bodies = {{"then_branch", arms[0]}, {"else_branch", arms[1]}};
  if (hasChecks)
    check(node->outputs.back(), "");
  return node->outputs;
}

Wires Translator::translate(scf::IfOp op) {
  return branch(whole(op.getCondition()), [&](bool holds) {
    Region &region = op->getRegion(!holds);
    return region.empty() ? Wires() : run(region.front(), {});
  });
}

/// Where would broadcast two tensors against each other.
Wires Translator::translate(arith::SelectOp op) {
  Wires all = wholes(op->getOperands());
  if (!nd::isTensor(op))
    return {apply(g, nd::Function::Select, all)};
  return branch(all[0], [&](bool holds) { return Wires{all[holds ? 1 : 2]}; });
}

Wires Translator::loop(Wire count, Wire condition, std::vector<Port> carried,
                       function_ref<Wires(Wire, ArrayRef<Wire>)> body) {
  Graph *graph = g.newGraph();
  Wires inputs{count, condition ? condition : g.integer(1, g.getI1Type())}, arguments;
  bool hasChecks = false;
  {
    llvm::SaveAndRestore inside(g.graph, graph);
    llvm::SaveAndRestore own(checks, {});
    llvm::SaveAndRestore reached(isReached, g.newWire(g.getI1Type()));
    graph->inputs = {portOf(g.newWire(g.getI64Type()), g.getI64Type()),
                     portOf(isReached, g.getI1Type())};
    for (Port port : carried) {
      inputs.push_back(std::exchange(port.wire, g.newWire(port.wire->element)));
      arguments.push_back(graph->inputs.emplace_back(port).wire);
    }
    for (auto [index, next] : llvm::enumerate(body(graph->inputs[0].wire, arguments)))
      addOutput(g, next ? next : isReached, index > 0 && carried[index - 1].isSequence);
    if (Wire verdict = finishChecks()) {
      hasChecks = true;
      inputs.push_back(g.integer(1, verdict->element));
      graph->inputs.push_back(portOf(g.newWire(verdict->element), verdict->element));
      addOutput(g, verdict);
    }
  }
  Node *node =
      g.node("Loop", inputs,
             llvm::map_to_vector(llvm::drop_begin(inputs, 2), [](Wire x) { return x->element; }));
  node->bodies = {{"body", graph}};
  if (hasChecks)
    check(node->outputs.back(), "");
  return node->outputs;
}

static std::vector<Port> portsOf(ArrayRef<Wire> wires, TypeRange types) {
  std::vector<Port> ports;
  for (auto [wire, type] : llvm::zip_equal(wires, types))
    ports.push_back(portOf(wire, type));
  return ports;
}

Wires Translator::translate(scf::ForOp op) {
  Wire first = whole(op.getLowerBound()), step = whole(op.getStep());
  Wire count = g.sub(whole(op.getUpperBound()), first);
  if (step->integer() != 1)
    count = apply(g, nd::Function::Div, {g.add(count, g.sub(step, g.integer(1))), step});
  // To ONNX Runtime, a count of -1 is none.
  if (count->integer().value_or(-1) < 0)
    count = apply(g, nd::Function::Max, {count, g.integer(0)});
  return loop(count, nullptr, portsOf(wholes(op.getInitArgs()), op.getResultTypes()),
              [&](Wire round, ArrayRef<Wire> carried) {
                Wires arguments{g.add(first, g.mul(round, step))}, next{nullptr};
                arguments.append(carried.begin(), carried.end());
                next.append(run(*op.getBody(), arguments));
                return next;
              });
}

/// ONNX tests at the end of a round, so the first test stands in front of the loop.
Wires Translator::translate(scf::WhileOp op) {
  Wires first = run(*op.getBeforeBody(), wholes(op.getInits()));
  return loop(nullptr, first[0], portsOf(ArrayRef(first).drop_front(), op.getResultTypes()),
              [&](Wire, ArrayRef<Wire> carried) {
                return run(*op.getBeforeBody(), run(*op.getAfterBody(), carried));
              });
}

Wires Translator::translate(plain::OperatorOp op) {
  Wires inputs = wholes(op.getInputs());
  for (int64_t position : op.getOmitted().value_or(ArrayRef<int64_t>()))
    inputs.insert(inputs.begin() + position, nullptr);
  while (!inputs.back()) // ONNX Runtime may crash on a last input that has no name.
    inputs.pop_back();
  SmallVector<std::pair<StringRef, Attribute>> options;
  for (NamedAttribute option : op.getOptions())
    options.emplace_back(option.getName(), option.getValue());
  auto elements = llvm::map_to_vector(op.getResultTypes(),
                                      [](Type type) { return getElementTypeOrSelf(type); });
  return g.node(op.getOperatorName(), inputs, elements, options)->outputs;
}

Wires Translator::run(Block &block, ArrayRef<Wire> arguments) {
  for (auto [argument, wire] : llvm::zip_equal(block.getArguments(), arguments))
    bind(argument, wire);
  for (Operation &op : block.without_terminator()) {
    Wires results =
        TypeSwitch<Operation *, Wires>(&op)
            .Case<scf::IfOp, scf::ForOp, scf::WhileOp, arith::SelectOp, plain::OperatorOp>(
                [&](auto same) { return translate(same); })
            .Case([&](cf::AssertOp assertion) {
              StringRef message = assertion.getMsg();
              check(whole(assertion.getArg()), message.empty() ? "an exception" : message);
              return Wires();
            })
            .Default([&](Operation *) {
              Operand result = isa<nd::NdDialect, plain::PlainDialect>(op.getDialect())
                                   ? translateTensor(&op)
                                   : Operand{applyScalar(g, &op, wholes(op.getOperands()))};
              operands[op.getResult(0)] = result;
              if (result.wire)
                return Wires();
              if (!std::exchange(hasFailed, true))
                op.emitOpError("has no form in ONNX");
              return Wires{g.newWire(getElementTypeOrSelf(op.getResult(0)))};
            });
    for (auto [result, wire] : llvm::zip(op.getResults(), results))
      bind(result, wire);
  }
  return wholes(block.getTerminator()->getOperands());
}

} // namespace quench::onnx_exit
