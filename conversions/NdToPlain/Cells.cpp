// Reads and writes cells, and finds the reads for which a copy will not do.
#include "conversions/NdToPlain/Rewriter.h"

using namespace mlir;

namespace quench::plain {

Cell *Rewriter::allocation(size_t index) {
  return allocations.at(operation, index, isInMethod ? operation : nullptr, round);
}

Cell *Rewriter::newCell(Ref contents, const Origins &origins) {
  Cell *cell = &copies.emplace_back();
  heap.set(cell, {contents, origins, ++time});
  return cell;
}

Cell *Rewriter::poolFor(Cell *origin, Tag tag) {
  if (!allocations.pooled.contains(origin))
    return nullptr;
  Cell *pool = &allocations.pools.try_emplace(tag, Cell{.isPool = true}).first->second;
  isStale |= !heap.has(pool);
  return heap.has(pool) ? pool : nullptr;
}

Ref Rewriter::withNewIdentity(Ref tensor) {
  if (!allocations.comparesTensors || !isInMethod || tensor->sort != Sort::Tensor)
    return tensor;
  Term own = *tensor;
  own.time = 0;
  own.identity = b.add(heap[identityCounter()].contents->value, b.integer(1));
  heap.setContents(identityCounter(), ssa(own.identity));
  return make(own);
}

Ref Rewriter::identityOf(Ref tensor) {
  isStale |= !std::exchange(allocations.comparesTensors, true);
  if (!tensor->identity && !isStale)
    refuse("this compares tensors by identity, which those of the state or of a given list lack");
  return ssa(tensor->identity ? tensor->identity : b.integer(0));
}

void Rewriter::startMethod() {
  heap.set(identityCounter(), {ssa(b.integer(0)), {}, ++time});
  for (auto &[tag, pool] : allocations.pools) {
    Ref empty = listOf({});
    if (tag.kind == QUENCH_TENSOR)
      empty = ssa(b.placeholder(
          b.getType<nd::TensorType>(ArrayRef(ShapedType::kDynamic),
                                    elementType(b.getContext(), static_cast<DType>(tag.detail)))));
    heap.set(&pool, {empty, {}, ++time});
  }
}

void Rewriter::checkUnwritten(const Origins &origins, unsigned since, Cell *own) {
  for (Cell *origin : origins)
    if (Heap::Write last = heap.lastWrite(origin);
        last.op && last.time > since && (!own || last.writer != own))
      conflicts.emplace_back(origin->root(), last.op);
}

Ref Rewriter::readCell(Cell *cell) {
  checkUnwritten(heap[cell].origins, heap[cell].since, cell);
  return heap[cell].contents;
}

void Rewriter::writeCell(Cell *cell, Ref contents) {
  heap.setContents(cell, contents);
  for (Cell *origin : heap[cell].origins)
    heap.noteWrite(origin, {cell, operation, ++time});
}

void Rewriter::noteConflict(const Origins &origins) {
  for (Cell *origin : origins)
    conflicts.emplace_back(origin->root(), operation);
}

Form Rewriter::join(const Form &a, const Form &b) {
  Joiner joiner;
  Form result = joiner.join(a, b);
  noteConflict(joiner.strays);
  return result;
}

Form Rewriter::storable(const Form &form) {
  Joiner joiner;
  Form result = joiner.storable(form);
  noteConflict(joiner.strays);
  return result;
}

} // namespace quench::plain
