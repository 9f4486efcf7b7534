// Translates the nodes of a graph into calls of operators.
#include "lib/Import/Export/Importer.h"

#include "dialects/ts/Definitions.h"
#include "lib/Formats/BadFile.h"
#include "lib/Import/Builder/PythonStack.h"
#include "lib/Import/Export/Guards.h"
#include "lib/Support/SourceLines.h"

#include "llvm/Support/SaveAndRestore.h"

using llvm::ArrayRef;
using llvm::Twine;
using mlir::Value;

namespace quench::exported {

/// With the condition of a `while_loop` counted twice.
constexpr int64_t kMaxNodes = 1 << 18;

static std::vector<Operand> operandsOf(Json node) {
  constexpr int64_t kPositional = 1;
  std::vector<Operand> operands;
  for (Json input : node["inputs"].items()) {
    std::optional<Json> kind = input.find("kind"); // Since PyTorch 2.7.
    operands.push_back({input["name"].text(), input["arg"],
                        input["name"].text().empty() || (kind && kind->integer() == kPositional)});
  }
  return operands;
}

Values Importer::body() {
  mlir::Location outer = builder.getLoc();
  for (auto [index, node] : llvm::enumerate(scope->graph["nodes"].items())) {
    if (++nodeCount > kMaxNodes)
      throw BadFile("has more than " + Twine(kMaxNodes) + " nodes");
    std::optional<Json> stack = node["metadata"].find("stack_trace");
    StringRef target = node["target"].text();
    std::optional<mlir::Location> source = pythonStack(context, stack ? stack->text() : "");
    // Without a stack, the node's number in its graph stands for a line.
    builder.setLoc(source ? *source : sourceLine(context, path, index + 1, 1, target));
    std::vector<Json> outputs = node["outputs"].items();
    std::vector<StringRef> names;
    for (Json output : outputs)
      llvm::append_range(names, namesOf(output));

    Values results = target.consume_front("torch.ops.higher_order.")
                         ? higherOrderNode(target, operandsOf(node), outputs, names.size())
                         : operatorNode(target, operandsOf(node), outputs);
    if (results.size() != names.size())
      throw BadFile("is damaged: " + target + " does not give " + Twine(names.size()) + " results");
    for (auto [name, result] : llvm::zip(names, results))
      define(name, result);
  }
  Values outputs;
  for (Json output : scope->graph["outputs"].items())
    outputs.append(items(output));
  builder.setLoc(outer);
  return outputs;
}

Values Importer::subgraph(Json argument, mlir::ValueRange inputs, size_t outputs) {
  Scope own{argument["as_graph"]["graph"]};
  llvm::SaveAndRestore inside(scope, &own);
  std::vector<Json> declared = own.graph["inputs"].items();
  for (auto [input, given] : llvm::zip(declared, inputs))
    for (StringRef name : namesOf(input))
      define(name, given);
  Values results = declared.size() == inputs.size() ? body() : Values();
  if (declared.size() != inputs.size() || results.size() != outputs || ++nodeCount > kMaxNodes)
    throw BadFile("is damaged: the graph '" + argument["as_graph"]["name"].text() +
                  "' should take " + Twine(inputs.size()) + " values and give " + Twine(outputs));
  return results;
}

Values Importer::operatorNode(StringRef target, ArrayRef<Operand> operands,
                              ArrayRef<Json> outputs) {
  std::string callee = numberOperator(target);
  auto [known, isNew] = schemas.try_emplace(target);
  std::optional<Schema> &schema = known->second;
  if (target.consume_front("torch.ops.")) {
    auto [space, rest] = target.split('.');
    auto [name, overload] = rest.split('.');
    callee = (space + "::" + name).str();
    overload = overload == "default" ? "" : overload;
    if (isNew && ts::isPyTorchs(callee))
      schema = findSchema(context, callee, overload);
    if (ts::isPyTorchs(callee) && !schema) // No definition may be taken for another overload's.
      callee += ("." + overload + "?").str();
  }

  Values results;
  if (schema) {
    results = callWithSchema(*schema, operands, outputs);
  } else {
    Values arguments;
    std::vector<std::string> keywords;
    for (const Operand &operand : operands) {
      arguments.push_back(value(operand.value));
      if (!operand.isPositional || !keywords.empty())
        keywords.push_back(operand.name.str());
    }
    if (StringRef(callee).starts_with("sym::"))
      keywords.clear();
    results = builder.call(
        callee, llvm::map_to_vector(outputs, [&](Json output) { return typeOf(output); }),
        arguments, keywords);
  }

  Values flat;
  for (auto [output, result] : llvm::zip(outputs, results))
    flat.append(isa<ts::ListType>(result.getType()) ? builder.unpack(result, namesOf(output).size())
                                                    : Values{result});
  return flat;
}

std::optional<DType> Importer::autocastDType(ArrayRef<Json> outputs) {
  std::optional<Json> tensor = outputs.empty() ? std::nullopt : outputs[0].find("as_tensor");
  if (autocastDevice.empty() || !tensor)
    return std::nullopt;
  Json meta = scope->graph["tensor_values"][(*tensor)["name"].text()];
  if (meta["device"]["type"].text() != autocastDevice)
    return std::nullopt;
  constexpr int64_t kFirstWithTrueDTypes = 8;
  if (package.program()["schema_version"]["minor"].integer() < kFirstWithTrueDTypes)
    gap("before PyTorch 2.8, an archive does not record what autocast does",
        "call run_decompositions() before saving it");
  return dtypeOfCode(meta["dtype"].integer());
}

// Export leaves autocast to whoever runs the graph, but records the dtype that each node has had.
Values Importer::callWithSchema(const Schema &schema, ArrayRef<Operand> operands,
                                ArrayRef<Json> outputs) {
  std::optional<DType> recorded = autocastDType(outputs);
  bool autocasts = autocastDevice == "cpu" ? schema.autocastsOnCpu : schema.autocastsOnGpu;
  Values arguments(schema.parameters.size());
  for (auto [position, operand] : llvm::enumerate(operands)) {
    size_t index = operand.name.empty() ? position : 0;
    while (index < arguments.size() && !operand.name.empty() &&
           schema.parameters[index].name != operand.name)
      ++index;
    if (index >= arguments.size())
      throw BadFile("calls " + schema.name + " with an argument '" + operand.name +
                    "' that it does not have in PyTorch 2.13");
    Value given = valueFor(schema.parameters[index], operand.value, schema.name);
    bool isTensor = given.getType() == builder.tensorType();
    if (recorded && autocasts &&
        (isTensor || given.getType() == builder.listOf(builder.tensorType())))
      given = builder.implied(isTensor ? "exported::autocast" : "exported::autocast_all",
                              given.getType(), {given, builder.integer(*recorded)});
    arguments[index] = given;
  }
  for (auto [argument, parameter] : llvm::zip(arguments, schema.parameters))
    if (!argument && !parameter.fallback.first)
      throw BadFile("is damaged: a call of " + schema.name + " lacks '" + parameter.name + "'");
    else if (!argument)
      argument = builder.constant(parameter.fallback.first, parameter.fallback.second);

  if (schema.results.empty()) {
    builder.call(schema.name, {}, arguments);
    return Values(outputs.size(), builder.none());
  }
  std::vector<mlir::Type> types = schema.results;
  for (auto [type, output] : llvm::zip(types, outputs))
    if (isa<ts::NumberType>(type) && typeOf(output).isIntOrFloat())
      type = typeOf(output);
  Values results = builder.call(schema.name, types, arguments);
  if (recorded && types[0] == builder.tensorType())
    builder.implied("exported::check_autocast", builder.getNoneType(),
                    {results[0], builder.integer(*recorded), builder.text(schema.name)});
  return results;
}

} // namespace quench::exported
