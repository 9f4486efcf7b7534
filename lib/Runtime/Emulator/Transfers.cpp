// What a GPU writes to the host's memory shows only after the wait for it, and what it reads there
// must not change before that.
#include "lib/Runtime/Emulator/EmulatedDriver.h"

namespace quench::runtime::emulator {
namespace {

/// The bytes of a write follow it.
struct alignas(16) Transfer {
  Transfer *next;
  Moment moment;
  char *host;
  size_t bytes;
  bool isWrite;
  uint64_t hash;
};
Transfer *first = nullptr, **end = &first;

uint64_t hashOf(const char *from, size_t bytes) {
  uint64_t hash = 0, word = 0;
  for (; bytes >= sizeof word; bytes -= sizeof word, from += sizeof word) {
    __builtin_memcpy(&word, from, sizeof word);
    hash = (hash ^ hash >> 29) * 1000003 + word;
  }
  while (bytes > 0)
    hash = hash * 1000003 + from[--bytes];
  return hash;
}

Transfer *add(const void *host, size_t bytes, bool isWrite) {
  void *memory = platform::allocate(sizeof(Transfer) + (isWrite ? bytes : 0));
  if (!memory)
    return nullptr;
  Transfer *added = *end = new (memory)
      Transfer{nullptr, present, static_cast<char *>(const_cast<void *>(host)), bytes, isWrite};
  end = &added->next;
  return added;
}

} // namespace

void noteRead(const void *host, size_t bytes) {
  if (Transfer *read = add(host, bytes, /*isWrite=*/false))
    read->hash = hashOf(read->host, bytes);
}

char *deferWrite(void *host, size_t bytes) {
  Transfer *write = add(host, bytes, /*isWrite=*/true);
  return static_cast<char *>(write ? __builtin_memcpy(write + 1, host, bytes) : host);
}

void endTransfers() {
  for (end = &first; Transfer *each = *end;) {
    if (!wasWaitedFor(each->moment)) {
      end = &each->next;
      continue;
    }
    if (each->isWrite)
      __builtin_memcpy(each->host, each + 1, each->bytes);
    else if (hashOf(each->host, each->bytes) != each->hash)
      noteFault(cuda::IllegalState);
    *end = each->next;
    platform::free(each);
  }
}

bool isInTransfer(const void *host, size_t bytes) {
  const auto *begin = static_cast<const char *>(host);
  for (Transfer *each = first; each; each = each->next)
    if (each->host < begin + bytes && begin < each->host + each->bytes)
      return true;
  return false;
}

} // namespace quench::runtime::emulator
