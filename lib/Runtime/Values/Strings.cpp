// The services on strings that the operator library builds the others from.
#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime {

QUENCH_SERVICE(string_length) { return ofInt(asString(args[0])->length); }

QUENCH_SERVICE(byte_at) {
  String *string = asString(args[0]);
  int64_t index = args[1].as.integer;
  if (index < 0 || index >= string->length)
    return instance->fail("IndexError: string index out of range");
  return ofInt(static_cast<unsigned char>(string->bytes()[index]));
}

/// Takes a string, and the first index and the count of bytes that lie within it.
QUENCH_SERVICE(substring) {
  int64_t length = args[2].as.integer;
  const char *first = length > 0 ? asString(args[0])->bytes() + args[1].as.integer : nullptr;
  return of(newString(instance, first, length));
}

/// Takes a string, a part of it to find, and the bounds within which that must lie.
QUENCH_SERVICE(find_text) {
  const char *text = asString(args[0])->bytes(), *part = asString(args[1])->bytes();
  int64_t length = asString(args[1])->length;
  for (int64_t place = args[2].as.integer; place <= args[3].as.integer - length; ++place)
    if (length == 0 || (text[place] == *part && __builtin_memcmp(text + place, part, length) == 0))
      return ofInt(place);
  return ofInt(-1);
}

QUENCH_SERVICE(from_bytes) {
  Sequence *codes = asSequence(args[0]);
  String *string = newString(instance, nullptr, codes->length);
  for (int64_t i = 0; string && i < codes->length; ++i)
    string->bytes()[i] = static_cast<char>(codes->items[i].as.integer);
  return of(string);
}

QUENCH_SERVICE(parse_float) {
  int64_t length = 0;
  double number = platform::parseReal(asString(args[0])->bytes(), length);
  Value items[] = {ofReal(number), ofInt(length)};
  return of(newSequence(instance, QUENCH_TUPLE, items, 2));
}

} // namespace quench::runtime
