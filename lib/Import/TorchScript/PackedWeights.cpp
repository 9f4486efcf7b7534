#include "lib/Import/TorchScript/PackedWeights.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/class_type.h>
#include <ATen/core/function.h>

namespace quench {
namespace {

using c10::IValue;
using c10::ivalue::Tuple;

IValue ask(const IValue &object, const std::string &method) {
  return object.toObjectRef().type()->getMethod(method)({object});
}

/// (weight, bias). The weight of a layer in half precision is a plain tensor.
IValue linear(const IValue &packed) { return ask(packed, "__getstate__"); }

/// (weight, bias, stride, padding, output padding, dilation, groups, whether it is transposed).
IValue convolution(const IValue &packed) {
  std::vector<IValue> parts = ask(packed, "unpack").toTupleRef().elements().vec();
  for (const char *part :
       {"stride", "padding", "output_padding", "dilation", "groups", "transpose"})
    parts.push_back(ask(packed, part));
  return Tuple::create(parts);
}

/// The quantised table.
IValue embedding(const IValue &packed) {
  return ask(packed, "__getstate__").toTupleRef().elements()[1].toTensorVector().at(0);
}

/// (the input's linear layer, the hidden state's, whether activations keep to seven bits).
std::optional<IValue> recurrentCell(const IValue &packed) {
  std::vector<IValue> state = ask(packed, "__getstate__").toTupleRef().elements().vec();
  std::vector<int64_t> flags = state[3].toIntVector();
  c10::ArrayRef<IValue> layers = state[4].toListRef();
  if (layers.size() != 2)
    return std::nullopt;
  return Tuple::create(linear(layers[0]), linear(layers[1]), !flags.empty() && flags[0] != 0);
}

/// The arguments that it was packed from.
IValue xnnpack(const IValue &packed) { return ask(packed, "__getstate__"); }

using Unpacker = std::function<std::optional<IValue>(const IValue &)>;

Unpacker unpackerOf(const c10::ClassType &type) {
  static const std::map<std::string, Unpacker> unpackers = {
      {"__torch__.torch.classes.quantized.LinearPackedParamsBase", linear},
      {"__torch__.torch.classes.quantized.Conv2dPackedParamsBase", convolution},
      {"__torch__.torch.classes.quantized.Conv3dPackedParamsBase", convolution},
      {"__torch__.torch.classes.quantized.EmbeddingPackedParamsBase", embedding},
      {"__torch__.torch.classes.rnn.CellParamsBase", recurrentCell},
      {"__torch__.torch.classes.xnnpack.LinearOpContext", xnnpack},
      {"__torch__.torch.classes.xnnpack.Conv2dOpContext", xnnpack},
      {"__torch__.torch.classes.xnnpack.TransposeConv2dOpContext", xnnpack}};
  auto found = unpackers.find(type.annotation_str());
  return found == unpackers.end() ? nullptr : found->second;
}

} // namespace

bool isPackedWeights(const c10::ClassType &type) { return unpackerOf(type) != nullptr; }

std::optional<IValue> unpackWeights(const IValue &packed) {
  Unpacker unpack = unpackerOf(*packed.toObjectRef().type());
  return unpack ? unpack(packed) : std::nullopt;
}

} // namespace quench
