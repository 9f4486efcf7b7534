#include "tools/quench/Reference/Reference.h"

#include "lib/Import/TorchScript/Importer.h"
#include "lib/Import/TorchScript/Loading/ArchiveFile.h"
#include "lib/Import/TorchScript/Loading/Examples.h"
#include "tools/quench/Reference/ElementErrors.h"

#include <ATen/Context.h>
#include <ATen/core/enum_type.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/scalar_tensor.h>
#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/runtime/graph_iterator.h>
#include <torch/csrc/jit/serialization/import.h>

namespace quench {
namespace {

using c10::IValue;

at::Tensor copyOf(const QuenchTensor &tensor) {
  auto rank = static_cast<size_t>(tensor.rank);
  return at::from_blob(tensor.data, {tensor.sizes, rank}, {tensor.strides, rank},
                       at::TensorOptions(static_cast<c10::ScalarType>(tensor.dtype)))
      .clone();
}

IValue toTheirs(const Invocation &ours, QuenchValue value, c10::TypePtr type);

/// The object or the enum's member that a dictionary or a string stands for, or else None.
IValue toObject(const Invocation &ours, QuenchValue value, const c10::TypePtr &type) {
  if (auto choice = type->cast<c10::EnumType>(); choice && value.kind == QUENCH_STRING)
    for (const auto &[name, member] : choice->enumNamesValues())
      if (name == ours.string(value))
        return IValue(c10::make_intrusive<c10::ivalue::EnumHolder>(choice, name, member));
  auto declared = type->cast<c10::ClassType>();
  if (!declared || value.kind != QUENCH_DICT ||
      ours.items(value).size() != 2 * declared->numAttributes())
    return {};
  auto object = c10::ivalue::Object::create(declared, declared->numAttributes());
  for (llvm::ArrayRef<QuenchValue> rest = ours.items(value); !rest.empty();
       rest = rest.drop_front(2)) {
    std::string name = rest[0].kind == QUENCH_STRING ? ours.string(rest[0]).str() : "";
    if (!declared->hasAttribute(name))
      return {};
    object->setAttr(name, toTheirs(ours, rest[1], declared->getAttribute(name)));
  }
  return object;
}

/// As QuenchApi::fields gives them. Any other value stays as it is.
IValue withFields(const IValue &value) {
  if (!value.isEnum() && !value.isObject())
    return value;
  c10::impl::GenericDict fields(c10::StringType::get(), c10::AnyType::get());
  if (value.isEnum()) {
    fields.insert(QUENCH_CLASS_KEY, value.toEnumHolder()->qualifiedClassName());
    fields.insert("name", value.toEnumHolder()->name());
    fields.insert("value", value.toEnumHolder()->value());
    return fields;
  }
  const c10::ivalue::Object &object = value.toObjectRef();
  fields.insert(QUENCH_CLASS_KEY, object.name());
  for (auto [index, slot] : llvm::enumerate(object.slots()))
    fields.insert(object.type()->getAttributeName(index), slot);
  return fields;
}

/// Containers need the types that the method declares.
IValue toTheirs(const Invocation &ours, QuenchValue value, c10::TypePtr type) {
  auto isKind = [&](c10::TypeKind kind) {
    for (const c10::TypePtr &member :
         type->isUnionType() ? type->containedTypes() : c10::ArrayRef(type))
      if (member->kind() == kind) {
        type = c10::TypePtr(member);
        return true;
      }
    return false;
  };
  auto inside = [&](size_t index) {
    return index < type->containedTypeSize() ? type->containedType(index)
                                             : c10::TypePtr(c10::AnyType::get());
  };
  llvm::ArrayRef<QuenchValue> items =
      value.kind >= QUENCH_LIST ? ours.items(value) : llvm::ArrayRef<QuenchValue>();
  if (!isKind(value.kind == QUENCH_DICT ? c10::TypeKind::DictType : c10::TypeKind::StringType))
    for (const c10::TypePtr &member :
         type->isUnionType() ? type->containedTypes() : c10::ArrayRef(type))
      if (IValue object = toObject(ours, value, member); !object.isNone())
        return object;
  switch (value.kind) {
  case QUENCH_BOOL:
    return value.as.integer != 0;
  case QUENCH_INT:
    return !isKind(c10::TypeKind::IntType) && isKind(c10::TypeKind::FloatType)
               ? IValue(static_cast<double>(value.as.integer))
               : IValue(value.as.integer);
  case QUENCH_FLOAT:
    return value.as.real;
  case QUENCH_COMPLEX:
    return c10::complex<double>(items[0].as.real, items[1].as.real);
  case QUENCH_STRING:
    return ours.string(value).str();
  case QUENCH_TENSOR:
    return copyOf(ours.tensor(value));
  case QUENCH_LIST: {
    isKind(c10::TypeKind::ListType);
    c10::impl::GenericList list(inside(0));
    for (QuenchValue item : items)
      list.push_back(toTheirs(ours, item, inside(0)));
    return list;
  }
  case QUENCH_TUPLE: {
    isKind(c10::TypeKind::TupleType);
    std::vector<IValue> all;
    for (auto [index, item] : llvm::enumerate(items))
      all.push_back(toTheirs(ours, item, inside(index)));
    auto declared = type->cast<c10::TupleType>();
    return declared && declared->name() ? c10::ivalue::Tuple::createNamed(all, declared)
                                        : c10::ivalue::Tuple::create(all);
  }
  case QUENCH_DICT: {
    isKind(c10::TypeKind::DictType);
    c10::impl::GenericDict dictionary(inside(0), inside(1));
    for (size_t i = 0; i < items.size(); i += 2)
      dictionary.insert(toTheirs(ours, items[i], inside(0)),
                        toTheirs(ours, items[i + 1], inside(1)));
    return dictionary;
  }
  case QUENCH_DEVICE:
    return c10::Device(c10::kCPU);
  default:
    return {};
  }
}

/// A dictionary's are its keys and values in turn.
std::optional<std::vector<IValue>> itemsOf(const IValue &value) {
  if (value.isTuple())
    return value.toTupleRef().elements().vec();
  if (value.isList())
    return value.toListRef().vec();
  if (!value.isGenericDict())
    return std::nullopt;
  std::vector<IValue> items;
  for (const auto &entry : value.toGenericDict())
    items.insert(items.end(), {entry.key(), entry.value()});
  return items;
}

/// Makes up a tensor's elements.
llvm::Expected<QuenchValue> makeUp(Invocation &ours, c10::ScalarType type,
                                   c10::IntArrayRef sizes) try {
  auto *held = new at::Tensor(c10::isIntegralType(type, /*includeBool=*/true)
                                  ? at::randint(2, sizes).to(type)
                                  : at::randn(sizes, type));
  QuenchTensor tensor{held->data_ptr(), static_cast<int32_t>(type),
                      static_cast<int32_t>(held->dim())};
  llvm::copy(held->sizes(), tensor.sizes);
  llvm::copy(held->strides(), tensor.strides);
  return ours.make(
      &QuenchApi::make_tensor, &tensor,
      +[](void *owner) { delete static_cast<at::Tensor *>(owner); }, held);
} catch (const std::exception &error) {
  return llvm::createStringError(describe(error));
}

/// An archive keeps the sizes of its example inputs, but not their elements.
llvm::Expected<QuenchValue> toOurs(Invocation &ours, const IValue &value) {
  if (std::optional<std::vector<IValue>> items = itemsOf(value)) {
    std::vector<QuenchValue> made;
    for (const IValue &item : *items)
      if (llvm::Error error = toOurs(ours, item).moveInto(made.emplace_back()))
        return error;
    QuenchKind kind = value.isTuple() ? QUENCH_TUPLE : value.isList() ? QUENCH_LIST : QUENCH_DICT;
    return ours.make(&QuenchApi::make_container, kind, made.data(), std::ssize(made));
  }
  if (value.isString())
    return ours.make(&QuenchApi::make_string, value.toStringRef().data(),
                     std::ssize(value.toStringRef()));
  if (!value.isTensor() || value.toTensor().dim() > QUENCH_MAX_RANK)
    return llvm::createStringError(
        "the archive's example inputs hold something that a model cannot take");
  return makeUp(ours, value.toTensor().scalar_type(), value.toTensor().sizes());
}

std::string spell(const IValue &value) {
  std::ostringstream text;
  if (value.isTensor())
    text << (runtime::dtypeName(static_cast<int>(value.toTensor().scalar_type())) ?: "?")
         << value.toTensor().sizes();
  else if (std::optional<std::vector<IValue>> items = itemsOf(value))
    text << (value.isTuple()  ? "a tuple"
             : value.isList() ? "a list"
                              : "a dictionary")
         << " of " << items->size() / (1 + value.isGenericDict());
  else
    text << value;
  return text.str();
}

/// `perturbed` is None, or what stands for `theirs` in the result of a call with perturbed inputs.
void collect(const IValue &ours, const IValue &theirs, IValue perturbed, const std::string &path,
             std::vector<Difference> &found) {
  if (ours.isObject()) // An argument, of which a call changes only a copy.
    return;
  if (theirs.isEnum() || theirs.isObject())
    return collect(withFields(ours), withFields(theirs), withFields(perturbed), path, found);
  Difference difference;
  std::optional<std::vector<IValue>> items = itemsOf(theirs);
  if (perturbed.tagKind() != theirs.tagKind() ||
      ((items || theirs.isTensor()) && spell(perturbed) != spell(theirs)))
    perturbed = IValue();
  auto measure = [&](c10::ScalarType dtype) {
    auto tensorOf = [](const IValue &value) {
      return value.isNone()     ? at::Tensor()
             : value.isTensor() ? value.toTensor()
                                : at::scalar_tensor(value.toScalar(), at::kComplexDouble);
    };
    difference.tolerance = toleranceOf(dtype);
    difference.error =
        largestError(tensorOf(ours), tensorOf(theirs), tensorOf(perturbed), difference.tolerance);
    difference.meanError = meanError(tensorOf(ours), tensorOf(theirs));
  };
  if ((theirs.isDouble() || theirs.isComplexDouble()) && ours.tagKind() == theirs.tagKind()) {
    measure(at::kFloat); // A number has often been read from a tensor of f32.
  } else if (spell(ours) != spell(theirs) || ours.tagKind() != theirs.tagKind()) {
    difference.mismatch = "Quench gives " + spell(ours);
  } else if (theirs.isTensor()) {
    measure(theirs.toTensor().scalar_type());
  } else if (items) {
    std::vector<IValue> own = *itemsOf(ours);
    std::vector<IValue> moved = itemsOf(perturbed).value_or(std::vector<IValue>(own.size()));
    size_t before = found.size();
    for (size_t i = 0; i < own.size(); ++i)
      collect(own[i], (*items)[i], moved[i],
              path + "[" +
                  (theirs.isGenericDict() ? spell((*items)[i / 2 * 2]) : std::to_string(i)) + "]",
              found);
    // Equal keys need no line, and a long list only that of its worst item.
    constexpr size_t kLongList = 8;
    for (size_t i = found.size(); theirs.isGenericDict() && i-- > before;)
      if (found[i].mismatch.empty() && found[i].path.ends_with("[" + found[i].type + "]"))
        found.erase(found.begin() + static_cast<ptrdiff_t>(i));
    if (!own.empty() && (!theirs.isList() || own.size() <= kLongList))
      return;
    auto badness = [](const Difference &d) {
      return std::tuple(!d.mismatch.empty(), !(d.error <= d.tolerance), d.error);
    };
    if (found.size() > before)
      difference = std::ranges::max(llvm::ArrayRef(found).drop_front(before), {}, badness);
    found.resize(before);
    if (!difference.mismatch.empty() || difference.error != 0)
      return found.push_back(difference);
  }
  difference.path = path;
  difference.type = spell(theirs);
  found.push_back(difference);
}

/// As docs/guide/gradients.md defines it. Any other method is deployed under no_grad.
bool takesGradients(jit::Graph &graph) {
  std::shared_ptr<jit::Graph> inlined = graph.copy();
  jit::Inline(*inlined);
  jit::DepthFirstGraphNodeIterator nodes(inlined);
  while (jit::Node *node = nodes.next())
    if (llvm::is_contained({"requires_grad_", "grad", "backward"},
                           llvm::StringRef(node->kind().toUnqualString())))
      return true;
  return false;
}

/// Takes a path such as `encoder.forward`.
jit::Method methodOf(jit::Object object, llvm::StringRef path) {
  for (; path.contains('.'); path = path.split('.').second)
    object = object.attr(path.split('.').first.str()).toObject();
  return object.get_method(path.str());
}

class Archive : public Reference {
public:
  Archive(const std::string &path, std::string method)
      : file(std::make_shared<ArchiveFile>(path)), method(std::move(method)),
        module(jit::load(file, c10::Device(c10::kCPU))) {
    at::manual_seed(0);
  }

  llvm::Expected<std::optional<std::vector<QuenchValue>>> examples(Invocation &ours) override {
    std::vector<IValue> inputs = readExamples(file)[method];
    if (inputs.empty())
      return std::nullopt;
    llvm::Expected<QuenchValue> all = toOurs(ours, c10::ivalue::Tuple::create(inputs));
    if (!all)
      return all.takeError();
    return ours.items(*all).vec();
  }

  llvm::Expected<QuenchValue> randomTensor(Invocation &ours, DType dtype,
                                           llvm::ArrayRef<int64_t> sizes) override {
    return makeUp(ours, static_cast<c10::ScalarType>(dtype), sizes.vec());
  }

  Comparison compare(Invocation &ours, int64_t number,
                     llvm::ArrayRef<QuenchValue> arguments) override {
    Comparison comparison;
    llvm::ArrayRef<c10::Argument> declared =
        llvm::ArrayRef(methodOf(module, method).function().getSchema().arguments()).drop_front();
    std::vector<IValue> given, perturbed;
    IValue wanted;
    try {
      for (auto [value, argument] : llvm::zip(arguments, declared)) {
        given.push_back(toTheirs(ours, value, argument.type()));
        perturbed.push_back(toTheirs(ours, value, argument.type()));
      }
      wanted = call(given);
    } catch (const std::exception &error) {
      comparison.theirError = raisedMessage(error);
    }
    ours.api.reset_state(ours.instance);
    llvm::Expected<QuenchValue> got =
        ours.make(&QuenchApi::call, number, arguments.data(), std::ssize(arguments));
    if (got)
      got = ours.withFields(*got);
    if (!got)
      comparison.ourError = llvm::toString(got.takeError());
    if (comparison.ourError || comparison.theirError)
      return comparison;
    auto differences = [&](const IValue &moved) {
      std::vector<Difference> all;
      collect(toTheirs(ours, *got, c10::AnyType::get()), wanted, moved, "result", all);
      for (auto [value, after, other, argument] :
           llvm::zip(arguments, given, perturbed, declared)) {
        std::vector<Difference> found;
        collect(toTheirs(ours, value, argument.type()), after, moved.isNone() ? moved : other,
                argument.name() + " afterwards", found);
        llvm::copy_if(found, std::back_inserter(all),
                      [](const Difference &d) { return d.error != 0 || !d.mismatch.empty(); });
      }
      return all;
    };
    comparison.differences = differences(IValue());
    if (llvm::any_of(comparison.differences, [](Difference &d) { return d.error > d.tolerance; }))
      if (std::optional<IValue> moved = callPerturbed(perturbed))
        comparison.differences = differences(*moved);
    return comparison;
  }

private:
  /// On the default executor, as users call it.
  IValue call(const std::vector<IValue> &arguments) {
    at::NoGradGuard copying;
    jit::Module fresh = module.deepcopy();
    auto originals = module.parameters().begin();
    for (at::Tensor parameter : fresh.parameters())
      parameter.set_requires_grad((*originals++).requires_grad());
    jit::Method callee = methodOf(fresh, method);
    std::vector<jit::Function *> functions{&callee.function()};
    if (callee.name() == "forward") {
      llvm::append_range(functions, callee.owner().type()->getForwardPreHooks());
      llvm::append_range(functions, callee.owner().type()->getForwardHooks());
    }
    at::AutoGradMode recording(llvm::any_of(functions, [](jit::Function *function) {
      return takesGradients(*jit::toGraphFunction(*function).graph());
    }));
    // Only a call of the module itself runs its hooks.
    return callee.name() == "forward" ? callee.owner()(arguments) : callee(arguments);
  }

  /// Gives nothing if the model rejects such arguments.
  std::optional<IValue> callPerturbed(const std::vector<IValue> &arguments) try {
    for (const IValue &argument : arguments)
      argument.visit([](const IValue &part) {
        if (part.isTensor())
          perturb(part.toTensor());
        return false;
      });
    return call(arguments);
  } catch (const std::exception &) {
    return std::nullopt;
  }

  std::shared_ptr<ArchiveFile> file;
  std::string method;
  jit::Module module;
};

} // namespace

llvm::Expected<std::unique_ptr<Reference>> Reference::open(const std::string &path,
                                                           const std::string &method) try {
  return std::make_unique<Archive>(path, method);
} catch (const std::exception &) {
  return llvm::createStringError("LibTorch cannot run " + path +
                                 "; verify needs an archive from torch.jit.save");
}

} // namespace quench
