// Undoes what export has done to a module: its graph takes the weights, and gives what it writes.
#include "lib/Import/Export/Importer.h"

#include "dialects/ts/Options.h"
#include "dialects/ts/Unchecked.h"
#include "lib/Formats/BadFile.h"
#include "lib/Import/Export/ExportedProgram.h"

#include "llvm/ADT/StringExtras.h"

#include <numeric>

using llvm::Twine;
using mlir::Value;

namespace quench::exported {

Importer::Importer(mlir::MLIRContext *context, StringRef path, Package &package)
    : context(context), path(path), package(package), declarations(context), builder(declarations) {
  declarations.module()->setAttr(ts::kUncheckedAttribute, builder.getUnitAttr());
  declarations.module()->setAttr(ts::kEagerAttribute, builder.getUnitAttr());
}

ImportedModel Importer::run() {
  Json module = package.program()["graph_module"];
  std::vector<Json> calls = module["module_call_graph"].items(),
                    inputs = module["graph"]["inputs"].items(),
                    inputRoles = module["signature"]["input_specs"].items(),
                    outputRoles = module["signature"]["output_specs"].items();
  if (calls.empty() || inputs.size() != inputRoles.size() ||
      module["graph"]["outputs"].items().size() != outputRoles.size())
    throw BadFile("is damaged: its signature does not fit its graph");
  Scope outermost{module["graph"]};
  scope = &outermost;
  builder.startFunction("forward");
  Value self = builder.addParameter("self", ts::ObjectType::get(context, "Exported"));

  for (auto [input, spec] : llvm::zip(inputs, inputRoles)) {
    auto [role, details] = spec.choice();
    if (role == "user_input" || role == "constant_input") {
      leaves.push_back({input, leafType(input)});
      continue;
    }
    Value value;
    if (role == "token")
      value = builder.none();
    else if (role == "custom_obj")
      value = builder.constant(ts::OpaqueAttr::get(context, "an object of a C++ class"),
                               ts::AnyType::get(context));
    else
      value = attribute(self, details[(role + "_name").str()].text());
    define(details["arg"]["name"].text(), value);
  }
  addArguments(module);
  checkSizes();
  checkGuards();

  Values outputs = body(), results, gradients;
  if (outputs.size() != outputRoles.size())
    throw BadFile("is damaged: its signature does not fit its graph");
  for (auto [output, spec] : llvm::zip(outputs, outputRoles)) {
    auto [role, details] = spec.choice();
    if (role == "user_output" || role == "loss_output") {
      results.push_back(output);
    } else if (role.starts_with("gradient_to_")) {
      gradients.push_back(output);
    } else if (StringRef kind = role; kind.consume_back("_mutation")) {
      StringRef name = details[(kind + "_name").str()].text();
      Value target = (kind == "user_input" ? outermost.values : attributes).lookup(name);
      if (!target || target.getType() != builder.tensorType() ||
          output.getType() != builder.tensorType())
        throw BadFile("is damaged: it writes to '" + name + "', which is no tensor of its own");
      builder.implied("aten::copy_", target.getType(), {target, output, builder.boolean(false)});
    }
  }
  Structure structure = Structure::parse(calls[0]["signature"]["out_spec"].text(), std::nullopt);
  if (structure.leaves != results.size())
    throw BadFile("is damaged: the structure of its result does not fit its graph");
  Value whole = result(structure, results);
  gradients.insert(gradients.begin(), whole);
  builder.finishFunction(gradients.size() == 1 ? whole : builder.tuple(gradients));

  declarations.module()->setAttr(ts::kRootAttribute, declare(root, "Exported"));
  llvm::SmallVector<mlir::Attribute> files;
  for (auto &[name, contents] : package.extraFiles())
    files.append({builder.getStringAttr(name), builder.getStringAttr(viewOf(contents))});
  if (!files.empty())
    declarations.module()->setAttr(ts::kExtraFilesAttribute, builder.getArrayAttr(files));
  model.module = declarations.takeModule();
  return std::move(model);
}

Value Importer::attribute(Value self, StringRef name) {
  constexpr size_t kMaxDepth = 200, kMaxNameLength = 4096;
  if (name.count('.') > kMaxDepth || name.size() > kMaxNameLength)
    throw BadFile("has a tensor whose name has more than " + Twine(kMaxNameLength) + " bytes or " +
                  Twine(kMaxDepth) + " parts");
  Instance *instance = &root;
  StringRef rest = name;
  for (; rest.contains('.'); rest = rest.split('.').second) {
    StringRef part = rest.split('.').first, path = name.drop_back(rest.size() - part.size());
    Value &known = modules[path];
    if (!known)
      known = builder.create<ts::GetAttrOp>(
          ts::ObjectType::get(context, ("Exported." + path).str()), self, part);
    instance = &instance->modules[part.str()];
    self = known;
  }
  std::variant<Weight, std::string> saved = package.tensor(name);
  if (const auto *weight = std::get_if<Weight>(&saved)) {
    ts::TensorAttr tensor = declarations.tensor(*weight);
    instance->tensors[rest] = tensor;
    if (counted.insert(tensor).second)
      model.parameters =
          model.parameters.value_or(0) +
          std::reduce(weight->sizes.begin(), weight->sizes.end(), int64_t{1}, std::multiplies());
    return attributes[name] = builder.create<ts::GetAttrOp>(builder.tensorType(), self, rest);
  }
  return builder.constant(ts::OpaqueAttr::get(context, std::get<std::string>(saved)),
                          builder.tensorType());
}

mlir::FlatSymbolRefAttr Importer::declare(const Instance &instance, const std::string &path) {
  llvm::SmallVector<StringRef> fields(llvm::make_first_range(instance.tensors));
  llvm::SmallVector<mlir::Attribute> values(llvm::make_second_range(instance.tensors));
  for (const auto &[name, child] : instance.modules) {
    if (instance.tensors.contains(name))
      throw BadFile("is damaged: '" + name + "' is both a tensor and a module");
    fields.push_back(name);
    values.push_back(declare(child, path + "." + name));
  }
  llvm::SmallVector<mlir::NamedAttribute> methods;
  if (&instance == &root)
    methods.emplace_back("forward", mlir::FlatSymbolRefAttr::get(context, "forward"));
  declarations.declareClass(path, fields, methods);
  return declarations.global("the " + path, ts::ObjectType::get(context, path), values);
}

Value Importer::result(const Structure &structure, mlir::ValueRange all) {
  if (structure.kind == Structure::Leaf)
    return all[structure.firstLeaf];
  Values parts, entries;
  mlir::Type element,
      key = structure.hasIntegerKeys ? mlir::Type(builder.getI64Type()) : ts::StrType::get(context);
  for (auto [name, child] : llvm::zip(structure.keys, structure.children)) {
    parts.push_back(result(child, all));
    element = builder.unionOf(element ? element : parts.back().getType(), parts.back().getType());
    if (structure.kind == Structure::Dict)
      entries.append({keyOf(structure, name), parts.back()});
  }
  element = element ? element : builder.tensorType();
  if (structure.kind == Structure::Dict)
    return builder.create<ts::BuildOp>(ts::DictType::get(context, key, element), entries);
  return structure.kind == Structure::List ? builder.list(element, parts) : builder.tuple(parts);
}

Value Importer::keyOf(const Structure &dict, const std::string &key) {
  return dict.hasIntegerKeys ? builder.integer(std::stoll(key)) : builder.text(key);
}

void Importer::gap(const Twine &message, const Twine &advice) {
  model.gaps.push_back({builder.getLoc(), message.str()});
  if (!advice.isTriviallyEmpty())
    model.gaps.back().notes.push_back(advice.str());
}

} // namespace quench::exported

quench::ImportedModel quench::importExportedProgram(mlir::MLIRContext *context,
                                                    llvm::StringRef path, llvm::StringRef bytes) {
  exported::Package package(bytes);
  return exported::Importer(context, path, package).run();
}
