#include "lib/Formats/Pickle.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

#include <map>

using namespace llvm;

namespace quench {
namespace {

using Value = PickleValue;

// clang-format off
/// As Python's `pickletools` names them.
enum class Opcode : uint8_t {
  Proto = 0x80, Frame = 0x95, Stop = '.', Mark = '(',
  None = 'N', NewTrue = 0x88, NewFalse = 0x89,
  Int = 'I', Long = 'L', BinInt = 'J', BinInt1 = 'K', BinInt2 = 'M', Long1 = 0x8a, BinFloat = 'G',
  BinString = 'T', ShortBinString = 'U', BinUnicode = 'X',
  ShortBinUnicode = 0x8c, BinUnicode8 = 0x8d,
  EmptyTuple = ')', Tuple1 = 0x85, Tuple2 = 0x86, Tuple3 = 0x87, Tuple = 't',
  EmptyList = ']', List = 'l', Append = 'a', Appends = 'e',
  EmptyDict = '}', Dict = 'd', SetItem = 's', SetItems = 'u',
  BinPut = 'q', LongBinPut = 'r', Memoize = 0x94, BinGet = 'h', LongBinGet = 'j',
  Global = 'c', StackGlobal = 0x93, Reduce = 'R', NewObj = 0x81, Build = 'b', BinPersId = 'Q',
};
// clang-format on

void require(bool condition) {
  if (!condition)
    throw BadPickle{BadPickle::Damaged};
}

/// The stack machine whose program a pickle is.
class Machine {
public:
  Machine(StringRef &rest, std::deque<Value> &values, size_t maxValues)
      : rest(rest), values(values), maxValues(maxValues) {}

  const Value *run() {
    for (Opcode code; (code = static_cast<Opcode>(natural(1))) != Opcode::Stop;)
      step(code);
    return top();
  }

private:
  StringRef take(uint64_t count) {
    require(count <= rest.size());
    StringRef bytes = rest.take_front(count);
    rest = rest.drop_front(count);
    return bytes;
  }

  StringRef line() { return take(std::min(rest.find('\n'), rest.size()) + 1).drop_back(); }

  uint64_t natural(uint64_t bytes) {
    uint64_t value = 0;
    for (unsigned char byte : reverse(take(bytes)))
      value = value << 8 | byte;
    return value;
  }

  void push(Value value) {
    if (values.size() == maxValues)
      throw BadPickle{BadPickle::TooManyValues};
    stack.push_back(&values.emplace_back(std::move(value)));
  }

  void push(Value::Kind kind, std::vector<Value *> items) {
    push({.kind = kind, .items = std::move(items)});
  }

  void pushString(StringRef text) { push({.kind = Value::String, .text = text}); }

  void pushSigned(uint64_t bytes) {
    uint64_t value = natural(bytes);
    push(bytes > sizeof value ? Value{Value::LargeInt}
                              : Value{Value::Int, SignExtend64(value, bytes * 8)});
  }

  /// Protocol 1 spells bools as 00 and 01, and Python 2 any number of more than 32 bits in digits.
  void pushDigits(StringRef digits) {
    digits.consume_back("L");
    Value number{digits == "00" || digits == "01" ? Value::Bool : Value::Int};
    push(digits.getAsInteger(10, number.bits) ? Value{Value::LargeInt} : number);
  }

  std::vector<Value *> pop(size_t count) {
    require(count <= stack.size());
    std::vector<Value *> items(stack.end() - static_cast<ptrdiff_t>(count), stack.end());
    stack.resize(stack.size() - count);
    return items;
  }

  std::vector<Value *> popToMark() {
    require(!marks.empty());
    return pop(stack.size() - marks.pop_back_val());
  }

  Value *top() {
    require(!stack.empty());
    return stack.back();
  }

  /// What names a storage cannot change, so it reads the same here as when LibTorch meets it.
  Value *mutableTop() {
    require(is_contained({Value::List, Value::Dict, Value::Call, Value::Object}, top()->kind));
    return top();
  }

  void append(const std::vector<Value *> &items) { append_range(mutableTop()->items, items); }

  void recall(uint64_t key) {
    require(memo.contains(key));
    stack.push_back(memo[key]);
  }

  void step(Opcode code) {
    switch (code) {
    case Opcode::Proto:
      return void(take(1));
    case Opcode::Frame:
      return void(take(8));
    case Opcode::Mark:
      return marks.push_back(stack.size());
    case Opcode::None:
      return push({});
    case Opcode::NewTrue:
    case Opcode::NewFalse:
      return push({Value::Bool, code == Opcode::NewTrue});
    case Opcode::Int:
    case Opcode::Long:
      return pushDigits(line());
    case Opcode::BinInt:
      return pushSigned(4);
    case Opcode::BinInt1:
    case Opcode::BinInt2:
      return push({Value::Int, static_cast<int64_t>(natural(code == Opcode::BinInt1 ? 1 : 2))});
    case Opcode::Long1:
      return pushSigned(natural(1));
    case Opcode::BinFloat:
      return push({Value::Float, static_cast<int64_t>(byteswap(natural(8)))});
    case Opcode::ShortBinString:
    case Opcode::ShortBinUnicode:
      return pushString(take(natural(1)));
    case Opcode::BinString:
    case Opcode::BinUnicode:
      return pushString(take(natural(4)));
    case Opcode::BinUnicode8:
      return pushString(take(natural(8)));
    case Opcode::EmptyTuple:
      return push({Value::Tuple});
    case Opcode::Tuple1:
    case Opcode::Tuple2:
    case Opcode::Tuple3:
      return push(Value::Tuple, pop(code == Opcode::Tuple1 ? 1 : code == Opcode::Tuple2 ? 2 : 3));
    case Opcode::Tuple:
      return push(Value::Tuple, popToMark());
    case Opcode::EmptyList:
      return push({Value::List});
    case Opcode::List:
      return push(Value::List, popToMark());
    case Opcode::EmptyDict:
      return push({Value::Dict});
    case Opcode::Dict:
      return push(Value::Dict, popToMark());
    case Opcode::Append:
    case Opcode::SetItem:
      return append(pop(code == Opcode::Append ? 1 : 2));
    case Opcode::Appends:
    case Opcode::SetItems:
      return append(popToMark());
    case Opcode::BinPut:
    case Opcode::LongBinPut:
      return void(memo[natural(code == Opcode::BinPut ? 1 : 4)] = top());
    case Opcode::Memoize:
      return void(memo.emplace(memo.size(), top()));
    case Opcode::BinGet:
    case Opcode::LongBinGet:
      return recall(natural(code == Opcode::BinGet ? 1 : 4));
    case Opcode::Global:
      pushString(line());
      pushString(line());
      [[fallthrough]];
    case Opcode::StackGlobal:
      return push({.kind = Value::Global, .text = top()->text, .items = pop(2)});
    case Opcode::Reduce:
      return push(Value::Call, pop(2));
    case Opcode::NewObj:
      return push(Value::Object, pop(2));
    case Opcode::Build:
      pop(1);
      return void(mutableTop());
    case Opcode::BinPersId:
      return push(Value::Persistent, pop(1));
    default:
      throw BadPickle{BadPickle::UnknownOpcode};
    }
  }

  StringRef &rest;
  std::deque<Value> &values;
  size_t maxValues;
  std::vector<Value *> stack;
  SmallVector<size_t> marks;
  std::map<uint64_t, Value *> memo;
};

} // namespace

Pickle::Pickle(StringRef &bytes, size_t maxValues) : result(Machine(bytes, all, maxValues).run()) {}

} // namespace quench
