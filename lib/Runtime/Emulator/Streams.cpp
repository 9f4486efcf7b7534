// Streams and events, as vector clocks. No stream is ordered with another but by an event or a
// wait.
#include "lib/Runtime/Emulator/EmulatedDriver.h"

namespace quench::runtime::emulator {
namespace {

constexpr int32_t kMaxStreams = 32;

/// The last tick of each stream that is known to have passed.
struct Clock {
  void join(const Clock &other) {
    for (int32_t i = 0; i < kMaxStreams; ++i)
      ticks[i] = other.ticks[i] > ticks[i] ? other.ticks[i] : ticks[i];
  }
  bool covers(Moment moment) const { return ticks[moment.stream] >= moment.tick; }

  uint64_t ticks[kMaxStreams];
};

/// The first is the null stream, and an unused one has that handle too.
struct Stream {
  cuda::Handle handle;
  Clock clock;
  Graph *capture;
} streams[kMaxStreams];

struct Event {
  Clock clock;
  bool isTimed;
  int64_t nanoseconds;
  Moment moment;
};
Registry<Event> events;

Clock host;

Stream *streamOf(cuda::Handle handle) {
  for (Stream &stream : streams)
    if (stream.handle == handle)
      return &stream;
  return nullptr;
}

void waitFor(const Clock &clock) {
  ++counts.waits;
  host.join(clock);
  endTransfers();
}

} // namespace

cuda::Result createStream(cuda::Handle *stream, unsigned flags) {
  if (flags != cuda::kNonBlockingStream)
    return cuda::InvalidValue;
  // A destroyed stream's handle comes back as soon as it can, but its clock only when it has ended.
  uintptr_t number = 0x1000;
  while (streamOf(reinterpret_cast<cuda::Handle>(number)))
    ++number;
  for (int32_t i = 1; i < kMaxStreams; ++i)
    if (!streams[i].handle && host.covers({i, streams[i].clock.ticks[i]})) {
      streams[i] = { *stream = reinterpret_cast<cuda::Handle>(number)};
      return cuda::Success;
    }
  return cuda::OutOfMemory;
}

cuda::Result destroyStream(cuda::Handle stream) {
  if (!stream || !streamOf(stream))
    return cuda::InvalidHandle;
  streamOf(stream)->handle = nullptr;
  return cuda::Success;
}

Graph **captureOf(cuda::Handle stream) {
  return streamOf(stream) ? &streamOf(stream)->capture : nullptr;
}

bool invalidateCaptures() {
  bool any = false;
  for (Stream &stream : streams)
    if (stream.capture)
      any = stream.capture->isInvalid = true;
  return any;
}

void beginWork(cuda::Handle stream) {
  present = {static_cast<int32_t>(streamOf(stream) - streams), present.tick + 1};
  streams[present.stream].clock.ticks[present.stream] = present.tick;
}

bool wasWaitedFor(Moment moment) { return host.covers(moment); }
bool isBeforeNow(Moment moment) {
  return streams[present.stream].clock.covers(moment) || host.covers(moment);
}

void waitForStream(cuda::Handle stream) { waitFor(streamOf(stream)->clock); }

void waitForAll() {
  Clock all{};
  for (const Stream &stream : streams)
    all.join(stream.clock);
  waitFor(all);
}

cuda::Result createEvent(cuda::Handle *event, unsigned flags) {
  Event *made = events.make();
  if (made)
    made->isTimed = !(flags & cuda::kUntimedEvent);
  return (*event = made) ? cuda::Success : cuda::OutOfMemory;
}

cuda::Result destroyEvent(cuda::Handle event) { return events.destroy(event); }

cuda::Result record(cuda::Handle event, cuda::Handle stream) {
  Event *found = events.find(event);
  if (!found)
    return cuda::InvalidHandle;
  beginWork(stream);
  *found = {streamOf(stream)->clock, found->isTimed, platform::nanoseconds(), present};
  return cuda::Success;
}

cuda::Result orderAfter(cuda::Handle stream, cuda::Handle event) {
  if (!events.find(event))
    return cuda::InvalidHandle;
  streamOf(stream)->clock.join(events.find(event)->clock);
  return cuda::Success;
}

cuda::Result waitForEvent(cuda::Handle event) {
  if (!events.find(event))
    return cuda::InvalidHandle;
  waitFor(events.find(event)->clock);
  return cuda::Success;
}

cuda::Result elapsed(float *milliseconds, cuda::Handle start, cuda::Handle end) {
  Event *ends[] = {events.find(start), events.find(end)};
  for (Event *event : ends)
    if (!event || !event->isTimed || event->moment.tick == 0 || !wasWaitedFor(event->moment))
      return cuda::InvalidHandle;
  *milliseconds = static_cast<float>(ends[1]->nanoseconds - ends[0]->nanoseconds) * 1e-6F;
  return cuda::Success;
}

/// Tests ask with this whether the host has waited for all of a stream's work.
extern "C" __attribute__((visibility("default"))) int quench_emulated_is_idle(cuda::Handle stream) {
  auto number = static_cast<int32_t>(streamOf(stream) - streams);
  return host.covers({number, streams[number].clock.ticks[number]});
}

} // namespace quench::runtime::emulator
