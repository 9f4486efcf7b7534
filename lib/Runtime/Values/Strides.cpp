// Works out the strides that LibTorch would give a tensor. A *layout* is a tensor's handle with no
// elements, so that a program can follow these strides while its tensors have others.
#include "lib/Runtime/Values/Strides.h"

#include "lib/Abi/StrideRule.h"
#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime {
namespace {

/// Counts from the innermost dimension of a channels-last tensor.
int32_t channelsLastDimension(int32_t place, int32_t rank) {
  return place == 0 ? 1 : place == rank - 1 ? 0 : rank - place;
}

bool isChannelsLast(Tensor *tensor) {
  int64_t expected = 1;
  for (int32_t place = 0; place < tensor->rank(); ++place) {
    auto [size, stride] = tensor->dimensions()[channelsLastDimension(place, tensor->rank())];
    if (size != 1 && stride != expected)
      return false;
    expected *= size;
  }
  return true;
}

struct Models {
  const Value *first;
  int64_t count;

  Tensor *operator[](int64_t i) const { return asTensor(first[i]); }
  template <typename Test>
  int64_t countIf(Test test) const {
    int64_t found = 0;
    for (int64_t i = 0; i < count; ++i)
      found += test((*this)[i]);
    return found;
  }
  template <typename Test>
  bool all(Test test) const {
    return countIf(test) == count;
  }

  /// Positive if dimension `a` should lie outside `b`. The first model that can tell decides.
  int compare(int32_t a, int32_t b) const {
    for (int64_t i = 0; i < count; ++i) {
      Dimension x = (*this)[i]->dimensions()[a], y = (*this)[i]->dimensions()[b];
      if (x.stride == 0 || y.stride == 0)
        continue;
      if (x.stride != y.stride)
        return x.stride > y.stride ? 1 : -1;
      if (x.size > y.size)
        return 1;
    }
    return 0;
  }
};

/// An insertion sort that passes over dimensions whose order no model tells.
void setSortedStrides(Dimension *dimensions, int32_t rank, Models models) {
  int32_t order[QUENCH_MAX_RANK];
  for (int32_t d = 0; d < rank; ++d)
    order[d] = rank - 1 - d;
  for (int32_t i = 1; i < rank; ++i)
    for (int32_t moving = i, other = i - 1; other >= 0; --other) {
      int comparison = models.compare(order[other], order[moving]);
      if (comparison < 0)
        break;
      if (comparison > 0) {
        int32_t displaced = order[other];
        order[other] = order[moving];
        order[moving] = displaced;
        moving = other;
      }
    }
  setDenseStrides(dimensions, rank, order);
}

/// The dimensions start as the first model's.
void setElementwiseStrides(Dimension *dimensions, int32_t rank, Models models) {
  auto isWhole = [&](Tensor *model) {
    for (int32_t d = 0; d < rank; ++d)
      if (model->dimensions()[d].stride == 0)
        return false;
    return true;
  };
  auto isAsFirst = [&](Tensor *model) {
    return __builtin_memcmp(model->dimensions(), dimensions, rank * sizeof(Dimension)) == 0;
  };
  int32_t order[QUENCH_MAX_RANK];
  bool areWhole = models.all(isWhole), areRowMajor = models.all(isRowMajor);
  if (areWhole && (areRowMajor || (rank == 4 && models.all(isChannelsLast))))
    setFormat(dimensions, rank, !areRowMajor);
  else if (!areWhole || !models.all(isAsFirst) || !findDenseOrder(dimensions, rank, order))
    setSortedStrides(dimensions, rank, models);
}

void setStrides(Dimension *dimensions, int32_t rank, StrideRule rule, Models models) {
  int32_t order[QUENCH_MAX_RANK];
  switch (rule) {
  case StrideRule::Elementwise:
    return setElementwiseStrides(dimensions, rank, models);
  case StrideRule::ElementwiseWithNumber:
    return setSortedStrides(dimensions, rank, models);
  case StrideRule::Preserve:
    return findDenseOrder(dimensions, rank, order) ? void()
                                                   : setSortedStrides(dimensions, rank, models);
  case StrideRule::Contiguous:
    return isRowMajor(models[0]) ? void() : setDenseStrides(dimensions, rank);
  case StrideRule::ToRowMajor:
  case StrideRule::ToChannelsLast:
    if (bool wanted = rule == StrideRule::ToChannelsLast; suggestsChannelsLast(models[0]) != wanted)
      setFormat(dimensions, rank, wanted);
    return;
  case StrideRule::AnyChannelsLast:
    return setFormat(dimensions, rank, models.countIf(suggestsChannelsLast) > 0);
  case StrideRule::AllChannelsLast:
    return setFormat(dimensions, rank, models.all(suggestsChannelsLast));
  case StrideRule::OrderIfRowsAreDense:
    return models.all([&](Tensor *model) { return model->dimensions()[rank - 1].stride == 1; })
               ? setSortedStrides(dimensions, rank, {models.first, 1})
               : setDenseStrides(dimensions, rank);
  case StrideRule::DenseFormat:
    return setFormat(dimensions, rank,
                     !isRowMajor(models[0]) &&
                         (isChannelsLast(models[0]) || suggestsChannelsLast(models[0])));
  }
}

Value newLayout(Instance *instance, const Dimension *dimensions, int32_t rank) {
  return of(newAlias(instance, nullptr, nullptr, tensorDetail(QUENCH_U8, rank), dimensions));
}

} // namespace

bool isEmpty(Tensor *tensor) {
  for (int32_t d = 0; d < tensor->rank(); ++d)
    if (tensor->dimensions()[d].size == 0)
      return true;
  return false;
}

bool isRowMajor(Tensor *tensor) {
  int64_t expected = 1;
  for (int32_t d = tensor->rank(); d-- > 0;) {
    Dimension dimension = tensor->dimensions()[d];
    if (dimension.size != 1 && dimension.stride != expected)
      return isEmpty(tensor);
    expected *= dimension.size;
  }
  return true;
}

void setDenseStrides(Dimension *dimensions, int32_t rank, const int32_t *order) {
  uint64_t stride = 1;
  for (int32_t i = 0; i < rank; ++i) {
    Dimension &dimension = dimensions[order ? order[i] : rank - 1 - i];
    dimension.stride = static_cast<int64_t>(stride);
    stride *= dimension.size > 1 ? dimension.size : 1;
  }
}

bool suggestsChannelsLast(Tensor *tensor) {
  int32_t rank = tensor->rank();
  if (rank < 3 || isEmpty(tensor) || tensor->dimensions()[1].stride == 0)
    return false;
  int64_t reach = 0;
  for (int32_t place = 0; place < rank; ++place) {
    auto [size, stride] = tensor->dimensions()[channelsLastDimension(place, rank)];
    if (stride < reach || (place == rank - 1 && reach == tensor->dimensions()[1].stride))
      return false;
    reach = stride * size;
  }
  return true;
}

void setFormat(Dimension *dimensions, int32_t rank, bool channelsLast) {
  int32_t order[QUENCH_MAX_RANK];
  for (int32_t place = 0; place < rank; ++place)
    order[place] = channelsLastDimension(place, rank);
  setDenseStrides(dimensions, rank, channelsLast ? order : nullptr);
}

bool findDenseOrder(const Dimension *dimensions, int32_t rank, int32_t *order) {
  for (int32_t d = 0; d < rank; ++d) {
    int32_t place = d;
    for (; place > 0 && dimensions[order[place - 1]].stride > dimensions[d].stride; --place)
      order[place] = order[place - 1];
    order[place] = d;
  }
  int64_t expected = 1;
  for (int32_t place = 0; place < rank; ++place)
    if (auto [size, stride] = dimensions[order[place]]; size > 1) {
      if (stride != expected)
        return false;
      expected *= size;
    }
  return true;
}

/// A view exists if each run of the source's dimensions that is one stretch of memory holds a
/// whole number of the new dimensions.
bool setViewStrides(Tensor *source, Dimension *dimensions, int32_t rank) {
  if (isRowMajor(source)) {
    setDenseStrides(dimensions, rank);
    return true;
  }
  const Dimension *old = source->dimensions();
  int32_t next = rank - 1;
  for (int32_t d = source->rank() - 1; d >= 0;) {
    if (old[d].size == 1) {
      --d;
      continue;
    }
    int64_t stride = old[d].stride, run = 1, taken = 1;
    while (d >= 0 && (old[d].size == 1 || old[d].stride == run * stride))
      run *= old[d--].size;
    for (; next >= 0 && (taken < run || dimensions[next].size == 1); --next) {
      dimensions[next].stride = taken * stride;
      taken *= dimensions[next].size;
    }
    if (taken != run)
      return false;
  }
  return true;
}

/// Takes sizes, and then as many strides.
QUENCH_SERVICE(layout) {
  auto rank = static_cast<int32_t>(count / 2);
  Dimension dimensions[QUENCH_MAX_RANK];
  for (int32_t d = 0; d < rank; ++d)
    dimensions[d] = {args[d].as.integer, args[rank + d].as.integer};
  return newLayout(instance, dimensions, rank);
}

/// Takes the models' layouts, a StrideRule, and the result's sizes unless they are the models'.
QUENCH_SERVICE(result_layout) {
  Models models{args, 0};
  while (args[models.count].kind == QUENCH_TENSOR)
    ++models.count;
  const Value *sizes = args + models.count + 1;
  bool hasSizes = sizes < args + count;
  int32_t rank = hasSizes ? static_cast<int32_t>(args + count - sizes) : models[0]->rank();
  Dimension dimensions[QUENCH_MAX_RANK];
  for (int32_t d = 0; d < rank; ++d)
    dimensions[d] = hasSizes ? Dimension{sizes[d].as.integer, 0} : models[0]->dimensions()[d];
  setStrides(dimensions, rank, static_cast<StrideRule>(args[models.count].as.integer), models);
  return newLayout(instance, dimensions, rank);
}

/// Takes a layout, whether a copy is an error, and the new sizes.
QUENCH_SERVICE(reshaped_layout) {
  auto rank = static_cast<int32_t>(count - 2);
  Dimension dimensions[QUENCH_MAX_RANK];
  for (int32_t d = 0; d < rank; ++d)
    dimensions[d].size = args[2 + d].as.integer;
  if (!setViewStrides(asTensor(args[0]), dimensions, rank)) {
    if (args[1].as.integer)
      return instance->fail(kCannotView);
    setDenseStrides(dimensions, rank);
  }
  return newLayout(instance, dimensions, rank);
}

/// Takes a target and an input. Like LibTorch, it judges only tensors with no gaps.
QUENCH_SERVICE(check_overlap) {
  Tensor *target = asTensor(args[0]), *input = asTensor(args[1]);
  char *targetEnd = target->data + Span(target).end, *inputEnd = input->data + Span(input).end;
  int32_t order[QUENCH_MAX_RANK];
  if (target->data >= inputEnd || input->data >= targetEnd || isEmpty(target) || isEmpty(input) ||
      !findDenseOrder(target->dimensions(), target->rank(), order) ||
      !findDenseOrder(input->dimensions(), input->rank(), order))
    return kNone;
  bool same =
      target->data == input->data && targetEnd == inputEnd && target->rank() == input->rank();
  for (int32_t d = 0; same && d < target->rank(); ++d)
    same = target->dimensions()[d].size == 1 ||
           target->dimensions()[d].stride == input->dimensions()[d].stride;
  return same ? kNone
              : instance->fail("an input shares memory with a part of the written tensor; clone it "
                               "first");
}

} // namespace quench::runtime
