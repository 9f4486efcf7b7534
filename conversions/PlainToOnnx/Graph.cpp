#include "conversions/PlainToOnnx/Graph.h"

#include "dialects/nd/IR/DeferredConstants.h"
#include "dialects/plain/Transforms/Constants.h"

#include "llvm/Support/Endian.h"

using namespace mlir;

namespace quench::onnx_exit {

/// Smaller constants get bytes of their own, so that sizes and axes can be read.
constexpr int64_t kMaxOwnElements = 16;

std::optional<int64_t> Tensor::integer() const {
  if (!isConstant() || !bytes || bytes->size() != sizeof(int64_t) || !element.isInteger(64))
    return std::nullopt;
  return llvm::support::endian::read64le(bytes->data());
}

/// Whether the standard takes no other integers at this input.
static bool demandsInt64(StringRef type, size_t input) {
  if (type.starts_with("Reduce") ||
      llvm::is_contained({"Reshape", "Expand", "Squeeze", "Unsqueeze", "Pad", "TopK"}, type))
    return input == 1;
  return (type == "Resize" && input == 3) || (type == "DFT" && input == 2) ||
         (type == "Loop" && input == 0);
}

Node *GraphBuilder::node(StringRef type, ArrayRef<Wire> inputs, TypeRange results,
                         Options options) {
  Node node{.type = type.str(), .inputs = Wires(inputs)};
  auto isWide = [](Wire x) { return x && x->isConstant() && x->element.isSignlessInteger(64); };
  bool hasIndices = type == "Gather" || type == "CumSum" || type == "Slice";
  bool narrowsIndices = storesInt32 && hasIndices && llvm::all_of(inputs.drop_front(), [&](Wire x) {
                          return isWide(x) && narrowed(x);
                        });
  for (auto [index, input] : llvm::enumerate(node.inputs))
    if (storesInt32 && isWide(input) && !demandsInt64(type, index))
      input = index > 0 && narrowsIndices ? narrowed(input) : widened(input);
  NamedAttrList all;
  for (auto [name, value] : options)
    all.set(name, value);
  node.options = all.getDictionary(context);
  Node *placed = graph->nodes.emplace_back(&nodes.emplace_back(std::move(node)));
  for (Type element : results)
    placed->outputs.emplace_back(newWire(element))->producer = placed;
  return placed;
}

Wire GraphBuilder::op(StringRef type, ArrayRef<Wire> inputs, Options options, Type element) {
  SmallVector<Attribute> values(llvm::make_second_range(options));
  std::tuple key(type.str(), Wires(inputs), getArrayAttr(values).getAsOpaquePointer());
  for (Graph *scope = graph; scope; scope = scope->parent)
    if (auto found = scope->known.find(key); found != scope->known.end())
      return found->second;
  Wire result = node(type, inputs, element ? element : inputs[0]->element, options)->outputs[0];
  return graph->known[key] = result;
}

Wire GraphBuilder::ownConstant(Type element, ArrayRef<int64_t> shape, StringRef bytes) {
  Wire &wire = ownConstants[{element.getAsOpaquePointer(), llvm::to_vector(shape), bytes.str()}];
  if (!wire) {
    wire = newWire(element);
    wire->bytes = bytes;
    wire->shape = llvm::to_vector(shape);
  }
  return wire;
}

Wire GraphBuilder::constant(ElementsAttr elements) {
  Wire &wire = storedConstants[elements];
  ShapedType type = elements.getShapedType();
  if (!wire && type.getNumElements() <= kMaxOwnElements)
    nd::forElements(elements, [&](Attribute, ArrayRef<char> data) {
      wire = ownConstant(type.getElementType(), type.getShape(), {data.data(), data.size()});
    });
  if (!wire) {
    wire = newWire(type.getElementType());
    wire->stored = elements;
    wire->shape = llvm::to_vector(type.getShape());
  }
  return wire;
}

Wire GraphBuilder::integers(ArrayRef<int64_t> values, Type element, bool isScalar) {
  element = element ? element : getI64Type();
  std::string bytes;
  for (int64_t value : values)
    bytes.append(reinterpret_cast<const char *>(&value), (element.getIntOrFloatBitWidth() + 7) / 8);
  return ownConstant(element, ArrayRef(std::ssize(values)).drop_front(isScalar), bytes);
}

Wire GraphBuilder::number(double value, Type element) {
  if (element.isInteger())
    return integer(static_cast<int64_t>(value), element);
  return constant(plain::constantOfNumber(getF64FloatAttr(value), element));
}

static SmallVector<int64_t> integersOf(Wire constant) {
  SmallVector<int64_t> values(ShapedType::getNumElements(constant->shape));
  auto copy = [&](Attribute, ArrayRef<char> data) {
    llvm::copy(data, reinterpret_cast<char *>(values.data()));
  };
  if (constant->bytes)
    copy({}, {constant->bytes->data(), constant->bytes->size()});
  else
    nd::forElements(constant->stored, copy);
  return values;
}

Wire GraphBuilder::narrowed(Wire constant) {
  SmallVector<int64_t> values = integersOf(constant);
  if (!llvm::all_of(values, llvm::isInt<32>))
    return nullptr;
  return ownConstant(getI32Type(), constant->shape, *integers(values, getI32Type())->bytes);
}

Wire GraphBuilder::widened(Wire constant) {
  auto wide = [&](Wire x) {
    return op("Cast", x, {{"to", TypeAttr::get(getI64Type())}}, getI64Type());
  };
  if (Wire narrow = narrowed(constant))
    return wide(narrow);
  // Horner's rule, over digits of 16 bits.
  Wire sum = nullptr;
  for (int shift : {48, 32, 16, 0}) {
    SmallVector<int64_t> digits = integersOf(constant);
    for (int64_t &digit : digits)
      digit = sum ? digit >> shift & 0xffff : digit >> shift;
    Wire next =
        wide(ownConstant(getI32Type(), constant->shape, *integers(digits, getI32Type())->bytes));
    sum = sum ? op("Add", {op("Mul", {sum, integer(1 << 16)}), next}) : next;
  }
  return sum;
}

Wire GraphBuilder::cast(Wire x, Type element) {
  if (x->element == element)
    return x;
  if (Node *wider = x->producer; wider && wider->type == "Cast" && x->element.isInteger(64) &&
                                 wider->inputs[0]->element == element && element.isInteger())
    return wider->inputs[0];
  return op("Cast", x, {{"to", TypeAttr::get(element)}}, element);
}

Wire GraphBuilder::vector(ArrayRef<Wire> numbers) {
  Wires parts;
  SmallVector<int64_t> run;
  for (Wire number : numbers) {
    if (std::optional<int64_t> known = number->integer()) {
      run.push_back(*known);
      continue;
    }
    if (!run.empty())
      parts.push_back(integers(std::exchange(run, {})));
    parts.push_back(unsqueeze(number, 0));
  }
  if (!run.empty() || parts.empty())
    parts.push_back(integers(run));
  return concat(parts, 0);
}

Wire GraphBuilder::unsqueeze(Wire x, ArrayRef<int64_t> axes) {
  if (Node *inner = x->producer;
      inner && inner->type == "Squeeze" && inner->inputs[1] == integers(axes))
    return inner->inputs[0];
  return axes.empty() ? x : op("Unsqueeze", {x, integers(axes)});
}

Wire GraphBuilder::squeeze(Wire x, ArrayRef<int64_t> axes) {
  if (Node *inner = x->producer;
      inner && inner->type == "Unsqueeze" && inner->inputs[1] == integers(axes))
    return inner->inputs[0];
  return axes.empty() ? x : op("Squeeze", {x, integers(axes)});
}

Wire GraphBuilder::reshape(Wire x, ArrayRef<Wire> sizes) {
  Wires all(sizes);
  auto isDynamic = [](Wire size) { return !size->integer(); };
  bool mayHaveZero = llvm::any_of(sizes, [](Wire size) { return size->integer() == 0; });
  if (llvm::count_if(all, isDynamic) == 1 && !mayHaveZero)
    *llvm::find_if(all, isDynamic) = integer(-1);
  if (mayHaveZero || llvm::any_of(all, isDynamic))
    return op("Reshape", {x, vector(all)}, {{"allowzero", option(1)}});
  return op("Reshape", {x, vector(all)});
}

Wire GraphBuilder::slice(Wire x, int64_t axis, Wire start, Wire end) {
  return op("Slice", {x, vector(start), vector(end), integers(axis)});
}

Wire GraphBuilder::concat(ArrayRef<Wire> parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : op("Concat", parts, {{"axis", option(axis)}});
}

Wire GraphBuilder::add(Wire a, Wire b) {
  std::optional<uint64_t> x = a->integer(), y = b->integer();
  return x && y    ? integer(static_cast<int64_t>(*x + *y))
         : x == 0U ? b
         : y == 0U ? a
                   : op("Add", {a, b});
}

Wire GraphBuilder::sub(Wire a, Wire b) {
  std::optional<uint64_t> x = a->integer(), y = b->integer();
  return x && y    ? integer(static_cast<int64_t>(*x - *y))
         : a == b  ? integer(0)
         : y == 0U ? a
                   : op("Sub", {a, b});
}

Wire GraphBuilder::mul(Wire a, Wire b) {
  std::optional<uint64_t> x = a->integer(), y = b->integer();
  return x && y    ? integer(static_cast<int64_t>(*x * *y))
         : x == 1U ? b
         : y == 1U ? a
                   : op("Mul", {a, b});
}

} // namespace quench::onnx_exit
