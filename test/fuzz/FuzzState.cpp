// Fuzzes the loading of saved state. The bytes get the right hash, and the model then runs on them.
#include "lib/Host/Invocation.h"
#include "test/fuzz/Fuzzer.h"

namespace quench {

static std::string withHash(llvm::StringRef bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (unsigned char byte : bytes)
    hash = (hash ^ byte) * 0x100000001b3;
  return bytes.str().append(reinterpret_cast<char *>(&hash), sizeof hash);
}

/// A view with wide gaps needs more memory than its bytes in the state, so some is refused.
static void *allocateLittle(void *, size_t bytes) {
  constexpr size_t kMaxBytes = size_t{16} << 20;
  return bytes > kMaxBytes ? nullptr : std::malloc(bytes);
}

void fuzz(llvm::StringRef bytes) {
  const QuenchApi &api = *quench_api();
  QuenchOptions options{sizeof options, /*threads=*/1, allocateLittle,
                        [](void *, void *memory) { std::free(memory); }};
  Invocation model(api, api.create_with(&options));
  std::string state = withHash(bytes);
  if (api.load_state(model.instance, state.data(), std::ssize(state)) != 0)
    return;
  llvm::consumeError(model.make(&QuenchApi::call, 0, nullptr, 0).takeError());
  llvm::StringRef saved = model.string(llvm::cantFail(model.make(&QuenchApi::save_state)));
  expect(api.load_state(model.instance, saved.data(), std::ssize(saved)) == 0,
         "a model loads what it has saved");
}

} // namespace quench
