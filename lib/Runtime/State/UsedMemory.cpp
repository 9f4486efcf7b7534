#include "lib/Runtime/State/UsedMemory.h"

#include "lib/Runtime/State/SavedState.h"

namespace quench::runtime {
namespace {

/// A tensor's elements as equal runs of bytes, which repeat at ever larger steps.
struct Runs {
  explicit Runs(Tensor *tensor) : length(elementBytes(tensor->dtype())) {
    for (int32_t d = 0; d < tensor->rank(); ++d)
      if (auto [size, stride] = tensor->dimensions()[d]; size > 1)
        steps[end++] = {size, (stride < 0 ? -stride : stride) * length};
    sortBy(steps, end, [](Dimension step) { return step.stride; });
    for (; first < end && steps[first].stride <= length; ++first)
      length += (steps[first].size - 1) * steps[first].stride;
  }

  bool isOne() const { return first == end; }

  /// Each of the marks stands for `unit` bytes.
  void mark(char *marks, int64_t unit, int32_t outer) const {
    if (outer == first) {
      __builtin_memset(marks, 1, length / unit);
      return;
    }
    for (int64_t i = 0; i < steps[outer - 1].size; ++i)
      mark(marks + i * (steps[outer - 1].stride / unit), unit, outer - 1);
  }

  int64_t length;
  Dimension steps[QUENCH_MAX_RANK];
  int32_t first = 0, end = 0;
};

} // namespace

void UsedMemory::add(Tensor *tensor) {
  Span span(tensor);
  if (span.begin == span.end)
    return;
  Tensor *owner = ownerOf(tensor);
  if (!hostOffsets.at(owner))
    hostOffsets.set(owner,
                    ofInt(addressOf(device::readable(instance, owner)) - addressOf(owner->data)));
  if (instance->failed)
    return;
  int64_t first = addressOf(tensor->data);
  views.add({tensor, first + span.begin, first + span.end,
             tensor->data + hostOffsets.at(owner)->as.integer + span.begin});
}

void UsedMemory::finish() {
  sortBy(views.begin(), views.size(), [](const View &view) { return view.begin; });
  for (int64_t next = 0; next < views.size();) {
    Stretch stretch{views[next].begin, views[next].end, next};
    int64_t width = 0, widest = 0;
    for (; next < views.size() && views[next].begin < stretch.end; ++next) {
      const View &view = views[next];
      stretch.end = view.end > stretch.end ? view.end : stretch.end;
      if (elementBytes(view.tensor->dtype()) > width) {
        width = elementBytes(view.tensor->dtype());
        widest = view.begin;
      }
      stretchNumbers.set(view.tensor, ofInt(stretches.size()));
    }
    stretch.begin -= (stretch.begin - widest) & (width - 1);
    stretch.endView = next;
    stretches.add(stretch);
  }
}

const UsedMemory::Stretch *UsedMemory::stretchOf(Tensor *tensor) const {
  const Value *number = stretchNumbers.at(tensor);
  return number ? &stretches[number->as.integer] : nullptr;
}

void UsedMemory::write(const Stretch &stretch, Text &output) const {
  const View *first = &views[stretch.firstView], *end = views.begin() + stretch.endView;
  const View *source = first;
  int64_t written = stretch.begin;
  auto run = [&](int64_t from, int64_t to) {
    writeNumber(output, from - written);
    writeNumber(output, to - from);
    for (written = from; written < to;) {
      while (source->end <= written)
        ++source;
      int64_t count = (to < source->end ? to : source->end) - written;
      output.add(source->onHost + (written - source->begin), count);
      written += count;
    }
  };

  bool hasGaps = false;
  int64_t multiples = 0;
  for (const View *view = first; view < end; ++view) {
    hasGaps |= !Runs(view->tensor).isOne();
    multiples |= elementBytes(view->tensor->dtype()) | (view->begin - first->begin);
  }
  if (!hasGaps)
    return run(first->begin, stretch.end);

  int64_t unit = multiples & -multiples;
  Array<char> marks(instance);
  if (!marks.grow((stretch.end - first->begin) / unit))
    return;
  for (const View *view = first; view < end; ++view) {
    Runs runs(view->tensor);
    runs.mark(&marks[(view->begin - first->begin) / unit], unit, runs.end);
  }
  for (int64_t from = 0, to = 0; from < marks.size(); from = to) {
    while (to < marks.size() && marks[to] == marks[from])
      ++to;
    if (marks[from])
      run(first->begin + from * unit, first->begin + to * unit);
  }
}

} // namespace quench::runtime
