#include "conversions/TsToNd/Values/Handles.h"

#include "dialects/rt/IR/State.h"

using namespace mlir;

namespace quench::evaluation {

static Fact refuseWithGradients(Evaluator &e) {
  return e.refuse("a method that takes gradients cannot change the sizes or strides of an "
                  "argument, an attribute, or a tensor that a branch, a loop or a container holds",
                  "assign the result of the operator without the underscore");
}

/// Calls a service that gives the same elements as `model`, under a handle of this site.
static Fact newHandle(Evaluator &e, StringRef service, Facts arguments, Fact model, Site site) {
  Form form = e.formOf(model);
  form.known = nullptr;
  form.site = site;
  for (Form &member : form.items)
    member.site = site;
  Fact handle = e.service(service, arguments, form);
  handle->seen = e.changes;
  return handle;
}

Fact withSite(Evaluator &e, Fact tensor, Site site, Fact source) {
  if (!e.decisions.sharesTensors())
    return tensor;
  tensor->site = site;
  if (!e.decisions.isDynamic(site))
    return tensor;
  if (e.recorder.isOn)
    return refuseWithGradients(e);
  SmallVector<Fact> arguments{tensor};
  if (source)
    arguments.push_back(source);
  return newHandle(e, "handle_of_its_own", arguments, tensor, site);
}

Site siteOfArguments(Decisions &decisions, int32_t detail) {
  return decisions.sharesTensors() ? Decisions::child(Decisions::kRoot, nullptr, detail)
                                   : Decisions::kRoot;
}

Site siteOf(ts::TensorAttr saved) {
  return Decisions::child(Decisions::kRoot, saved.getAsOpaquePointer());
}

bool holdsChangedTensor(Decisions &decisions, Attribute saved) {
  auto visit = [&](ts::TensorAttr tensor) {
    return decisions.isDynamic(siteOf(tensor)) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return decisions.sharesTensors() && saved.walk(visit).wasInterrupted();
}

static bool mayHaveChanged(Evaluator &e, const Form &form, int64_t since) {
  return llvm::any_of(form.members(), [&](const Form &member) {
    return member.kind == Kind::Tensor &&
           e.lastChanges.lookup(e.decisions.leaderOf(member.site)) > since;
  });
}

Fact upToDate(Evaluator &e, Fact value) {
  if (e.changes == 0 || (!value->is(Kind::Tensor) && !value->is(Kind::Union)))
    return value;
  Form form = storable(e.formOf(value));
  if (!mayHaveChanged(e, form, value->seen))
    return value;
  Fact now = e.service("handle_now", value, e.decisions.withSuccessors(form), /*pure=*/true);
  now->seen = e.changes;
  return now;
}

Fact withItemsUpToDate(Evaluator &e, Fact list) {
  if (e.changes == 0 || !list->is(Kind::List))
    return list;
  if (list->cell) {
    auto items = llvm::map_to_vector(list->cell->items, [&](Fact x) { return upToDate(e, x); });
    return Facts(items) == Facts(list->cell->items) ? list : e.list(items);
  }
  if (mayHaveChanged(e, anyElement(e, list->site), 0))
    e.service("handle_now", list, {Kind::Union});
  return list;
}

/// Whether the tensor may be one that has no site, and so could have no handle.
static bool isUntracked(Evaluator &e, Fact tensor) {
  return e.decisions.sharesTensors() &&
         e.decisions.leaderOf(tensor->site) == e.decisions.leaderOf(Decisions::kRoot);
}

bool canChangeInPlace(Evaluator &e, Fact tensor) {
  return e.canRebind(tensor) ||
         (!e.recorder.isOn && !isUntracked(e, tensor) && !e.model.has(rt::kOldStateAttribute));
}

Fact changeInPlace(Evaluator &e, Fact tensor, Fact contents) {
  if (e.canRebind(tensor)) {
    e.rebind(tensor, contents);
    return tensor;
  }
  if (e.recorder.isOn)
    return refuseWithGradients(e);
  if (isUntracked(e, tensor))
    return e.refuse(
        "the sizes or strides of a constant or a dictionary's key cannot be changed in place",
        "assign the result of the operator without the underscore");
  if (!e.decisions.sharesTensors()) {
    e.decisions.shareTensors();
    return contents;
  }
  Site site = tensor->site;
  e.decisions.makeDynamic(site);
  e.lastChanges[e.decisions.leaderOf(site)] = ++e.changes;
  Fact now = newHandle(e, "handle_changes", {tensor, contents}, contents, site);
  e.decisions.widen(site, {.elements = e.formOf(now)});
  if (!e.isInCurrentLoop(tensor))
    return now;
  e.rebind(tensor, now); // Its later uses then need not ask.
  tensor->isSole = false;
  return tensor;
}

Fact sameHandle(Evaluator &e, Fact x, Fact y) {
  if (e.recorder.isOn || isUntracked(e, x) || isUntracked(e, y))
    return nullptr;
  if (e.decisions.sharesTensors()) {
    e.decisions.makeDynamic(x->site);
    e.decisions.makeDynamic(y->site);
  } else {
    e.decisions.shareTensors();
  }
  return e.service("identical", {x, y}, {Kind::Bool}, /*pure=*/true);
}

/// These services see a tensor's storage, and keep no handle that could be changed.
static Fact onStorage(Evaluator &e, StringRef service, Facts args, const Form &result) {
  bool isSole = args[0]->isSole;
  Fact given = e.service(service, args, result, /*pure=*/result.kind != Kind::None);
  args[0]->isSole = isSole;
  return given;
}

static Fact storage(Evaluator &e, Facts args) {
  Form vector{Kind::Tensor, runtime::tensorDetail(args[0]->dtype(), 1)};
  vector.sizes.emplace_back();
  return onStorage(e, "storage", args, vector);
}

ArrayRef<Builtin> handleBuiltins() {
  constexpr Receiver A = Receiver::Anything;
  static const Builtin builtins[] = {
      {"nd::storage", A, storage},
      {"nd::storage_offset", A,
       [](Evaluator &e, Facts args) {
         return onStorage(e, "storage_offset", args,
                          {.kind = Kind::Int, .range = {0, runtime::kMaxSize}});
       }},
      {"nd::grow_storage", A,
       [](Evaluator &e, Facts args) { return onStorage(e, "storage_grows", args, {Kind::None}); }},
      {"nd::is_new", A,
       [](Evaluator &e, Facts args) {
         return e.boolean(nd::isNewTensor(args[0]->value.getDefiningOp()));
       }},
      {"nd::can_become", A,
       [](Evaluator &e, Facts args) { return e.boolean(canChangeInPlace(e, args[0])); }},
      {"nd::become", A, [](Evaluator &e, Facts args) { return changeInPlace(e, args[0], args[1]); },
       1},
  };
  return builtins;
}

} // namespace quench::evaluation
