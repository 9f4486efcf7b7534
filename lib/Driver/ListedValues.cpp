#include "lib/Driver/ListedValues.h"

#include "dialects/ts/Ts.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>
#include <deque>

using namespace mlir;
namespace json = llvm::json;

namespace quench {
namespace {

using evaluation::Model;
using Maybe = std::optional<json::Value>;

constexpr int kMaxDepth = 32;

std::string utf8(StringRef text) { return json::isUTF8(text) ? text.str() : json::fixUTF8(text); }

bool isListed(StringRef name) { return name != "training" && name != "_is_full_backward_hook"; }

/// JSON has no number for these.
json::Value ofReal(double real) {
  return std::isfinite(real) ? json::Value(real)
         : std::isnan(real)  ? "nan"
         : real < 0          ? "-inf"
                             : "inf";
}

template <typename Items, typename Convert>
Maybe ofItems(const Items &items, bool arePairs, const Convert &convert) {
  json::Array all;
  for (auto [index, item] : llvm::enumerate(items)) {
    Maybe value = convert(item);
    if (!value)
      return std::nullopt;
    if (arePairs && index % 2 == 0)
      all.push_back(json::Array());
    (arePairs ? *all.back().getAsArray() : all).push_back(std::move(*value));
  }
  return json::Value(std::move(all));
}

Maybe ofSaved(const Model &model, Attribute saved, int depth = 0) {
  auto convert = [&](Attribute item) {
    return depth < kMaxDepth ? ofSaved(model, item, depth + 1) : std::nullopt;
  };
  return TypeSwitch<Attribute, Maybe>(saved)
      .Case([](UnitAttr) { return json::Value(nullptr); })
      .Case([](BoolAttr truth) { return json::Value(truth.getValue()); })
      .Case([](IntegerAttr whole) { return json::Value(whole.getInt()); })
      .Case([](FloatAttr real) { return ofReal(real.getValueAsDouble()); })
      .Case([](DenseF64ArrayAttr parts) { return ofItems(parts.asArrayRef(), false, ofReal); })
      .Case([](StringAttr text) { return json::Value(utf8(text)); })
      .Case([&](ts::TupleAttr tuple) { return ofItems(tuple.getItems(), false, convert); })
      .Case([&](FlatSymbolRefAttr symbol) {
        auto global = model.lookUp<ts::GlobalOp>(symbol.getValue());
        if (!isa<ts::ObjectType>(global.getType()))
          return ofItems(global.getItems(), isa<ts::DictType>(global.getType()), convert);
        ts::ClassOp type = model.classOf(global.getType());
        SmallVector<Attribute> fields{StringAttr::get(type.getContext(), QUENCH_CLASS_KEY),
                                      type.getSymNameAttr()};
        for (auto [name, value] : llvm::zip(type.getFields(), global.getItems()))
          fields.append({name, value});
        return ofItems(fields, true, convert);
      })
      .Default([](Attribute) { return std::nullopt; });
}

Maybe ofValue(const Invocation &compiled, QuenchValue value) {
  switch (value.kind) {
  case QUENCH_NONE:
    return json::Value(nullptr);
  case QUENCH_BOOL:
    return json::Value(value.as.integer != 0);
  case QUENCH_INT:
    return json::Value(value.as.integer);
  case QUENCH_FLOAT:
    return ofReal(value.as.real);
  case QUENCH_STRING:
    return json::Value(utf8(compiled.string(value)));
  default:
    if (value.kind < QUENCH_LIST)
      return std::nullopt;
    return ofItems(compiled.items(value), value.kind == QUENCH_DICT,
                   [&](QuenchValue item) { return ofValue(compiled, item); });
  }
}

void addAttribute(json::Array &all, StringRef path, Maybe value) {
  if (value)
    all.push_back(json::Object{{"name", utf8(path)}, {"value", std::move(*value)}});
}

json::Value fileOf(StringRef name, StringRef contents) {
  json::Object file{{"name", utf8(name)}, {"bytes", std::ssize(contents)}};
  if (json::isUTF8(contents))
    file["text"] = contents.str();
  return file;
}

} // namespace

json::Array attributesOf(const Model &model) {
  json::Array all;
  std::deque<std::pair<std::string, ts::GlobalOp>> modules;
  DenseSet<Operation *> seen{model.root()};
  if (model.root())
    modules.emplace_back("", model.root());
  for (; !modules.empty(); modules.pop_front()) {
    auto [prefix, module] = modules.front();
    ts::ClassOp type = model.classOf(module.getType());
    SmallVector<NamedAttribute> members;
    for (auto [name, value] : llvm::zip(type.getFields(), module.getItems()))
      members.emplace_back(cast<StringAttr>(name), value);
    if (DictionaryAttr constants = type.getConstantsAttr())
      llvm::append_range(members, constants);
    for (NamedAttribute member : members) {
      std::string path = prefix + member.getName().str();
      auto symbol = dyn_cast<FlatSymbolRefAttr>(member.getValue());
      auto global = symbol ? model.lookUp<ts::GlobalOp>(symbol.getValue()) : nullptr;
      if (global && isa<ts::ObjectType>(global.getType()) &&
          ts::isModule(model.classOf(global.getType()))) {
        if (seen.insert(global).second)
          modules.emplace_back(path + ".", global);
      } else if (isListed(member.getName())) {
        addAttribute(all, path, ofSaved(model, member.getValue()));
      }
    }
  }
  return all;
}

json::Array attributesOf(Invocation &compiled) {
  json::Array all;
  DenseSet<int32_t> seen;
  auto read = [&](auto function, const std::string &path) {
    return llvm::expectedToOptional(compiled.make(function, path.c_str()));
  };
  for (std::deque<std::string> paths{""}; !paths.empty(); paths.pop_front()) {
    const std::string &path = paths.front();
    std::optional<QuenchValue> value = read(&QuenchApi::attribute, path);
    std::optional<QuenchValue> names = value && value->kind == QUENCH_MODULE
                                           ? read(&QuenchApi::attribute_names, path)
                                           : std::nullopt;
    if (!names || names->kind == QUENCH_NONE) {
      if (value && !path.empty() && (value = llvm::expectedToOptional(compiled.withFields(*value))))
        addAttribute(all, path, ofValue(compiled, *value));
    } else if (seen.insert(value->detail).second) {
      for (QuenchValue name : compiled.items(*names))
        if (isListed(compiled.string(name)))
          paths.push_back(path + (path.empty() ? "" : ".") + compiled.string(name).str());
    }
  }
  return all;
}

json::Array extraFilesOf(ModuleOp module) {
  json::Array all;
  for (ArrayRef<Attribute> rest = ts::itemsOf(module->getAttr(ts::kExtraFilesAttribute));
       !rest.empty(); rest = rest.drop_front(2))
    all.push_back(fileOf(cast<StringAttr>(rest[0]), cast<StringAttr>(rest[1])));
  return all;
}

json::Array extraFilesOf(Invocation &compiled) {
  json::Array all;
  if (auto files = llvm::expectedToOptional(compiled.make(&QuenchApi::extra_files)))
    for (ArrayRef<QuenchValue> rest = compiled.items(*files); !rest.empty();
         rest = rest.drop_front(2))
      all.push_back(fileOf(compiled.string(rest[0]), compiled.string(rest[1])));
  return all;
}

} // namespace quench
