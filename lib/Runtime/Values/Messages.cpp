// Services that format, print, warn and raise.
#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime {

/// Replaces each "{}" of the first argument by the next of the others. Leaves out so many of them,
/// with which the pattern must start.
static void format(Instance *instance, Text &text, const Value *args, int64_t count,
                   int64_t skipped) {
  const char *start = asString(args[0])->bytes(), *end = start + asString(args[0])->length;
  int64_t used = 1 + skipped;
  for (const char *next = start + 2 * skipped; next < end; ++next) {
    if (next[0] != '{' || next[1] != '}') {
      text.add(next, 1);
      continue;
    }
    if (used == count) {
      instance->fail() << "Too few arguments for format string: " << args[0];
      return;
    }
    text << args[used++];
    ++next;
  }
}

QUENCH_SERVICE(format) {
  Text text(instance);
  format(instance, text, args, count, /*skipped=*/0);
  return text.toString();
}

/// The same, where the caller is done with the first value. If that is a string which nothing else
/// holds, it grows in place, so that `text += piece` takes only the time for the piece.
QUENCH_SERVICE(format_onto) {
  const char *pattern = asString(args[0])->bytes();
  String *head = args[1].kind == QUENCH_STRING ? asString(args[1]) : nullptr;
  if (!head || head->references != 1 || pattern[0] != '{' || pattern[1] != '}')
    return format_body(instance, args, count);
  Text tail(instance);
  format(instance, tail, args, count, /*skipped=*/1);
  if (!tail.checkWhole())
    return kNone;
  int64_t length = head->length + static_cast<int64_t>(tail.size());
  bool fits = sizeof(String) + length < Heap::roomIn(head);
  String *whole = fits ? retain(head) : newString(instance, nullptr, length + length / 4);
  if (!whole)
    return kNone;
  if (!fits)
    __builtin_memcpy(whole->bytes(), head->bytes(), head->length);
  __builtin_memcpy(whole->bytes() + head->length, tail.data(), tail.size() + 1);
  whole->length = length;
  return of(whole);
}

QUENCH_SERVICE(print) {
  Text text(instance);
  for (int64_t i = 0; i < count; ++i)
    text << (i ? " " : "") << args[i];
  text << "\n";
  if (text.checkWhole())
    platform::writeOutput(text.data(), text.size());
  return kNone;
}

/// Takes the state slot that remembers this warning, the message and its source lines.
QUENCH_SERVICE(warn) {
  Value &given = instance->state[args[0].as.integer];
  if (given.kind == QUENCH_NONE) {
    Text text(instance);
    text << "warning: " << args[1] << args[2] << "\n";
    if (!text.checkWhole())
      return kNone;
    given = ofBool(true);
    platform::writeDiagnostic(text.data(), text.size());
  }
  return kNone;
}

/// Takes the exception's name, which may be empty, and the message.
QUENCH_SERVICE(raise) {
  instance->fail() << args[0] << (asString(args[0])->length ? ": " : "") << args[1];
  return kNone;
}

} // namespace quench::runtime
