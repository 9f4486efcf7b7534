// The services on strings that the operator library builds the others from.
#include "lib/Runtime/Instance.h"

namespace quench::runtime {

QUENCH_SERVICE(string_length) { return ofInt(asString(args[0])->length); }

QUENCH_SERVICE(byte_at) {
  String *string = asString(args[0]);
  int64_t index = args[1].as.integer;
  if (index < 0 || index >= string->length)
    return instance->fail("IndexError: string index out of range");
  return ofInt(static_cast<unsigned char>(string->bytes()[index]));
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
