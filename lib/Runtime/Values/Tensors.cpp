// Makes tensors, and the views or copies that depend on strides which only a run can know.
#include "lib/Runtime/Core/Instance.h"
#include "lib/Runtime/Values/Strides.h"

namespace quench::runtime {
namespace {

constexpr size_t kAlignment = kSanitized ? 1 : 64;

size_t handleBytes(int32_t detail) { return sizeof(Tensor) + (detail >> 8) * sizeof(Dimension); }

Tensor *newHandle(Instance *instance, int32_t detail, const Dimension *dimensions, uint64_t extra) {
  Object *object = newObject(instance, handleBytes(detail) + extra, QUENCH_TENSOR, detail);
  if (!object)
    return nullptr;
  auto *tensor = new (object) Tensor{{1, QUENCH_TENSOR, detail}};
  for (int32_t d = 0; d < tensor->rank(); ++d)
    tensor->dimensions()[d] = dimensions[d];
  return tensor;
}

/// Negative after failing the instance.
int64_t denseBytes(Instance *instance, int32_t detail, const Dimension *dimensions) {
  int64_t elements = 1;
  for (int32_t d = 0; d < detail >> 8; ++d)
    if (dimensions[d].size == 0)
      elements = 0;
  for (int32_t d = 0; d < detail >> 8; ++d)
    if (__builtin_mul_overflow(elements, dimensions[d].size, &elements) || elements < 0 ||
        elements > kMaxSize) {
      instance->fail("the sizes of a tensor overflow");
      return -1;
    }
  return elements * elementBytes(detail & 0xff);
}

Tensor *newOwner(Instance *instance, int32_t detail, const Dimension *dimensions, int64_t bytes) {
  Tensor *tensor = newHandle(instance, detail, dimensions, bytes + kAlignment - 1);
  if (tensor) {
    char *end = reinterpret_cast<char *>(tensor) + handleBytes(detail);
    tensor->data = end + -reinterpret_cast<uintptr_t>(end) % kAlignment;
  }
  return tensor;
}

/// As newTensor, but nothing may write to its `data` directly if there is a GPU.
Tensor *newResult(Instance *instance, int32_t detail, const Dimension *dimensions) {
  int64_t bytes = denseBytes(instance, detail, dimensions);
  if (!instance->gpu || bytes < 0 || !device::staysOffHost(instance, bytes))
    return bytes < 0 ? nullptr : newOwner(instance, detail, dimensions, bytes);
  Tensor *tensor = newHandle(instance, detail, dimensions, 0);
  if (!tensor || device::reserve(instance, tensor, bytes))
    return tensor;
  release(instance, tensor);
  return nullptr;
}

template <int64_t Bytes>
char *gather(char *to, const char *from, const Dimension *dimensions, int32_t rank) {
  Dimension first = rank ? dimensions[0] : Dimension{1, 1};
  if (constexpr int64_t kWorthACall = 16;
      rank == 1 && first.stride == 1 && first.size >= kWorthACall)
    return static_cast<char *>(__builtin_memcpy(to, from, first.size * Bytes)) + first.size * Bytes;
  for (int64_t i = 0; i < first.size; ++i, from += first.stride * Bytes)
    if (rank > 1)
      to = gather<Bytes>(to, from, dimensions + 1, rank - 1);
    else
      to = static_cast<char *>(__builtin_memcpy(to, from, Bytes)) + Bytes;
  return to;
}

/// Copies the elements in the order of `walk`, which lists the source's dimensions.
void gather(Instance *instance, Tensor *target, Tensor *source, const Dimension *walk) {
  if (device::gather(instance, target, source, walk))
    return;
  using Copy = char *(char *, const char *, const Dimension *, int32_t);
  constexpr Copy *byWidth[] = {gather<1>, gather<2>, gather<4>, gather<8>, gather<16>};
  byWidth[__builtin_ctzll(elementBytes(source->dtype()))](target->data, source->data, walk,
                                                          source->rank());
}

Tensor *unlessFailed(Instance *instance, Tensor *made) {
  if (!instance->failed)
    return made;
  release(instance, of(made));
  return nullptr;
}

/// A row-major tensor of these sizes with the source's elements in order.
Tensor *copyInto(Instance *instance, Tensor *source, Dimension *dimensions, int32_t rank) {
  setDenseStrides(dimensions, rank);
  Tensor *copy = newResult(instance, tensorDetail(source->dtype(), rank), dimensions);
  if (copy && !isEmpty(copy))
    gather(instance, copy, source, source->dimensions());
  return unlessFailed(instance, copy);
}

/// The strides must leave no gaps.
Tensor *copyWithStrides(Instance *instance, Tensor *source, const Dimension *dimensions) {
  int32_t rank = source->rank(), order[QUENCH_MAX_RANK];
  findDenseOrder(dimensions, rank, order);
  Dimension walk[QUENCH_MAX_RANK];
  for (int32_t place = 0; place < rank; ++place)
    walk[rank - 1 - place] = source->dimensions()[order[place]];
  Tensor *copy = newResult(instance, source->detail, dimensions);
  if (copy && !isEmpty(copy))
    gather(instance, copy, source, walk);
  return unlessFailed(instance, copy);
}

} // namespace

Span::Span(Tensor *tensor) : end(elementBytes(tensor->dtype())) {
  for (int32_t d = 0; d < tensor->rank(); ++d) {
    auto [size, stride] = tensor->dimensions()[d];
    if (size == 0) {
      begin = end = 0;
      return;
    }
    (stride < 0 ? begin : end) += (size - 1) * stride * elementBytes(tensor->dtype());
  }
}

Tensor *newTensor(Instance *instance, int32_t detail, const Dimension *dimensions) {
  int64_t bytes = denseBytes(instance, detail, dimensions);
  return bytes < 0 ? nullptr : newOwner(instance, detail, dimensions, bytes);
}

void setOwner(Instance *instance, Tensor *tensor, Tensor *owner) {
  if (Tensor **link = tensor->linkToView) {
    if (*link = tensor->nextView; *link)
      (*link)->linkToView = link;
    tensor->linkToView = nullptr;
  }
  if (quench_model.usesStorages && owner && owner->references >= 0) {
    if (tensor->nextView = owner->nextView; tensor->nextView)
      tensor->nextView->linkToView = &tensor->nextView;
    tensor->linkToView = &owner->nextView;
    owner->nextView = tensor;
  }
  Tensor *before = tensor->owner;
  tensor->owner = owner ? retain(owner) : nullptr;
  if (before)
    release(instance, before);
}

Tensor *newAlias(Instance *instance, Tensor *base, void *data, int32_t detail,
                 const Dimension *dimensions) {
  Tensor *tensor = newHandle(instance, detail, dimensions, 0);
  if (tensor) {
    tensor->data = static_cast<char *>(data);
    setOwner(instance, tensor, base ? ownerOf(base) : nullptr);
  }
  return tensor;
}

Tensor *rowMajorCopy(Instance *instance, Tensor *source) {
  Dimension dimensions[QUENCH_MAX_RANK];
  __builtin_memcpy(dimensions, source->dimensions(), source->rank() * sizeof(Dimension));
  return copyInto(instance, source, dimensions, source->rank());
}

extern "C" Tensor *quench_rt_allocate(Instance *instance, int32_t detail,
                                      const Dimension *dimensions) {
  return instance->failIfCancelled() ? nullptr : newResult(instance, detail, dimensions);
}

extern "C" Tensor *quench_rt_alias(Instance *instance, int32_t detail, const Dimension *dimensions,
                                   Tensor *base, void *data) {
  return newAlias(instance, base, data, detail, dimensions);
}

/// Takes the tensor, whether a copy is an error, and the sizes.
QUENCH_SERVICE(reshape) {
  Tensor *source = asTensor(args[0]);
  auto rank = static_cast<int32_t>(count - 2);
  Dimension dimensions[QUENCH_MAX_RANK];
  for (int32_t d = 0; d < rank; ++d)
    dimensions[d].size = args[2 + d].as.integer;
  if (setViewStrides(source, dimensions, rank))
    return of(
        newAlias(instance, source, source->data, tensorDetail(source->dtype(), rank), dimensions));
  if (args[1].as.integer)
    return instance->fail(kCannotView);
  return of(copyInto(instance, source, dimensions, rank));
}

/// Takes the tensor, the new dtype, and whether a copy is an error.
QUENCH_SERVICE(reinterpret) {
  Tensor *source = asTensor(args[0]), *copy = nullptr;
  auto dtype = static_cast<int32_t>(args[1].as.integer);
  int64_t from = elementBytes(source->dtype()), to = elementBytes(dtype);
  int32_t rank = source->rank() - (to > from);
  // A GPU cannot load a misaligned word.
  bool isAligned =
      !instance->gpu || reinterpret_cast<uintptr_t>(source->data) % (to < 8 ? to : 8) == 0;
  bool fits = to <= from || (source->dimensions()[rank].stride == 1 && isAligned);
  for (int32_t d = 0; d < rank; ++d)
    fits &= source->dimensions()[d].size == 1 || source->dimensions()[d].stride * from % to == 0;
  if (!fits && !isEmpty(source)) {
    if (args[2].as.integer)
      return instance->fail("these strides cannot be viewed as a wider dtype; use contiguous");
    if (source = copy = rowMajorCopy(instance, source); !copy)
      return kNone;
  }
  Dimension dimensions[QUENCH_MAX_RANK];
  for (int32_t d = 0; d < rank; ++d)
    dimensions[d] = {source->dimensions()[d].size, source->dimensions()[d].stride * from / to};
  if (to < from)
    dimensions[rank++] = {from / to, 1};
  Tensor *result = newAlias(instance, source, source->data, tensorDetail(dtype, rank), dimensions);
  if (copy)
    release(instance, copy);
  return of(result);
}

/// Takes a tensor, a dimension and its new size. Gives a tensor that starts with the same elements,
/// is dense with that dimension outermost, and has the rest still to be written.
///
/// Nothing writes to these tensors afterwards, so they may share memory: the buffer's `context` is
/// the end of what is in use, and a tensor that reaches there can grow into the room behind it.
QUENCH_SERVICE(extend) {
  static constexpr auto kGrowing = +[](void *) {};
  Tensor *source = asTensor(args[0]), *buffer = ownerOf(source);
  auto along = static_cast<int32_t>(args[1].as.integer);
  int32_t rank = source->rank(), order[QUENCH_MAX_RANK];
  Dimension dimensions[QUENCH_MAX_RANK], walk[QUENCH_MAX_RANK];
  for (int32_t d = 0; d < rank; ++d) {
    int32_t place = d == along ? 0 : d + (d < along);
    walk[place] = dimensions[d] = source->dimensions()[d];
    order[rank - 1 - place] = d;
  }
  setDenseStrides(dimensions, rank, order);
  dimensions[along].size = args[2].as.integer;
  int64_t width = elementBytes(source->dtype()), line = dimensions[along].stride, elements = 0;
  if (__builtin_mul_overflow(line, args[2].as.integer, &elements) || elements > kMaxSize / 2)
    return instance->fail("the sizes of a tensor overflow");

  bool grows = buffer->done == kGrowing && source->data == buffer->data &&
               buffer->detail == tensorDetail(source->dtype(), 1) &&
               source->data + walk[0].size * line * width == buffer->context &&
               elements <= buffer->dimensions()[0].size;
  for (int32_t d = 0; d < rank; ++d)
    grows &=
        source->dimensions()[d].stride == dimensions[d].stride || source->dimensions()[d].size == 1;
  if (grows) {
    retain(buffer);
  } else {
    Dimension room{2 * elements, 1};
    if (buffer = newResult(instance, tensorDetail(source->dtype(), 1), &room); !buffer)
      return kNone;
    buffer->done = kGrowing;
    if (!isEmpty(source))
      gather(instance, buffer, source, walk);
    if (!unlessFailed(instance, buffer))
      return kNone;
  }
  buffer->context = buffer->data + elements * width;
  Tensor *result = newAlias(instance, buffer, buffer->data, source->detail, dimensions);
  release(instance, buffer);
  return of(result);
}

/// Gives a row-major tensor with the same elements, to which nothing else refers.
QUENCH_SERVICE(reuse) {
  Tensor *source = asTensor(args[0]), *owner = ownerOf(source);
  // The memory of the instance's own tensors follows their handles.
  bool isOwn = reinterpret_cast<uintptr_t>(owner->data) - reinterpret_cast<uintptr_t>(owner) <
                   handleBytes(owner->detail) + kAlignment ||
               (owner->mirror && device::isReserved(owner));
  bool isFree = isOwn && !owner->done && owner->references == 1 && source->references == 1;
  return of(isFree && isRowMajor(source) ? retain(source) : rowMajorCopy(instance, source));
}

QUENCH_SERVICE(contiguous) {
  Tensor *source = asTensor(args[0]);
  return of(isRowMajor(source) ? retain(source) : rowMajorCopy(instance, source));
}

/// Takes a layout with no gaps and a dtype, and gives room for such a tensor.
QUENCH_SERVICE(allocate_like) {
  Tensor *layout = asTensor(args[0]);
  auto dtype = static_cast<int32_t>(args[1].as.integer);
  return instance->failIfCancelled()
             ? kNone
             : of(newResult(instance, tensorDetail(dtype, layout->rank()), layout->dimensions()));
}

/// Takes a tensor and strides. Gives its elements under those, unless they leave gaps.
QUENCH_SERVICE(restride) {
  Tensor *source = asTensor(args[0]);
  int32_t rank = source->rank(), order[QUENCH_MAX_RANK];
  Dimension dimensions[QUENCH_MAX_RANK];
  bool moves = false, differs = false;
  for (int32_t d = 0; d < rank; ++d) {
    auto [size, stride] = source->dimensions()[d];
    dimensions[d] = {size, args[1 + d].as.integer};
    differs |= stride != dimensions[d].stride;
    moves |= stride != dimensions[d].stride && size > 1;
  }
  if (!differs || !findDenseOrder(dimensions, rank, order))
    return of(retain(source));
  if (!moves || isEmpty(source))
    return of(newAlias(instance, source, source->data, source->detail, dimensions));
  return of(copyWithStrides(instance, source, dimensions));
}

/// Takes a tensor, and whether the format that it should suggest is channels last.
QUENCH_SERVICE(to_format) {
  Tensor *source = asTensor(args[0]);
  bool channelsLast = args[1].as.integer;
  if (suggestsChannelsLast(source) == channelsLast)
    return of(retain(source));
  Dimension dimensions[QUENCH_MAX_RANK];
  __builtin_memcpy(dimensions, source->dimensions(), source->rank() * sizeof(Dimension));
  setFormat(dimensions, source->rank(), channelsLast);
  return of(copyWithStrides(instance, source, dimensions));
}

} // namespace quench::runtime
