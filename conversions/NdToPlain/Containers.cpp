// Lists, dictionaries and objects as cells, or as indices into a pool.
#include "conversions/NdToPlain/Rewriter.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace quench::plain {

/// A longer list of tensors becomes columns to be indexed at run time, and no chain of branches.
constexpr size_t kMaxBranchedItems = 32;

Ref Rewriter::newContainer(Cell *origin, Tag tag, Ref contents) {
  if (Cell *pool = poolFor(origin, tag)) {
    Ref all = heap[pool].contents;
    Value index = lengthOf(all);
    writeCell(pool, joined({all, listOf({contents})}));
    return make({Sort::Handle, tag, index, pool});
  }
  Origins own;
  own.insert(origin);
  heap.set(origin, {contents, own, ++time});
  return make({Sort::Container, tag, nullptr, origin});
}

Ref Rewriter::contentsOf(Ref container) {
  Ref contents = container->sort == Sort::Container ? readCell(container->cell)
                 : container->sort == Sort::Handle
                     ? itemAt(heap[container->cell].contents, container->value)
                     : container;
  if (contents->sort == Sort::Opaque && contents->tag.kind == QUENCH_DICT)
    return refuse("this dictionary's keys depend on the path, and a plain one's are fixed");
  if (contents->sort == Sort::Opaque)
    return refuse("these containers are nested too deeply to become plain tensors");
  isLive &= contents->sort == Sort::Items || contents->sort == Sort::Columns;
  return isLive ? contents : undefined;
}

void Rewriter::setContents(Ref container, Ref contents) {
  if (isLive && container->sort == Sort::Handle)
    contents = spliced(heap[container->cell].contents, container->value, 1, {contents});
  if (isLive)
    writeCell(container->cell, contents);
}

Ref Rewriter::itemAt(Ref list, Value index) {
  ArrayRef<Ref> items = list->items;
  if (list->sort == Sort::Columns)
    isLive &= list->element.sort != Sort::Undefined;
  else
    isLive &= !items.empty();
  if (!isLive)
    return undefined;
  if (list->sort == Sort::Columns)
    return elementAt(list, index);
  if (std::optional<int64_t> known = getConstantIntValue(index)) {
    isLive = *known >= 0 && *known < std::ssize(items);
    return isLive ? items[*known] : undefined;
  }
  if (items.size() > kMaxBranchedItems || items[0]->sort == Sort::Ssa)
    return elementAt(asColumns(listOf(list->items)), index);
  std::function<Refs(int64_t, int64_t)> among = [&](int64_t first, int64_t end) {
    int64_t middle = (first + end) / 2;
    if (middle == first)
      return Refs{items[first]};
    return branch(
        b.compare(arith::CmpIPredicate::slt, index, b.integer(middle)),
        [&] { return among(first, middle); }, [&] { return among(middle, end); });
  };
  return among(0, std::ssize(items))[0];
}

Ref Rewriter::spliced(Ref list, Value index, int64_t count, const Refs &items) {
  if (std::optional<int64_t> known = getConstantIntValue(index);
      known && list->sort == Sort::Items) {
    isLive &= *known >= 0 && *known + count <= std::ssize(list->items);
    if (!isLive)
      return undefined;
    Term changed{.sort = Sort::Items, .tag = list->tag, .items = list->items, .keys = list->keys};
    auto place = changed.items.begin() + *known;
    changed.items.insert(changed.items.erase(place, place + count), items.begin(), items.end());
    return make(changed);
  }
  Ref columns = asColumns(list);
  Value end = b.add(index, b.integer(count));
  return joined({part(columns, b.integer(0), index), listOf(items),
                 part(columns, end, b.sub(lengthOf(columns), end))});
}

} // namespace quench::plain
