// What each cell holds at the point of the program that is being rewritten, with a log by which a
// region's changes can be taken back.
#pragma once

#include "conversions/NdToPlain/Terms.h"
#include "llvm/ADT/MapVector.h"

namespace quench::plain {

class Heap {
public:
  struct State {
    Ref contents = nullptr;
    Origins origins;
    unsigned since = 0; ///< When the cell was made.
  };
  /// The last write to any cell that has some origin.
  struct Write {
    Cell *writer = nullptr; ///< Null if it is gone, or depends on the path.
    mlir::Operation *op = nullptr;
    unsigned time = 0;
  };
  struct Changes {
    llvm::MapVector<Cell *, State> states;
    llvm::MapVector<Cell *, Write> writes;
  };
  using Mark = std::pair<size_t, size_t>;

  bool has(Cell *cell) const { return states.contains(cell); }
  const State &operator[](Cell *cell) const { return states.at(cell); }
  /// Its `op` is null if there has been none.
  Write lastWrite(Cell *origin) const { return writes.lookup(origin); }

  void set(Cell *cell, const State &state) {
    stateLog.emplace_back(cell, std::exchange(states[cell], state));
  }
  void setContents(Cell *cell, Ref contents) {
    State state = (*this)[cell];
    state.contents = contents;
    set(cell, state);
  }
  void noteWrite(Cell *origin, Write write) {
    writeLog.emplace_back(origin, std::exchange(writes[origin], write));
  }

  Mark mark() const { return {stateLog.size(), writeLog.size()}; }
  Changes since(Mark mark) const {
    Changes changes;
    for (const auto &[cell, old] : llvm::drop_begin(stateLog, mark.first))
      changes.states[cell] = (*this)[cell];
    for (const auto &[origin, old] : llvm::drop_begin(writeLog, mark.second))
      changes.writes[origin] = lastWrite(origin);
    return changes;
  }
  void undo(Mark mark) {
    for (; stateLog.size() > mark.first; stateLog.pop_back())
      if (auto &[cell, old] = stateLog.back(); old.contents)
        states[cell] = old;
      else
        states.erase(cell);
    for (; writeLog.size() > mark.second; writeLog.pop_back())
      writes[writeLog.back().first] = writeLog.back().second;
  }
  void redo(const Changes &changes) {
    for (const auto &[cell, state] : changes.states)
      set(cell, state);
    for (const auto &[origin, write] : changes.writes)
      noteWrite(origin, write);
  }

private:
  llvm::DenseMap<Cell *, State> states;
  llvm::DenseMap<Cell *, Write> writes;
  std::vector<std::pair<Cell *, State>> stateLog;
  std::vector<std::pair<Cell *, Write>> writeLog;
};

} // namespace quench::plain
