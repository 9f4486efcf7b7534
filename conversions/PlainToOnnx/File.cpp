#include "conversions/PlainToOnnx/File.h"

#include "dialects/nd/IR/DeferredConstants.h"
#include "lib/Support/Files.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

#include <onnx/onnx_pb.h>

using namespace mlir;

namespace quench::onnx_exit {
namespace {

constexpr int64_t kOpset = 20, kIrVersion = 9;
/// Protobuf reads no message of 2 GB.
constexpr uint64_t kMaxFileBytes = INT32_MAX;
/// A smaller constant stays in the file, and in the graph that reads it, for shape inference.
constexpr uint64_t kMinSharedBytes = 1024;
/// Lets a runtime map external data.
constexpr uint64_t kDataAlignment = 4096;

int32_t numberOf(Type element) {
  using Proto = onnx::TensorProto;
  if (element.isFloat())
    return element.isF32()   ? Proto::FLOAT
           : element.isF64() ? Proto::DOUBLE
           : element.isF16() ? Proto::FLOAT16
                             : Proto::BFLOAT16;
  if (element.isUnsignedInteger())
    return element.isInteger(8) ? Proto::UINT8 : Proto::UINT64;
  return element.isInteger(1)    ? Proto::BOOL
         : element.isInteger(8)  ? Proto::INT8
         : element.isInteger(16) ? Proto::INT16
         : element.isInteger(32) ? Proto::INT32
                                 : Proto::INT64;
}

uint64_t bytesOf(Wire constant) {
  return constant->bytes ? constant->bytes->size() : nd::bytesOf(constant->stored.getShapedType());
}

void setOption(onnx::AttributeProto &proto, Attribute value) {
  using Proto = onnx::AttributeProto;
  if (auto type = dyn_cast<TypeAttr>(value)) {
    proto.set_type(Proto::INT);
    proto.set_i(numberOf(type.getValue()));
  } else if (auto whole = dyn_cast<IntegerAttr>(value)) {
    proto.set_type(Proto::INT);
    proto.set_i(whole.getInt());
  } else if (auto real = dyn_cast<FloatAttr>(value)) {
    proto.set_type(Proto::FLOAT);
    proto.set_f(static_cast<float>(real.getValueAsDouble()));
  } else if (auto text = dyn_cast<StringAttr>(value)) {
    proto.set_type(Proto::STRING);
    proto.set_s(text.str());
  } else {
    proto.set_type(Proto::INTS);
    for (Attribute item : cast<ArrayAttr>(value))
      if (auto word = dyn_cast<StringAttr>(item)) {
        proto.set_type(Proto::STRINGS);
        proto.add_strings(word.str());
      } else {
        proto.add_ints(cast<IntegerAttr>(item).getInt());
      }
  }
}

class Serializer {
public:
  Serializer(Graph &graph, StringRef name, StringRef signature) {
    model.set_ir_version(kIrVersion);
    model.set_producer_name("Quench");
    model.add_opset_import()->set_version(kOpset);
    onnx::StringStringEntryProto &entry = *model.add_metadata_props();
    entry.set_key("quench.signature");
    entry.set_value(signature.str());
    for (Port &port : llvm::concat<Port>(graph.inputs, graph.outputs))
      port.wire->name = unique(port.wire->name, valueNames);
    markUsed(graph);
    fill(*model.mutable_graph(), graph, name.str());
  }

  llvm::Error write(StringRef path) {
    uint64_t total = model.ByteSizeLong();
    for (Wire constant : llvm::make_first_range(shared))
      total += bytesOf(constant) + 2 * sizeof(uint64_t);
    auto writeModel = [&](llvm::raw_pwrite_stream &stream) {
      stream << model.SerializeAsString();
      return llvm::Error::success();
    };
    if (total < kMaxFileBytes) {
      forEachShared(
          [](onnx::TensorProto &proto, StringRef data) { proto.set_raw_data(data.str()); });
      return quench::writeFile(path, writeModel);
    }
    // The data takes the place of earlier data only once all of both files is written.
    return quench::writeFile(path, [&](llvm::raw_pwrite_stream &stream) {
      return quench::writeFile(path.str() + ".data", [&](llvm::raw_pwrite_stream &weights) {
        forEachShared([&](onnx::TensorProto &proto, StringRef data) {
          weights.write_zeros(llvm::offsetToAlignment(weights.tell(), llvm::Align(kDataAlignment)));
          proto.set_data_location(onnx::TensorProto::EXTERNAL);
          for (auto [key, value] :
               {std::pair("location", llvm::sys::path::filename(path).str() + ".data"),
                std::pair("offset", std::to_string(weights.tell())),
                std::pair("length", std::to_string(data.size()))}) {
            onnx::StringStringEntryProto &entry = *proto.add_external_data();
            entry.set_key(key);
            entry.set_value(value);
          }
          weights << data;
        });
        return writeModel(stream);
      });
    });
  }

private:
  static std::string unique(StringRef wanted, llvm::StringMap<int> &taken) {
    std::string base = llvm::json::fixUTF8(wanted), name = base;
    while (!taken.try_emplace(name, 1).second)
      name = base + " (" + std::to_string(++taken[base]) + ")";
    return name;
  }

  void markUsed(Graph &graph) {
    for (Port &output : graph.outputs)
      used.insert(output.wire);
    for (Node *node : llvm::reverse(graph.nodes))
      if (isUsed(node)) {
        used.insert_range(node->inputs);
        for (Graph *body : llvm::make_second_range(node->bodies))
          markUsed(*body);
      }
  }
  bool isUsed(Node *node) const {
    return llvm::any_of(node->outputs, [&](Wire output) { return used.contains(output); });
  }

  const std::string &nameOf(Wire wire) {
    if (wire->name.empty())
      wire->name = unique("v" + std::to_string(valueNames.size()), valueNames);
    return wire->name;
  }

  void addInitializer(onnx::GraphProto &graph, Wire constant, const std::string &name) {
    onnx::TensorProto &proto = *graph.add_initializer();
    proto.set_name(name);
    proto.set_data_type(numberOf(constant->element));
    proto.mutable_dims()->Add(constant->shape.begin(), constant->shape.end());
    if (bytesOf(constant) >= kMinSharedBytes)
      shared[constant] = &proto;
    else if (constant->bytes)
      proto.set_raw_data(*constant->bytes);
    else
      nd::forElements(constant->stored, [&](Attribute, ArrayRef<char> data) {
        proto.set_raw_data(data.data(), data.size());
      });
  }

  void forEachShared(function_ref<void(onnx::TensorProto &, StringRef)> use) {
    SmallVector<Attribute> stored;
    SmallVector<onnx::TensorProto *> protos;
    for (auto [constant, proto] : shared)
      if (constant->bytes) {
        use(*proto, *constant->bytes);
      } else {
        stored.push_back(constant->stored);
        protos.push_back(proto);
      }
    size_t next = 0;
    nd::forElements(stored, [&](Attribute, ArrayRef<char> data) {
      use(*protos[next++], {data.data(), data.size()});
    });
  }

  void describe(onnx::ValueInfoProto &proto, const Port &port) {
    proto.set_name(nameOf(port.wire));
    onnx::TypeProto *type = proto.mutable_type();
    if (port.isSequence)
      type = type->mutable_sequence_type()->mutable_elem_type();
    type->mutable_tensor_type()->set_elem_type(numberOf(port.wire->element));
    if (!port.shape)
      return;
    onnx::TensorShapeProto &shape = *type->mutable_tensor_type()->mutable_shape();
    for (auto [d, size] : llvm::enumerate(*port.shape))
      if (auto &dimension = *shape.add_dim(); !ShapedType::isDynamic(size))
        dimension.set_dim_value(size);
      else if (d < port.sizeNames.size() && !port.sizeNames[d].empty())
        dimension.set_dim_param(port.sizeNames[d]);
  }

  void fill(onnx::GraphProto &proto, Graph &graph, const std::string &name) {
    proto.set_name(name);
    for (Port &input : graph.inputs) {
      describe(*proto.add_input(), input);
      if (input.wire->stored || input.wire->bytes)
        addInitializer(proto, input.wire, input.wire->name);
    }
    DenseMap<Wire, std::string> own;
    auto inputName = [&](Wire input) -> std::string {
      if (!input || !input->isConstant())
        return input ? nameOf(input) : "";
      if (bytesOf(input) >= kMinSharedBytes) {
        if (!shared.contains(input))
          addInitializer(*model.mutable_graph(), input, nameOf(input));
        return input->name;
      }
      if (!own.contains(input))
        addInitializer(proto, input,
                       own[input] = unique("c" + std::to_string(valueNames.size()), valueNames));
      return own[input];
    };
    for (Node *node : graph.nodes) {
      if (!isUsed(node))
        continue;
      onnx::NodeProto &one = *proto.add_node();
      one.set_op_type(node->type);
      one.set_name(
          unique(node->name.empty() ? node->type + std::to_string(nodeNames.size()) : node->name,
                 nodeNames));
      for (Wire input : node->inputs)
        one.add_input(inputName(input));
      for (Wire output : node->outputs)
        one.add_output(nameOf(output));
      for (NamedAttribute option : node->options) {
        onnx::AttributeProto &attribute = *one.add_attribute();
        attribute.set_name(option.getName().str());
        setOption(attribute, option.getValue());
      }
      for (auto [role, body] : node->bodies) {
        onnx::AttributeProto &attribute = *one.add_attribute();
        attribute.set_name(role.str());
        attribute.set_type(onnx::AttributeProto::GRAPH);
        fill(*attribute.mutable_g(), *body, one.name() + "." + role.str());
      }
    }
    for (Port &output : graph.outputs)
      describe(*proto.add_output(), output);
  }

  onnx::ModelProto model;
  DenseSet<Wire> used;
  llvm::StringMap<int> valueNames, nodeNames;
  llvm::MapVector<Wire, onnx::TensorProto *> shared;
};

} // namespace

llvm::Error writeFile(Graph &graph, StringRef name, StringRef signature, StringRef path) {
  return Serializer(graph, name, signature).write(path);
}

} // namespace quench::onnx_exit
