// The graph's inputs and outputs: sequences, named sizes, the state's first values, and int32.
#include "conversions/PlainToOnnx/PlainToOnnx.h"

#include "conversions/PlainToOnnx/Elementwise.h"
#include "conversions/PlainToOnnx/File.h"
#include "conversions/PlainToOnnx/Translator.h"
#include "dialects/plain/Transforms/Constants.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace quench::onnx_exit {
namespace {

class EndMaker {
public:
  EndMaker(func::FuncOp function, bool int32)
      : g(function.getContext(), int32), t(g), function(function) {}

  LogicalResult run(func::FuncOp initialState) {
    Wires arguments;
    for (plain::EndAttr end : plain::endsOf(function, plain::kInputsAttribute))
      arguments.append(addInput(end, function.getArgument(arguments.size())));
    if (initialState && failed(addFirstValues(initialState.front().getTerminator()->getOperands())))
      return failure();

    Wires results = t.run(function.front(), arguments);
    Operation *last = function.front().getTerminator();
    if (results.empty())
      return emitError(last->getLoc(), "this returns nothing, and an ONNX file needs an output");
    SmallVector<plain::EndAttr> ends = plain::endsOf(function, plain::kOutputsAttribute);
    size_t next = 0;
    for (plain::EndAttr end : ends)
      for (size_t index : llvm::seq(end.getCount()))
        if (Wire &result = results[next++]; !end.getIsRagged() || index == 0)
          result = passed(result, end.getName());
    if (Wire verdict = t.finishChecks()) {
      Wire shape = g.op("Shape", results[0], {}, g.getI64Type());
      results[0] =
          g.op("Reshape", {results[0], g.op("Mul", {shape, g.cast(verdict, shape->element)})},
               {{"allowzero", g.option(1)}});
    }
    next = 0;
    for (plain::EndAttr end : ends) {
      addOutput(end, ArrayRef(results).slice(next, end.getCount()), last->getOperand(next));
      next += end.getCount();
    }
    return failure(t.hasFailed);
  }

  GraphBuilder g;

private:
  Type passedType(Type element) {
    return g.storesInt32 && element.isInteger(64) ? g.getI32Type() : element;
  }

  Wire passed(Wire value, StringRef name) {
    Wire narrow = g.cast(value, passedType(value->element));
    if (narrow != value) {
      Wire differs = apply(g, nd::Function::Ne, {g.cast(narrow, value->element), value});
      Wire count = g.op("ReduceSum", g.cast(differs, g.getI32Type()), {{"keepdims", g.option(0)}});
      t.check(apply(g, nd::Function::Eq, {count, g.integer(0, g.getI32Type())}),
              name.str() + " does not fit in int32");
    }
    return narrow;
  }

  Wires addInput(plain::EndAttr end, BlockArgument first) {
    Type element = getElementTypeOrSelf(first);
    Wire input = g.newWire(passedType(element));
    input->name = end.getName().str();
    input->isInput = true;
    Port &port = g.graph->inputs.emplace_back(portOf(input, first.getType()));
    if (end.getSizes())
      for (auto [d, name] : llvm::enumerate(end.getSizes().getAsValueRange<StringAttr>()))
        sizeNames[{first, d}] = port.sizeNames.emplace_back(name);
    if (!(port.isSequence = end.getIsSequence()))
      return {g.cast(input, element)};

    Type table = function.getArgument(first.getArgNumber() + 1).getType();
    int64_t width = cast<ShapedType>(table).getDimSize(1);
    port.shape = SmallVector(width - 1, ShapedType::kDynamic);
    Wire none = g.integers({}), noRows = g.reshape(none, {g.integer(0), g.integer(width)});
    return t.loop(g.op("SequenceLength", input, {}, g.getI64Type()), nullptr,
                  {portOf(g.cast(none, element), first.getType()), portOf(noRows, table)},
                  [&](Wire index, ArrayRef<Wire> columns) {
                    Wire item = g.cast(g.op("SequenceAt", {input, index}), element);
                    Wire flat = g.reshape(item, g.integer(-1));
                    Wire row = g.concat({g.op("Shape", flat, {}, g.getI64Type()),
                                         g.op("Shape", item, {}, g.getI64Type())},
                                        0);
                    return Wires{nullptr, g.concat({columns[0], flat}, 0),
                                 g.concat({columns[1], g.unsqueeze(row, 0)}, 0)};
                  });
  }

  LogicalResult addFirstValues(ValueRange values) {
    for (auto [port, value] :
         llvm::zip(MutableArrayRef(g.graph->inputs).take_back(values.size()), values)) {
      ElementsAttr elements;
      if (auto number = value.getDefiningOp<arith::ConstantOp>())
        elements = plain::constantOfNumber(number.getValue(), value.getType());
      else if (nd::isTensor(value))
        elements = plain::constantOf(value, /*isDeep=*/true);
      Wire first = elements ? g.constant(elements) : nullptr;
      if (first && first->element != port.wire->element)
        first = g.narrowed(first);
      if (!first)
        return emitError(value.getLoc(), "the first value of ")
               << port.wire->name << (elements ? " does not fit in int32" : " is no constant");
      std::tie(port.wire->stored, port.wire->bytes, port.wire->shape) =
          std::tie(first->stored, first->bytes, first->shape);
    }
    return success();
  }

  Wire sequenceOf(Wire elements, Wire table) {
    Type element = elements->element;
    Wire empty = g.op("SequenceEmpty", {}, {{"dtype", TypeAttr::get(element)}}, element);
    return t.loop(t.sizeOfWire(table, 0), nullptr,
                  {{.wire = empty, .isSequence = true}, portOf(g.integer(0), g.getI64Type())},
                  [&](Wire index, ArrayRef<Wire> carried) {
                    Wire row = g.op("Gather", {table, index});
                    Wire end = g.add(carried[1], g.op("Gather", {row, g.integer(0)}));
                    Wire item = g.op("Reshape",
                                     {g.slice(elements, 0, carried[1], end),
                                      g.slice(row, 0, g.integer(1), t.sizeOfWire(row, 0))},
                                     {{"allowzero", g.option(1)}});
                    return Wires{nullptr, g.op("SequenceInsert", {carried[0], item}), end};
                  })[0];
  }

  void addOutput(plain::EndAttr end, ArrayRef<Wire> wires, Value first) {
    Wire value = end.getIsRagged()     ? sequenceOf(wires[0], wires[1])
                 : end.getIsSequence() ? g.op("SequenceConstruct", wires)
                                       : wires[0];
    if (!value->producer || !value->name.empty())
      value = g.node("Identity", value, value->element)->outputs[0];
    value->name = end.getName().str();
    if (end.getIsSequence())
      return g.graph->outputs.push_back({.wire = value, .isSequence = true});
    Port &port = g.graph->outputs.emplace_back(portOf(value, first.getType()));
    for (int64_t d : llvm::seq(std::ssize(*port.shape))) {
      std::string &name = port.sizeNames.emplace_back();
      for (const auto &[place, own] : sizeNames)
        for (Operation *user : place.first.getUsers())
          if (auto query = dyn_cast<nd::SizeOp>(user); query &&
                                                       query.getDimension() == place.second &&
                                                       plain::hasSize(first, d, query.getResult()))
            name = own;
    }
  }

  Translator t;
  func::FuncOp function;
  llvm::MapVector<std::pair<Value, size_t>, std::string> sizeNames;
};

} // namespace

LogicalResult writeOnnx(ModuleOp module, StringRef path, bool int32) {
  func::FuncOp method = *module.getOps<func::FuncOp>().begin();
  auto initialState = module.lookupSymbol<func::FuncOp>(plain::kInitialState);
  EndMaker maker(method, int32);
  if (failed(maker.run(initialState)))
    return failure();
  auto signature = method->getAttrOfType<StringAttr>(plain::kSignatureAttribute);
  if (llvm::Error error = writeFile(*maker.g.graph, method.getName(), signature, path))
    return emitError(UnknownLoc::get(module.getContext()), llvm::toString(std::move(error)));
  return success();
}

} // namespace quench::onnx_exit
