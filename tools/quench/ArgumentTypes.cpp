#include "tools/quench/ArgumentTypes.h"

#include "lib/Abi/Layout.h"
#include "tools/quench/Literals.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

/// The runtime that is linked into this program has a model with no methods. It holds arguments
/// before there is a compiled model to do so.
static constexpr quench::runtime::Variant kAnyProcessor{"x86-64", 0};
extern "C" const quench::runtime::Model quench_model{.variants = &kAnyProcessor, .variantCount = 1};

namespace quench {

std::string spellType(const Invocation &ours, QuenchValue value, bool withValues) {
  std::vector<std::string> items;
  if (value.kind == QUENCH_TENSOR) {
    QuenchTensor tensor = ours.tensor(value);
    for (int64_t size : ArrayRef(tensor.sizes, tensor.rank))
      items.push_back(withValues ? std::to_string(size) : "?");
    return runtime::dtypeName(tensor.dtype) + ("[" + join(items, ",") + "]");
  }
  if (value.kind < QUENCH_LIST || value.kind == QUENCH_COMPLEX) {
    std::string text;
    raw_string_ostream stream(text);
    if (withValues)
      printValue(ours, value, stream);
    return withValues                     ? text
           : value.kind == QUENCH_COMPLEX ? "complex"
           : value.kind == QUENCH_STRING  ? "str"
           : value.kind == QUENCH_DEVICE  ? "Device"
                                          : std::array{"None", "bool", "int", "float"}[value.kind];
  }
  for (QuenchValue item : ours.items(value))
    items.push_back(spellType(ours, item, withValues));
  auto anyOf = [&](size_t first, size_t step) {
    SetVector<StringRef> members;
    for (size_t i = first; i < items.size(); i += step)
      members.insert(items[i]);
    return members.size() == 1 ? members[0].str() : "Union[" + join(members, ",") + "]";
  };
  if (value.kind == QUENCH_TUPLE || withValues)
    return (value.kind == QUENCH_TUPLE  ? "Tuple["
            : value.kind == QUENCH_LIST ? "List["
                                        : "Dict[") +
           join(items, ",") + "]";
  if (value.kind == QUENCH_LIST)
    return "List[" + anyOf(0, 1) + "]";
  std::vector<std::string> fields;
  for (size_t i = 0; i < items.size(); i += 2)
    if (QuenchValue key = ours.items(value)[i];
        key.kind == QUENCH_STRING && isRecordKey(ours.string(key)))
      fields.push_back(ours.string(key).str() + ":" + items[i + 1]);
  if (items.empty() || 2 * fields.size() != items.size())
    return "Dict[" + anyOf(0, 2) + "," + anyOf(1, 2) + "]";
  return "{" + join(fields, ",") + "}";
}

static Expected<std::string> typeOfLiteral(StringRef text) {
  QuenchInstance *instance = quench_api()->create(/*threads=*/1);
  if (!instance)
    return createStringError("out of memory");
  Invocation blank(*quench_api(), instance);
  Expected<QuenchValue> value = parseLiteral(blank, text);
  if (!value)
    return value.takeError();
  std::string type = spellType(blank, *value, /*withValues=*/false);
  if (StringRef(type).contains("Union[]"))
    return createStringError("the empty container in '" + text +
                             "' does not show its type; use --input");
  return type;
}

Error addTypesOfLiterals(std::vector<std::string> &types, ArrayRef<std::string> literals) {
  for (size_t index = types.size(); index < literals.size(); ++index)
    if (Error error = typeOfLiteral(literals[index]).moveInto(types.emplace_back()))
      return error;
  return Error::success();
}

namespace {

struct Maker {
  int64_t sizeOf(const InputType::Size &size) {
    if (size.fixed)
      return *size.fixed;
    if (int64_t known = named.lookup(size.name); known && !size.name.empty())
      return known;
    int64_t count = chosen++;
    return named[size.name] = count == 0 ? scale.batch : scale.length + (count - 1) * scale.step;
  }

  Expected<QuenchValue> container(QuenchKind kind, ArrayRef<InputType> types,
                                  ArrayRef<std::string> keys = {}) {
    std::vector<QuenchValue> items;
    for (auto [index, type] : enumerate(types)) {
      if (!keys.empty())
        if (Error error = text(keys[index]).moveInto(items.emplace_back()))
          return error;
      if (Error error = make(type).moveInto(items.emplace_back()))
        return error;
    }
    return ours.make(&QuenchApi::make_container, kind, items.data(), std::ssize(items));
  }

  Expected<QuenchValue> text(StringRef letters) {
    return ours.make(&QuenchApi::make_string, letters.data(), std::ssize(letters));
  }

  Expected<QuenchValue> make(const InputType &type) {
    switch (type.kind) {
    case InputType::None:
      return QuenchValue{QUENCH_NONE};
    case InputType::Device:
      return QuenchValue{QUENCH_DEVICE};
    case InputType::Bool:
      return QuenchValue{QUENCH_BOOL, 0, {scale.batch % 2}};
    case InputType::Int:
      return QuenchValue{QUENCH_INT, 0, {scale.batch}};
    case InputType::Float:
      return QuenchValue{QUENCH_FLOAT, 0, {.real = 0.25 * static_cast<double>(scale.batch)}};
    case InputType::Complex:
      return container(QUENCH_COMPLEX, {{InputType::Float}, {InputType::Float}});
    case InputType::Str:
      return text("text");
    case InputType::Tensor:
      return reference.randomTensor(
          ours, type.dtype, map_to_vector(type.sizes, [&](auto &size) { return sizeOf(size); }));
    case InputType::List:
      return container(QUENCH_LIST, std::vector(scale.batch, type.items[0]));
    case InputType::Enum:
      return text(type.keys[scale.batch % type.keys.size()]);
    case InputType::Union:
      return make(type.items[scale.batch % type.items.size()]);
    default:
      return container(type.kind == InputType::Tuple ? QUENCH_TUPLE : QUENCH_DICT, type.items,
                       type.keys);
    }
  }

  Invocation &ours;
  Reference &reference;
  Scale scale;
  StringMap<int64_t> named;
  int64_t chosen = 0;
};

} // namespace

Expected<std::vector<QuenchValue>> makeArguments(Invocation &ours, Reference &reference,
                                                 const QuenchMethod &method, Scale scale) {
  ArrayRef<QuenchParameter> parameters(method.parameters, method.parameter_count);
  // A model's own defaults are likelier to be valid than numbers that are made up.
  while (!parameters.empty() && parameters.back().has_default &&
         StringRef(parameters.back().type).find_first_of("[(") == StringRef::npos)
    parameters = parameters.drop_back();
  Maker maker{ours, reference, scale};
  std::vector<QuenchValue> arguments;
  for (const QuenchParameter &parameter : parameters)
    if (Error error = maker.make(cantFail(InputType::parse(parameter.type)))
                          .moveInto(arguments.emplace_back()))
      return error;
  return arguments;
}

} // namespace quench
