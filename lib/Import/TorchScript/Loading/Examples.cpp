#include "lib/Import/TorchScript/Loading/Examples.h"

#include "dialects/ts/Ts.h"
#include "lib/Support/InputType.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/serialization/import_read.h>

namespace quench {

std::map<std::string, std::vector<c10::IValue>>
readExamples(const std::shared_ptr<ArchiveFile> &file) try {
  caffe2::serialize::PyTorchStreamReader archive(file);
  std::map<std::string, std::vector<c10::IValue>> examples;
  if (!archive.hasRecord("traced_inputs.pkl"))
    return examples;
  c10::IValue saved = torch::jit::readArchiveAndTensors(
      "traced_inputs", "", "", std::nullopt, std::nullopt, c10::Device(c10::kCPU), archive);
  for (const auto &entry : saved.toGenericDict())
    examples[entry.key().toStringRef()] = entry.value().toListRef().vec();
  return examples;
} catch (const std::exception &) {
  return {};
}

/// A trace takes only tensors, and containers of them.
static std::optional<InputType> typeOf(const c10::IValue &value) {
  if (value.isTensor()) {
    auto dtype = static_cast<DType>(value.toTensor().scalar_type());
    if (!runtime::dtypeName(dtype))
      return std::nullopt;
    return InputType{.kind = InputType::Tensor,
                     .dtype = dtype,
                     .sizes = std::vector<InputType::Size>(value.toTensor().dim())};
  }
  std::vector<c10::IValue> items = value.isTuple()  ? value.toTupleRef().elements().vec()
                                   : value.isList() ? value.toListRef().vec()
                                                    : std::vector<c10::IValue>();
  InputType each{value.isTuple() ? InputType::Tuple : InputType::Record}, any{InputType::Union};
  if (value.isGenericDict())
    for (const auto &entry : value.toGenericDict()) {
      if (!entry.key().isString())
        return std::nullopt;
      each.keys.push_back(entry.key().toStringRef());
      items.push_back(entry.value());
    }
  if (items.empty())
    return std::nullopt;
  std::set<std::string> members;
  for (const c10::IValue &item : items) {
    std::optional<InputType> own = typeOf(item);
    if (!own)
      return std::nullopt;
    each.items.push_back(*own);
    if (members.insert(own->spell()).second)
      any.items.push_back(*own);
  }
  InputType element = members.size() == 1 ? any.items[0] : any;
  if (value.isList())
    return InputType{InputType::List, {element}};
  if (!llvm::all_of(each.keys, isRecordKey))
    return InputType{InputType::Dict, {{InputType::Str}, element}};
  return each;
}

void typeByExamples(mlir::ModuleOp module, const std::shared_ptr<ArchiveFile> &file) {
  auto root = module.lookupSymbol<ts::GlobalOp>(
      module->getAttrOfType<mlir::FlatSymbolRefAttr>(ts::kRootAttribute));
  auto rootClass =
      module.lookupSymbol<ts::ClassOp>(mlir::cast<ts::ObjectType>(root.getType()).getName());
  for (const auto &[name, inputs] : readExamples(file)) {
    auto symbol = rootClass.getMethods().getAs<mlir::FlatSymbolRefAttr>(name);
    auto method = symbol ? module.lookupSymbol<mlir::func::FuncOp>(symbol) : nullptr;
    if (!method || method.getNumArguments() != inputs.size() + 1)
      continue;
    for (auto [index, input] : llvm::enumerate(inputs))
      if (std::optional<InputType> type = typeOf(input))
        method.setArgAttr(index + 1, ts::kInputTypeAttribute,
                          mlir::StringAttr::get(module.getContext(), type->spell()));
  }
}

} // namespace quench
