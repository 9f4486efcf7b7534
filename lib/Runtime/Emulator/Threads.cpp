// Runs a block's threads as fibres. A thread runs until it must wait for others, and blocks take
// turns at starting from the first thread or the last, so a missing barrier gives wrong answers.
#include "lib/Runtime/Emulator/Emulator.h"

/// What a kernel reads in place of its special registers.
extern "C" {
uint32_t quench_emulated_tid, quench_emulated_ntid, quench_emulated_ctaid, quench_emulated_nctaid;
}

namespace quench::runtime::emulator {
namespace {

constexpr int kSavedRegisters = 6;
/// The odd cache line keeps the stacks' tops from competing for one set of the cache.
constexpr size_t kStackBytes = (64 << 10) + 64;

enum State : uint8_t { New, Ready, AtBarrier, AtExchange, Done };

struct Warp {
  Words words[2][kLanes]; ///< A lane may give its next ones before the others have read these.
  int arrived, round;
};

struct {
  const EmulatedKernel *kernel;
  const void *parameters;
  bool backwards;
  cuda::Result fault;
  uint32_t atBarrier, done;
  State states[kMaxThreads];
  void *stackPointers[kMaxThreads], *scheduler;
  Warp warps[kMaxThreads / kLanes];
} block;

alignas(16) char stacks[kMaxThreads][kStackBytes];

__attribute__((naked)) void switchStacks(void **save, void *next) {
  __asm__("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
          "mov %rsp, (%rdi); mov %rsi, %rsp;"
          "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

void suspend(State state) {
  block.states[quench_emulated_tid] = state;
  switchStacks(&block.stackPointers[quench_emulated_tid], block.scheduler);
}

void wake(State waiting, uint32_t begin, uint32_t end) {
  for (uint32_t thread = begin; thread < end; ++thread)
    if (block.states[thread] == waiting)
      block.states[thread] = Ready;
}

/// A thread that has ended hands its stack straight to the next, if that has not begun.
void runThreads() {
  for (uint32_t &thread = quench_emulated_tid;;) {
    block.kernel->thread(block.parameters);
    ++block.done;
    uint32_t next = block.backwards ? thread - 1 : thread + 1;
    if (next >= quench_emulated_ntid || block.states[next] != New)
      break;
    block.states[thread] = Done;
    thread = next;
  }
  suspend(Done);
}

void *freshStack(uint32_t thread) {
  auto **top = reinterpret_cast<void **>(stacks[thread] + kStackBytes) - 2;
  *top = reinterpret_cast<void *>(runThreads);
  return static_cast<void *>(top - kSavedRegisters);
}

void runBlock(uint32_t threads) {
  __builtin_memset(block.states, New, threads);
  for (Warp &warp : block.warps)
    warp.arrived = 0;
  block.atBarrier = block.done = 0;
  while (block.done < threads && !block.fault) {
    bool moved = false;
    for (uint32_t i = 0; i < threads && !block.fault; ++i)
      if (uint32_t thread = block.backwards ? threads - 1 - i : i; block.states[thread] <= Ready) {
        moved = true;
        quench_emulated_tid = thread;
        switchStacks(&block.scheduler, block.states[thread] == New ? freshStack(thread)
                                                                   : block.stackPointers[thread]);
      }
    // Some threads wait for others that have ended or wait elsewhere. On a GPU that is undefined.
    if (!moved)
      block.fault = cuda::IllegalInstruction;
  }
}

} // namespace

cuda::Result run(const EmulatedKernel &kernel, const void *parameters, uint32_t blocks,
                 uint32_t threads, size_t sharedBytes) {
  block.kernel = &kernel;
  block.parameters = parameters;
  block.fault = cuda::Success;
  quench_emulated_ntid = threads;
  quench_emulated_nctaid = blocks;
  // A GPU starts its blocks in any order.
  static bool fromLast = false;
  fromLast = !fromLast;
  for (uint32_t number = 0; number < blocks && !block.fault; ++number) {
    block.backwards = !block.backwards;
    quench_emulated_ctaid = fromLast ? blocks - 1 - number : number;
    resetShared(sharedBytes, threads);
    runBlock(threads);
  }
  return block.fault;
}

void fault(cuda::Result reason) {
  block.fault = reason;
  suspend(Done);
  __builtin_unreachable();
}

uint32_t lane() { return quench_emulated_tid % kLanes; }
uint32_t thread() { return quench_emulated_tid; }

const Words *exchange(const Words &mine) {
  uint32_t first = quench_emulated_tid - lane();
  Warp &warp = block.warps[first / kLanes];
  Words *all = warp.words[warp.round];
  __builtin_memcpy(all[lane()], mine, sizeof mine);
  if (++warp.arrived < kLanes) {
    suspend(AtExchange);
  } else {
    warp.arrived = 0;
    warp.round ^= 1;
    wake(AtExchange, first, first + kLanes);
  }
  return all;
}

extern "C" void quench_emulated_barrier() {
  bool isLast = ++block.atBarrier == quench_emulated_ntid;
  if (isLast) {
    block.atBarrier = 0;
    wake(AtBarrier, 0, quench_emulated_ntid);
  }
  suspend(isLast ? Ready : AtBarrier);
}

} // namespace quench::runtime::emulator
