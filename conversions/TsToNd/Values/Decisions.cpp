#include "conversions/TsToNd/Values/Decisions.h"

#include "lib/Support/Limits.h"

namespace quench::evaluation {

Site Decisions::child(Site parent, const void *operation, int64_t index) {
  return llvm::hash_combine(parent, operation, index);
}

void Decisions::begin() {
  stale = false;
  if (sharing == Sharing::Wanted) { // The tensors in the groups have no sites.
    groups.clear();
    sharing = Sharing::On;
  }
  keptKeys.clear();
  constantsRead.clear();
  for (auto &[site, group] : groups)
    group.read = false;
}

int64_t Decisions::addSlot(SlotKey key) {
  auto [slot, added] = slotNumbers.try_emplace(key, slotNumbers.size());
  stale |= added && key.second != kWarning;
  return slot->second;
}

bool Decisions::keepsEntry(llvm::StringRef key) {
  if (changesAnyKey || changedKeys.contains(key))
    return false;
  keptKeys.insert(key);
  return true;
}

void Decisions::changeEntry(std::optional<llvm::StringRef> key) {
  stale |= key ? keptKeys.contains(*key) : !keptKeys.empty();
  if (key)
    changedKeys.insert(*key);
  else
    changesAnyKey = true;
}

std::vector<Specialization> Decisions::specializations(Site call) const {
  auto found = specialized.find(call);
  if (found == specialized.end())
    return {};
  return {found->second.begin(), found->second.end()};
}

void Decisions::specialize(Site call, std::pair<int64_t, int64_t> part, Range range) {
  auto wanted = specialized[call];
  Range &values = wanted.try_emplace(part, range).first->second;
  values = values.hull(range);
  double copies = 1;
  for (auto &[key, each] : wanted)
    copies *= static_cast<double>(each.high) - static_cast<double>(each.low) + 1;
  if (copies <= kMaxSpecializations)
    stale |= std::exchange(specialized[call], wanted) != wanted;
}

Decisions::Group &Decisions::groupOf(Site site) {
  Group &group = groups.try_emplace(site, Group{site}).first->second;
  if (group.leader == site)
    return group;
  Group &leader = groupOf(group.leader);
  group.leader = leader.leader;
  return leader;
}

const Contents &Decisions::read(Site site) {
  Group &group = groupOf(site);
  group.read = true;
  return group.contents;
}

void Decisions::makeDynamic(Site site) { stale |= !std::exchange(groupOf(site).dynamic, true); }

Form Decisions::withSuccessors(const Form &form) {
  if (!sharesTensors())
    return form;
  if (form.kind == Kind::Tensor)
    return isDynamic(form.site) ? join(form, Form(read(form.site).elements)) : form;
  Form result = form;
  for (size_t i = 0; i < form.items.size(); ++i)
    if (form.kind == Kind::Union)
      result = join(result, withSuccessors(form.items[i]));
    else
      result.items[i] = withSuccessors(form.items[i]);
  return result;
}

void Decisions::widen(Site site, const Contents &more) {
  // A dictionary finds a tensor by its handle, which must therefore have no successor.
  for (const Form &key : more.keys.members())
    if (key.kind == Kind::Tensor && key.site != kRoot)
      merge(key.site, kRoot);
  Contents &contents = groupOf(site).contents;
  Range length = contents.length.hull(more.length);
  bool changed = std::exchange(contents.length, length) != length;
  auto add = [&](Form &form, const Form &other) {
    Form joined = join(form, withSuccessors(storable(other)));
    changed |= !isSameForm(joined, form);
    form = std::move(joined);
  };
  add(contents.keys, more.keys);
  add(contents.elements, more.elements);
  for (auto &[name, form] : more.named)
    add(contents.named[name], form);
  stale |= changed && groupOf(site).read;
}

void Decisions::merge(Site a, Site b) {
  Group &kept = groupOf(a), &dropped = groupOf(b);
  std::pair<Group *, Group *> both = std::minmax({&kept, &dropped});
  if (&kept == &dropped || !merging.insert(both).second)
    return;
  // Each side grows on its own first, which tells whether its readers were misled.
  Contents first = kept.contents, second = dropped.contents;
  widen(a, second);
  widen(b, first);
  merging.erase(both);
  Group &leader = groupOf(a), &follower = groupOf(b); // Widening may have merged either.
  // The changes of tensors are noted under their group's leader.
  stale |= leader.dynamic != follower.dynamic || (sharesTensors() && follower.dynamic);
  leader.dynamic |= follower.dynamic;
  leader.read |= follower.read;
  follower.leader = leader.leader;
}

static bool haveSameKeys(const Form &a, const Form &b) {
  if (a.items.size() != b.items.size())
    return false;
  for (size_t i = 0; a.kind == Kind::Dict && i < a.items.size(); i += 2)
    if (!isSame(a.items[i].known, b.items[i].known) || a.items[i].site != b.items[i].site)
      return false;
  return true;
}

Form Decisions::joinAlike(const Form &a, const Form &b) {
  Form result{.kind = a.kind, .detail = a.detail, .range = a.range.hull(b.range), .site = a.site};
  if (isContainer(a.kind) || (a.kind == Kind::Tensor && a.site != b.site))
    merge(a.site, b.site);
  for (auto [x, y] : llvm::zip(a.sizes, b.sizes))
    result.sizes.push_back(x == y ? x : std::nullopt);
  result.isVirtual = a.isVirtual && b.isVirtual && haveSameKeys(a, b);
  if (result.isVirtual || isCompound(a.kind))
    for (auto [x, y] : llvm::zip(a.items, b.items))
      result.items.push_back(join(x, y));
  return result;
}

Form Decisions::join(const Form &a, const Form &b) {
  if (a.kind == Kind::Unknown || b.kind == Kind::Never)
    return a;
  if (b.kind == Kind::Unknown || a.kind == Kind::Never || a.kind == Kind::Undefined)
    return b;
  if (b.kind == Kind::Undefined || (a.known && isSame(a.known, b.known)))
    return a;
  if (a.kind == b.kind && a.detail == b.detail && a.kind != Kind::Union)
    return joinAlike(a, b);

  Form result{Kind::Union};
  for (const Form &member : llvm::concat<const Form>(a.members(), b.members())) {
    auto alike = llvm::find_if(result.items, [&](const Form &other) {
      return other.kind == member.kind && other.detail == member.detail;
    });
    if (alike == result.items.end())
      result.items.push_back(storable(member));
    else
      *alike = joinAlike(*alike, storable(member));
  }
  return result;
}

bool Decisions::isSameForm(const Form &a, const Form &b) {
  return a.kind == b.kind && a.detail == b.detail && isSame(a.known, b.known) &&
         a.range == b.range && a.sizes == b.sizes && a.isVirtual == b.isVirtual &&
         (a.site == b.site || &groupOf(a.site) == &groupOf(b.site)) &&
         std::ranges::equal(a.items, b.items,
                            [&](const Form &x, const Form &y) { return isSameForm(x, y); });
}

} // namespace quench::evaluation
