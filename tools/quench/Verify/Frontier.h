// Decides which made-up arguments to try next, from the errors that the earlier ones have raised.
//
// It is a best-first search. An obstacle is an error that has not been met before. A move changes
// some of the choices that have led to it, and the likeliest values come first: those in the
// error's message. Among equally likely moves, those go first whose obstacle lies further into the
// method.
#pragma once

#include "tools/quench/ArgumentTypes.h"

#include <map>
#include <set>

namespace quench {

/// The indices of choices that change together.
using Group = std::vector<size_t>;

/// The larger ones come first: equal sizes, the last ones of a tensor, and each choice alone.
std::vector<Group> groupsOf(const Choices &choices);
/// The values are repeated to fill the group.
Choices withValues(Choices choices, const Group &group, llvm::ArrayRef<int64_t> values);

/// The same for all errors of one kind at one line.
std::string lineOf(const Raised &error);

class Frontier {
public:
  explicit Frontier(std::vector<int64_t> modelsIntegers)
      : modelsIntegers(std::move(modelsIntegers)) {}

  /// Gives the next choices that have not been tried.
  std::optional<Choices> pop();
  bool isNewLine(const Rejection &rejection) const {
    return !lines.contains(lineOf(rejection.error));
  }
  /// Takes what the first choices, or those of the last `pop`, have led to.
  void learn(const Choices &choices, const Rejection &rejection);

private:
  using Numbers = std::vector<int64_t>;
  enum class Odds { Shape, Hinted, Common, InModel, Swept };
  struct Obstacle {
    Choices choices;
    std::vector<Group> groups;
    std::string line;
    int64_t progress;
    /// For each group, the numbers in the message at each value that has stopped at the same line.
    std::map<size_t, std::map<int64_t, Numbers>> messages;
  };
  struct Move {
    Odds odds;
    size_t obstacle, group;
    llvm::SmallVector<int64_t, 1> values;
  };

  void push(const Move &move);
  void pushShapes(llvm::ArrayRef<int64_t> numbers);
  void pushValues(llvm::ArrayRef<int64_t> numbers, bool isNewLine);
  void bisect(const Move &move, const Numbers &numbers);

  Numbers modelsIntegers;
  std::vector<Obstacle> obstacles;
  std::map<std::string, std::set<Numbers>> lines; ///< What tells the obstacles of each apart.
  std::multimap<std::pair<Odds, int64_t>, Move> moves;
  std::set<std::string> tried;
  std::optional<Move> last;
};

} // namespace quench
