// Scans that read and write each element once. The order of the joins depends on the sizes alone,
// so each run rounds alike.
#include "lib/Runtime/Gpu/Kernels/Device.h"
#include "lib/Runtime/Math/Doubles.h"

namespace quench::kernels {
namespace {

using Complex = Vector<double, 2>;

template <typename Stored, typename Running>
struct Arithmetic {
  using Element = Stored;
  using Result = Stored;
  using State = Running;

  static State stateOf(Element element, int64_t) { return element; }
  static Result resultOf(State state) { return state; }
};

template <typename Stored, typename State = Stored>
struct Sum : Arithmetic<Stored, State> {
  static State identity() { return 0; }
  static State join(State a, State b) { return a + b; }
};

template <typename Stored, typename State = Stored>
struct Product : Arithmetic<Stored, State> {
  static State identity() { return 1; }
  static State join(State a, State b) { return a * b; }
};

struct ComplexProduct : Arithmetic<Complex, Complex> {
  static State identity() { return {1, 0}; }
  static State join(State a, State b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
};

template <typename Stored>
struct LogSumExp : Arithmetic<Stored, double> {
  static double identity() { return -math::kInfinity; }
  static double join(double a, double b) {
    double gap = a == b ? 0 : math::abs(a - b); // Equal infinities have no difference.
    return (a < b ? b : a) + log1p(exp(-gap));
  }
};

/// The last place of the greatest unsigned key.
template <typename Key>
struct ArgMax {
  using Element = Key;
  using Result = int64_t;
  using State = Vector<uint64_t, 2>;

  static State stateOf(Key key, uint64_t place) { return {key, place}; }
  static Result resultOf(State state) { return state.y; }
  static State identity() { return 0; }
  static State join(State a, State b) { return b.x > a.x || (b.x == a.x && b.y > a.y) ? b : a; }
};

/// One block's work. Its tile passes through shared memory, where each thread has a run of one
/// line.
template <typename Operation>
class Lines {
  using Element = Operation::Element;
  using Result = Operation::Result;
  using State = Operation::State;

public:
  explicit Lines(const Scan &job) : job(job) {}

  void scan() {
    uint32_t number = job.tiles == 1 ? block() : takeTicket(), tile = number % job.tiles;
    firstLine = int64_t{number / job.tiles} << job.lineBits;
    first = int64_t{tile} * width * kRun;
    lines = min<int64_t>(1 << job.lineBits, job.lines - firstLine);
    places = min<int64_t>(width * kRun, job.length - first);
    load();
    barrier();
    State own = fold</*Writes=*/false>(Operation::identity());
    auto [before, total] = prefixOf<Operation>(own, width, shared.room);
    fold</*Writes=*/true>(Operation::join(lookBack(total, tile), before));
    barrier();
    forEachElement(job.result,
                   [&](int, char *element, auto cell) { at<Result>(element) = at<Result>(cell); });
  }

private:
  static constexpr int kRun = Scan::kBytesPerThread / sizeof(Result), kWords = sizeof(State) / 4;
  static_assert(kWords <= Scan::kMarkWords);

  struct Shared {
    Result cells[kThreads * (kRun + 2)];
    State room[kThreads / kLanes];
    uint32_t ticket;
  };

  /// Blocks start in any order. With tickets, one only ever waits for those that have started.
  uint32_t takeTicket() {
    if (thread() == 0)
      shared.ticket = atomicAdd(reinterpret_cast<uint32_t *>(job.marks), 1);
    barrier();
    return shared.ticket;
  }

  /// The gaps spread both the runs and the lines over the banks.
  QUENCH_SHARED char *cellAt(int which, int place) {
    unsigned index = which * width * kRun + place;
    return reinterpret_cast<QUENCH_SHARED char *>(&shared.cells[index + index / kRun + which]);
  }

  /// Neighbouring threads take neighbours in memory, which lie along the lines or across them.
  template <typename Visit>
  void forEachElement(const Strided<3> &tensor, Visit visit) {
    bool isAcross = job.inner > 1 && tensor.strides[2] < tensor.strides[1];
    int which = isAcross ? thread() & ((1 << job.lineBits) - 1) : line;
    int place = isAcross ? thread() >> job.lineBits : slot;
    int64_t outer = (firstLine + which) / job.inner, inner = firstLine + which - outer * job.inner;
    char *element = tensor.data + outer * tensor.strides[0] + (first + place) * tensor.strides[1] +
                    inner * tensor.strides[2];
    int end = which < lines ? places : 0;
#pragma unroll
    for (int i = 0; i < kRun; ++i, place += width, element += tensor.strides[1] << widthBits)
      if (place < end)
        visit(i, element, cellAt(which, place));
  }

  void load() {
    Element held[kRun] = {}; // All loads are under way before the first is waited for.
    forEachElement(job.source, [&](int i, char *element, auto) { held[i] = at<Element>(element); });
    forEachElement(job.source, [&](int i, char *, auto cell) { at<Element>(cell) = held[i]; });
  }

  template <bool Writes>
  State fold(State state) {
    QUENCH_SHARED char *run = cellAt(line, slot * kRun);
    int count = line < lines ? min(kRun, places - slot * kRun) : 0;
    for (int i = 0; i < count; ++i, run += sizeof(Result)) {
      state = Operation::join(state, Operation::stateOf(at<Element>(run), first + slot * kRun + i));
      if (Writes)
        at<Result>(run) = Operation::resultOf(state);
    }
    return state;
  }

  /// Each word of a mark holds 32 bits of the state and a flag, so that it needs no fence.
  static void publish(volatile uint64_t *mark, State state) {
    auto words = __builtin_bit_cast(WordsOf<State>, state);
#pragma unroll
    for (int i = 0; i < kWords; ++i)
      mark[i] = uint64_t{1} << 32 | words[i];
  }

  static State await(const volatile uint64_t *mark) {
    WordsOf<State> words;
    for (bool isWhole = false; !isWhole;) {
      isWhole = true;
#pragma unroll
      for (int i = 0; i < kWords; ++i) {
        uint64_t word = mark[i];
        isWhole &= word != 0;
        words[i] = word;
      }
    }
    return __builtin_bit_cast(State, words);
  }

  /// Joins the line's earlier tiles. Their marks form a tree with `width` children to a node, and
  /// the last tile under a node publishes its total. So no chain of waits is longer than its depth.
  State lookBack(State own, uint32_t index) {
    uint64_t *level = job.marks + 1 + (firstLine + line) * job.marksPerLine * Scan::kMarkWords;
    State before = Operation::identity();
    bool isLast = line < lines;
    for (uint32_t count = job.tiles; count > 1; count = (count + width - 1) >> widthBits) {
      int elders = index & (width - 1);
      if (isLast && slot == 0)
        publish(level + index * kWords, own);
      State elder = line < lines && slot < elders ? await(level + (index - elders + slot) * kWords)
                                                  : Operation::identity();
      State all = prefixOf<Operation>(elder, width, shared.room).total;
      before = Operation::join(all, before);
      own = Operation::join(all, own);
      isLast &= elders == width - 1;
      level += count * kWords;
      index >>= widthBits;
    }
    return before;
  }

  const Scan &job;
  QUENCH_SHARED Shared &shared = sharedAs<Shared, Scan::kSharedBytes>();
  int widthBits = __builtin_ctz(kThreads) - job.lineBits, width = 1 << widthBits;
  int line = thread() >> widthBits, slot = thread() & (width - 1);
  // Where the tile starts, and how much it really has.
  int64_t firstLine = 0, first = 0;
  int lines = 0, places = 0;
};

} // namespace

#define QUENCH_SCAN(NAME, ...)                                                                     \
  QUENCH_KERNEL quench_scan_##NAME(const Scan job) { Lines<__VA_ARGS__>(job).scan(); }

QUENCH_SCAN(sum_f32, Sum<float, double>)
QUENCH_SCAN(sum_f64, Sum<double>)
QUENCH_SCAN(sum_i64, Sum<uint64_t>)
QUENCH_SCAN(sum_c128, Sum<Complex>)
QUENCH_SCAN(product_f32, Product<float, double>)
QUENCH_SCAN(product_f64, Product<double>)
QUENCH_SCAN(product_i64, Product<uint64_t>)
QUENCH_SCAN(product_c128, ComplexProduct)
QUENCH_SCAN(logsumexp_f32, LogSumExp<float>)
QUENCH_SCAN(logsumexp_f64, LogSumExp<double>)
QUENCH_SCAN(argmax_32, ArgMax<uint32_t>)
QUENCH_SCAN(argmax_64, ArgMax<uint64_t>)

QUENCH_KERNEL quench_clear(const Clearing job) {
  if (int64_t index = int64_t{block()} * kThreads + thread(); index < job.count)
    job.words[index] = 0;
}

} // namespace quench::kernels
