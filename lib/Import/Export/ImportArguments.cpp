// Gives `forward` the arguments that the module had, and takes them apart into the graph's inputs.
#include "lib/Import/Export/Importer.h"

#include "lib/Formats/BadFile.h"

#include "llvm/ADT/StringSwitch.h"

using mlir::Value;

namespace quench::exported {

void Importer::addArguments(Json module) {
  Json signature = module["module_call_graph"].items()[0]["signature"];
  Structure both =
      Structure::parse(signature["in_spec"].text(), module.find("treespec_namedtuple_fields"));
  if (both.children.size() != 2 || both.leaves != leaves.size() ||
      both.children[0].kind != Structure::Tuple || both.children[1].kind != Structure::Dict)
    throw BadFile("is damaged: the structure of its arguments does not fit its graph");
  arguments = both.children[0];
  std::optional<Json> given = signature.find("forward_arg_names");
  std::vector<Json> names = given ? given->items() : std::vector<Json>();
  for (auto [index, name] : llvm::enumerate(arguments.keys))
    name = index < names.size() ? names[index].text().str() : "arg_" + name;
  llvm::append_range(arguments.keys, both.children[1].keys);
  llvm::append_range(arguments.children, both.children[1].children);

  llvm::StringSet<> seen;
  for (auto [name, structure] : llvm::zip(arguments.keys, arguments.children)) {
    if (name.empty() || name.find('\0') != std::string::npos || !seen.insert(name).second)
      throw BadFile("is damaged: an argument has no name of its own");
    InputType type = inputType(structure);
    // What export has made a constant can be left out.
    mlir::Attribute fallback;
    if (type.kind < InputType::Tensor && isConstant(leaves[structure.firstLeaf].declared))
      fallback =
          value(leaves[structure.firstLeaf].declared).getDefiningOp<ts::ConstantOp>().getValue();
    takeApart(structure, builder.addParameter(name, declaredType(type), type, fallback), name);
  }
}

bool Importer::isConstant(Json declared) {
  return llvm::is_contained({"as_none", "as_int", "as_float", "as_bool", "as_string"},
                            declared.choice().first);
}

InputType Importer::leafType(Json declared) {
  auto [kind, details] = declared.choice();
  if (kind != "as_tensor") {
    if (auto plain = llvm::StringSwitch<std::optional<InputType::Kind>>(kind)
                         .Case("as_none", InputType::None)
                         .Cases("as_int", "as_sym_int", InputType::Int)
                         .Cases("as_float", "as_sym_float", InputType::Float)
                         .Cases("as_bool", "as_sym_bool", InputType::Bool)
                         .Case("as_string", InputType::Str)
                         .Default(std::nullopt))
      return {*plain};
    throw BadFile("takes an argument of the kind " + kind + ", which is not supported");
  }
  StringRef name = details["name"].text();
  Json meta = scope->graph["tensor_values"][name];
  std::optional<DType> dtype = dtypeOfCode(meta["dtype"].integer());
  if (!dtype)
    gap("the dtype " + nameOfCode(meta["dtype"].integer()) + " of '" + name + "' is not supported");
  InputType tensor{.kind = InputType::Tensor, .dtype = dtype.value_or(QUENCH_F32)};
  for (Json size : meta["sizes"].items()) {
    InputType::Size &own = tensor.sizes.emplace_back();
    if (std::optional<Json> fixed = size.find("as_int"))
      own.fixed = fixed->integer();
    std::optional<LinearSize> linear = linearSize(size);
    if (linear && linear->isSymbol())
      own.name = builder.namedSize(linear->symbol).name;
  }
  return tensor;
}

InputType Importer::inputType(const Structure &structure) {
  if (structure.kind == Structure::Leaf)
    return leaves[structure.firstLeaf].type;
  InputType parts{InputType::Tuple};
  for (const Structure &child : structure.children)
    parts.items.push_back(inputType(child));
  if (structure.kind == Structure::Tuple)
    return parts;
  if (structure.kind == Structure::Dict && !structure.hasIntegerKeys &&
      llvm::all_of(structure.keys, isRecordKey))
    return {InputType::Record, parts.items, structure.keys};

  InputType any{InputType::Union};
  llvm::StringSet<> spellings;
  llvm::copy_if(parts.items, std::back_inserter(any.items),
                [&](const InputType &part) { return spellings.insert(part.spell()).second; });
  if (any.items.size() <= 1)
    any = any.items.empty() ? InputType{InputType::None} : InputType(any.items[0]);
  if (structure.kind == Structure::List)
    return {InputType::List, {any}};
  return {InputType::Dict, {{structure.hasIntegerKeys ? InputType::Int : InputType::Str}, any}};
}

/// A list and a dictionary are declared to hold anything, and each leaf is checked by itself.
mlir::Type Importer::declaredType(const InputType &type) {
  mlir::Type any = ts::AnyType::get(context), text = ts::StrType::get(context);
  switch (type.kind) {
  case InputType::None:
    return builder.getNoneType();
  case InputType::Bool:
    return builder.getI1Type();
  case InputType::Int:
    return builder.getI64Type();
  case InputType::Float:
    return builder.getF64Type();
  case InputType::Str:
    return text;
  case InputType::Tuple:
    return builder.getTupleType(
        llvm::map_to_vector(type.items, [&](const InputType &item) { return declaredType(item); }));
  case InputType::List:
    return builder.listOf(any);
  case InputType::Record:
    return ts::DictType::get(context, text, any);
  case InputType::Dict:
    return ts::DictType::get(context, declaredType(type.items[0]), any);
  default:
    return builder.tensorType();
  }
}

void Importer::takeApart(const Structure &structure, Value whole, const std::string &path) {
  if (isa<ts::AnyType>(whole.getType()))
    whole = builder.create<ts::CastOp>(declaredType(inputType(structure)), whole);
  if (structure.kind == Structure::Leaf) {
    Leaf &leaf = leaves[structure.firstLeaf];
    leaf.path = path;
    leaf.value = checkedLeaf(leaf, whole);
    define(namesOf(leaf.declared)[0], leaf.value);
    return;
  }
  Values parts;
  if (structure.kind != Structure::Tuple) {
    StringRef length = structure.kind == Structure::List ? "aten::len.t"
                       : structure.hasIntegerKeys        ? "aten::len.Dict_int"
                                                         : "aten::len.Dict_str";
    checkSize("len(" + path + ")", builder.implied(length, builder.getI64Type(), whole), "",
              builder.integer(std::ssize(structure.keys)));
  }
  if (structure.kind != Structure::Dict)
    parts = builder.unpack(whole, structure.children.size());
  for (auto [index, key, child] : llvm::enumerate(structure.keys, structure.children)) {
    if (structure.kind == Structure::Dict)
      parts.push_back(builder.implied(structure.hasIntegerKeys ? "aten::__getitem__.Dict_int"
                                                               : "aten::__getitem__.Dict_str",
                                      ts::AnyType::get(context), {whole, keyOf(structure, key)}));
    takeApart(child, parts[index], path + "[" + key + "]");
  }
}

} // namespace quench::exported
