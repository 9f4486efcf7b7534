// Makes the inputs of a model's graph the arguments of `forward`.
#include "lib/Import/Onnx/Importer.h"

#include "lib/Formats/BadFile.h"

#include "llvm/ADT/StringExtras.h"

using onnx::TypeProto;

namespace quench::onnx_file {

mlir::Type Importer::declaredType(const TypeProto &type) {
  if (type.has_optional_type()) {
    mlir::Type inner = declaredType(type.optional_type().elem_type());
    return inner ? builder.optionalOf(inner) : nullptr;
  }
  if (type.has_sequence_type())
    return declaredType(type.sequence_type().elem_type()) == builder.tensorType()
               ? builder.listOf(builder.tensorType())
               : nullptr;
  return dtypeOfCode(type.tensor_type().elem_type()) ? builder.tensorType() : nullptr;
}

/// Converters also write `?`, `-1` and `None` as names, for sizes that need not be equal.
static bool isSizeName(StringRef name) {
  return !name.empty() && !llvm::isDigit(name[0]) && !name.equals_insensitive("None") &&
         llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

std::optional<InputType> Importer::inputType(const TypeProto &type) {
  if (type.has_optional_type()) {
    std::optional<InputType> inner = inputType(type.optional_type().elem_type());
    return inner ? std::optional(InputType{InputType::Union, {*inner, {InputType::None}}}) : inner;
  }
  if (type.has_sequence_type()) {
    std::optional<InputType> item = inputType(type.sequence_type().elem_type());
    if (item) // Each tensor may have sizes of its own.
      std::ranges::fill(item->sizes, InputType::Size());
    return item ? std::optional(InputType{InputType::List, {*item}}) : item;
  }
  if (!type.tensor_type().has_shape())
    return std::nullopt;
  InputType tensor{.kind = InputType::Tensor,
                   .dtype = dtypeOfCode(type.tensor_type().elem_type()).value()};
  for (const onnx::TensorShapeProto::Dimension &dim : type.tensor_type().shape().dim()) {
    InputType::Size &size = tensor.sizes.emplace_back();
    if (dim.has_dim_value() && dim.dim_value() >= 0)
      size.fixed = dim.dim_value();
    if (isSizeName(dim.dim_param()))
      size = builder.namedSize(dim.dim_param());
  }
  return tensor;
}

static std::string describe(const TypeProto &type) {
  if (type.has_optional_type())
    return describe(type.optional_type().elem_type());
  if (type.has_sequence_type())
    return "sequence of " + describe(type.sequence_type().elem_type());
  return type.has_tensor_type()          ? nameOfCode(type.tensor_type().elem_type())
         : type.has_map_type()           ? "map"
         : type.has_sparse_tensor_type() ? "sparse tensor"
                                         : "undefined";
}

mlir::Value Importer::addArgument(const onnx::ValueInfoProto &input) {
  if (input.name().empty() || StringRef(input.name()).contains('\0'))
    throw BadFile("is damaged: an input has no valid name");
  mlir::Type type = declaredType(input.type());
  if (!type) {
    model.gaps.push_back({builder.getLoc(), "the input '" + input.name() + "' has the type " +
                                                describe(input.type()) +
                                                ", which is not supported"});
    return builder.addParameter(input.name(), builder.tensorType());
  }
  return builder.addParameter(input.name(), type, inputType(input.type()),
                              input.type().has_optional_type() ? builder.getUnitAttr() : nullptr);
}

} // namespace quench::onnx_file
