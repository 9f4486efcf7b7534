#include "conversions/TsToNd/Interface/Methods.h"

#include "dialects/ts/Ts.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace mlir;

namespace quench::evaluation {
namespace {

llvm::MapVector<StringRef, ts::GlobalOp> childrenOf(const Model &model, ts::GlobalOp object) {
  llvm::MapVector<StringRef, ts::GlobalOp> children;
  ArrayAttr fields = model.classOf(object.getType()).getFields();
  for (auto [name, value] : llvm::zip(fields.getAsValueRange<StringAttr>(), object.getItems()))
    if (auto symbol = dyn_cast<FlatSymbolRefAttr>(value))
      if (auto child = model.lookUp<ts::GlobalOp>(symbol.getValue());
          isa<ts::ObjectType>(child.getType()) && ts::isModule(model.classOf(child.getType())))
        children[name] = child;
  return children;
}

/// Follows the name as far as it names submodules. Gives the last, and leaves the rest.
ts::GlobalOp follow(const Model &model, StringRef &name) {
  ts::GlobalOp object = model.root();
  while (object && name.contains('.')) {
    ts::GlobalOp child = childrenOf(model, object).lookup(name.split('.').first);
    if (!child)
      break;
    object = child;
    name = name.split('.').second;
  }
  return object;
}

std::vector<Method> ownMethods(const Model &model, ts::GlobalOp self, StringRef prefix) {
  std::vector<Method> methods;
  if (!self) {
    for (auto [name, function] : model.methods())
      methods.push_back({name.str(), function});
    return methods;
  }
  ts::ClassOp type = model.classOf(self.getType());
  for (NamedAttribute method : type.getMethods())
    if (!llvm::is_contained(ts::itemsOf(type.getPreHooksAttr()), method.getName()) &&
        !llvm::is_contained(ts::itemsOf(type.getHooksAttr()), method.getName()))
      methods.push_back(
          {(prefix + method.getName().getValue()).str(),
           model.lookUp<func::FuncOp>(cast<FlatSymbolRefAttr>(method.getValue()).getValue()),
           self});
  return methods;
}

void addEntryPoints(const Model &model, ts::GlobalOp self, const std::string &prefix,
                    DenseSet<Operation *> &visited, std::vector<Method> &all) {
  if (!visited.insert(self).second)
    return;
  llvm::copy_if(ownMethods(model, self, prefix), std::back_inserter(all),
                std::mem_fn(&Method::isPublic));
  if (self && !model.classOf(self.getType()).getMethods().contains("forward"))
    for (auto [name, child] : childrenOf(model, self))
      addEntryPoints(model, child, prefix + name.str() + ".", visited, all);
}

} // namespace

bool Method::hasHooks(const Model &model) const {
  ts::ClassOp type = self ? model.classOf(ts::GlobalOp(self).getType()) : nullptr;
  return type && name.substr(prefix().size()) == "forward" &&
         (type.getPreHooks() || type.getHooks());
}

std::vector<Method> methodsOf(const Model &model, StringRef prefix) {
  StringRef rest = prefix;
  return ownMethods(model, follow(model, rest), prefix);
}

std::vector<Method> entryPointsOf(const Model &model, StringRef prefix) {
  StringRef rest = prefix;
  DenseSet<Operation *> visited;
  std::vector<Method> all;
  addEntryPoints(model, follow(model, rest), prefix.str(), visited, all);
  return all;
}

llvm::Expected<Method> findMethod(const Model &model, StringRef name) {
  StringRef rest = name;
  ts::GlobalOp self = follow(model, rest);
  StringRef prefix = name.drop_back(rest.size());
  for (Method &method : ownMethods(model, self, prefix))
    if (method.name == name)
      return std::move(method);

  llvm::MapVector<StringRef, ts::GlobalOp> children;
  if (self)
    children = childrenOf(model, self);
  std::string nearest = children.contains(rest) ? name.str() + "." : prefix.str();
  auto others = llvm::map_to_vector(entryPointsOf(model, nearest), std::mem_fn(&Method::name));
  std::string message = fmt::format("the model has no method '{}'; it has{} {}", name.str(),
                                    others.empty() ? " none there" : ":", fmt::join(others, ", "));
  if (rest.contains('.'))
    message += fmt::format("\nnote: there is no submodule '{}{}', only: {}", prefix.str(),
                           rest.split('.').first.str(),
                           llvm::join(llvm::make_first_range(children), ", "));
  return llvm::createStringError(StringRef(message).rtrim());
}

} // namespace quench::evaluation
