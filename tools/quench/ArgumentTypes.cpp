#include "tools/quench/ArgumentTypes.h"

#include "lib/Abi/Layout.h"
#include "tools/quench/Literals.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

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

std::shared_ptr<Invocation> makeHolder() {
  QuenchInstance *instance = quench_api()->create(/*threads=*/1);
  if (!instance)
    report_bad_alloc_error("cannot make an instance");
  return std::make_shared<Invocation>(*quench_api(), instance);
}

std::string spellCall(const Call &call) {
  auto spell = [&](QuenchValue x) { return spellType(*call.holder, x, /*withValues=*/true); };
  return call.method + "(" + join(map_to_vector(call.arguments, spell), ", ") + ")";
}

static Expected<std::string> typeOfLiteral(StringRef text) {
  std::shared_ptr<Invocation> holder = makeHolder();
  Expected<QuenchValue> value = parseLiteral(*holder, text);
  if (!value)
    return value.takeError();
  std::string type = spellType(*holder, *value, /*withValues=*/false);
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
  /// Keeps a choice that has been made before.
  int64_t choose(Choice::Kind kind, const std::string &name, const std::string &owner,
                 int64_t byScale) {
    auto made = find_if(choices, [&](const Choice &choice) { return choice.name == name; });
    return (made != choices.end() ? *made : choices.emplace_back(kind, name, owner, byScale)).value;
  }

  int64_t sizeOf(const InputType::Size &size, const std::string &tensor, size_t dimension) {
    std::string name = size.name.empty() ? tensor + ":" + std::to_string(dimension) : size.name;
    sizes.insert(name);
    int64_t count = std::ssize(sizes) - 1;
    return choose(Choice::Size, name, tensor,
                  count == 0 ? scale.batch : scale.length + (count - 1) * scale.step);
  }

  Expected<QuenchValue> tensor(const InputType &type, const std::string &path) {
    std::vector<int64_t> all;
    int64_t dynamicElements = 1;
    for (auto [dimension, size] : enumerate(type.sizes)) {
      all.push_back(size.fixed ? *size.fixed : sizeOf(size, path, dimension));
      if (!size.fixed && (MulOverflow(dynamicElements, all.back(), dynamicElements) ||
                          dynamicElements > maxElements))
        return createStringError("the made-up arguments are too large; give some, or fixed sizes");
    }
    bool isInteger =
        is_contained({QUENCH_U8, QUENCH_I8, QUENCH_I16, QUENCH_I32, QUENCH_I64}, type.dtype);
    return randomTensor(ours, type.dtype, all,
                        isInteger ? choose(Choice::Fill, path + ":fill", path, 0) : 0);
  }

  Expected<QuenchValue> container(QuenchKind kind, ArrayRef<InputType> types,
                                  const std::string &path, ArrayRef<std::string> keys = {}) {
    std::vector<QuenchValue> items;
    for (auto [index, type] : enumerate(types)) {
      if (!keys.empty())
        if (Error error = text(keys[index]).moveInto(items.emplace_back()))
          return error;
      if (Error error =
              make(type, path + "." + std::to_string(index)).moveInto(items.emplace_back()))
        return error;
    }
    return ours.make(&QuenchApi::make_container, kind, items.data(), std::ssize(items));
  }

  Expected<QuenchValue> text(StringRef letters) {
    return ours.make(&QuenchApi::make_string, letters.data(), std::ssize(letters));
  }

  Expected<QuenchValue> make(const InputType &type, const std::string &path) {
    auto count = [&] { return choose(Choice::Count, path, path, scale.batch); };
    switch (type.kind) {
    case InputType::None:
      return QuenchValue{QUENCH_NONE};
    case InputType::Device:
      return QuenchValue{QUENCH_DEVICE};
    case InputType::Bool:
      return QuenchValue{QUENCH_BOOL, 0, {count() % 2}};
    case InputType::Int:
      return QuenchValue{QUENCH_INT, 0, {choose(Choice::Int, path, path, scale.batch)}};
    case InputType::Float:
      return QuenchValue{QUENCH_FLOAT, 0, {.real = 0.25 * static_cast<double>(count())}};
    case InputType::Complex:
      return container(QUENCH_COMPLEX, {{InputType::Float}, {InputType::Float}}, path);
    case InputType::Str:
      return text("text");
    case InputType::Tensor:
      return tensor(type, path);
    case InputType::List:
      return container(QUENCH_LIST, std::vector(count(), type.items[0]), path);
    case InputType::Enum:
      return text(type.keys[count() % type.keys.size()]);
    case InputType::Union: {
      size_t member = count() % type.items.size();
      return make(type.items[member], path + "." + std::to_string(member));
    }
    default:
      return container(type.kind == InputType::Tuple ? QUENCH_TUPLE : QUENCH_DICT, type.items, path,
                       type.keys);
    }
  }

  Invocation &ours;
  Scale scale;
  Choices &choices;
  int64_t maxElements;
  StringSet<> sizes;
};

} // namespace

Expected<std::vector<QuenchValue>> makeArguments(Invocation &ours, const QuenchMethod &method,
                                                 Scale scale) {
  Choices none;
  return makeArguments(ours, method, scale, none, INT64_MAX);
}

Expected<std::vector<QuenchValue>> makeArguments(Invocation &ours, const QuenchMethod &method,
                                                 Scale scale, Choices &choices,
                                                 int64_t maxElements) {
  ArrayRef<QuenchParameter> parameters(method.parameters, method.parameter_count);
  // A model's own defaults are likelier to be valid than numbers that are made up.
  while (!parameters.empty() && parameters.back().has_default &&
         StringRef(parameters.back().type).find_first_of("[(") == StringRef::npos)
    parameters = parameters.drop_back();
  Maker maker{ours, scale, choices, maxElements};
  std::vector<QuenchValue> arguments;
  for (auto [index, parameter] : enumerate(parameters))
    if (Error error =
            maker.make(cantFail(InputType::parse(parameter.type)), "#" + std::to_string(index))
                .moveInto(arguments.emplace_back()))
      return error;
  return arguments;
}

} // namespace quench
