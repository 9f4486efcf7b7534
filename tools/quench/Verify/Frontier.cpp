#include "tools/quench/Verify/Frontier.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace quench {
namespace {

constexpr int64_t kMaxValue = int64_t{1} << 17, kMaxCount = 8, kMaxSweptSize = 128;
/// One line may reject several things in turn, such as each dimension of a broadcast. Twice as many
/// are allowed for moves that follow a message.
constexpr size_t kMaxObstaclesPerLine = 4;

std::vector<int64_t> numbersIn(StringRef text) {
  std::vector<int64_t> numbers;
  while (!(text = text.drop_until(isDigit)).empty()) {
    if (int64_t number = 0; !text.take_while(isDigit).getAsInteger(10, number))
      numbers.push_back(number);
    text = text.drop_while(isDigit);
  }
  return numbers;
}

/// Whether a number in one message has overtaken another in the second, as a layer's input does
/// with the size that its weight expects.
bool crosses(ArrayRef<int64_t> one, ArrayRef<int64_t> other) {
  if (one.size() != other.size())
    return false;
  for (auto [a, laterA] : zip(one, other))
    for (auto [b, laterB] : zip(one, other))
      if (a < b && laterA > laterB)
        return true;
  return false;
}

std::map<std::string, Group> sizesByTensor(const Choices &choices) {
  std::map<std::string, Group> tensors;
  for (auto [index, choice] : enumerate(choices))
    if (choice.kind == Choice::Size)
      tensors[choice.owner].push_back(index);
  return tensors;
}

} // namespace

std::string lineOf(const Raised &error) {
  std::string text = error.traceback;
  std::erase_if(text, isDigit);
  return text;
}

std::vector<Group> groupsOf(const Choices &choices) {
  std::map<int64_t, Group> byValue;
  std::set<Group> all;
  for (auto [index, choice] : enumerate(choices)) {
    all.insert({index});
    if (choice.kind == Choice::Size)
      byValue[choice.value].push_back(index);
  }
  for (const auto &[value, equal] : byValue)
    all.insert(equal);
  for (const auto &[tensor, sizes] : sizesByTensor(choices))
    for (size_t count : {2, 3})
      all.insert(ArrayRef(sizes).take_back(count).vec());
  std::vector<Group> groups(all.begin(), all.end());
  stable_sort(groups, [](const Group &a, const Group &b) { return a.size() > b.size(); });
  return groups;
}

Choices withValues(Choices choices, const Group &group, ArrayRef<int64_t> values) {
  for (auto [position, index] : enumerate(group))
    choices[index].value = values[position % values.size()];
  return choices;
}

std::optional<Choices> Frontier::pop() {
  while (!moves.empty()) {
    Move move = moves.extract(moves.begin()).mapped();
    const Obstacle &from = obstacles[move.obstacle];
    Choices next = withValues(from.choices, from.groups[move.group], move.values);
    last = move;
    std::string text;
    for (const Choice &choice : next)
      text += choice.name + "=" + std::to_string(choice.value) + " ";
    if (tried.insert(text).second)
      return next;
  }
  return std::nullopt;
}

void Frontier::learn(const Choices &choices, const Rejection &rejection) {
  std::string line = lineOf(rejection.error);
  Numbers numbers = numbersIn(rejection.error.message);
  if (last && last->odds != Odds::Shape && obstacles[last->obstacle].line == line)
    bisect(*last, numbers);
  // A message that only repeats other arguments is the same.
  Numbers own = numbers;
  std::erase_if(own, [&](int64_t number) {
    return any_of(choices, [&](const Choice &choice) { return choice.value == number; });
  });
  own.push_back(rejection.progress);
  std::set<Numbers> &known = lines[line];
  bool isHinted = last && last->odds <= Odds::Hinted;
  if (known.size() >= kMaxObstaclesPerLine * (isHinted ? 2 : 1) || !known.insert(own).second)
    return;
  obstacles.push_back({choices, groupsOf(choices), line, rejection.progress});
  pushValues(numbers, /*isNewLine=*/known.size() == 1);
  pushShapes(numbers);
}

void Frontier::push(const Move &move) {
  const Obstacle &from = obstacles[move.obstacle];
  bool isCount = from.choices[from.groups[move.group][0]].kind == Choice::Count;
  if (all_of(move.values, [&](int64_t value) {
        return value > 0 && value <= (isCount ? kMaxCount : kMaxValue);
      }))
    moves.emplace(std::pair(move.odds, -from.progress), move);
}

/// As for "expected (2, 1, 8), got [32, 32, 32]": each tensor of the second shape gets the first.
void Frontier::pushShapes(ArrayRef<int64_t> numbers) {
  Obstacle &from = obstacles.back();
  std::map<Numbers, std::vector<Group>> byShape;
  for (const auto &[tensor, sizes] : sizesByTensor(from.choices)) {
    Numbers shape;
    for (size_t index : sizes)
      shape.push_back(from.choices[index].value);
    byShape[shape].push_back(sizes);
  }
  for (auto [shape, tensors] : byShape) {
    auto got = std::ranges::find_end(numbers, shape);
    if (shape.size() < 2 || got.empty())
      continue;
    Group all;
    for (const Group &tensor : tensors)
      append_range(all, tensor);
    tensors.insert(tensors.begin(), all);
    for (ArrayRef<int64_t> part :
         {ArrayRef(numbers.begin(), got.begin()), ArrayRef(got.end(), numbers.end())})
      for (; part.size() >= shape.size(); part = part.drop_front())
        for (const Group &group : tensors) {
          from.groups.push_back(group);
          push({Odds::Shape, obstacles.size() - 1, from.groups.size() - 1,
                to_vector<1>(part.take_front(shape.size()))});
        }
  }
}

void Frontier::pushValues(ArrayRef<int64_t> numbers, bool isNewLine) {
  size_t obstacle = obstacles.size() - 1;
  const Obstacle &from = obstacles.back();
  auto offer = [&](Odds odds, const auto &values) {
    for (int64_t value : values)
      for (size_t group = 0; group < from.groups.size(); ++group)
        push({odds, obstacle, group, {value}});
  };
  // A size of 1 fits everywhere, and so shows little.
  auto hints = make_filter_range(numbers, [](int64_t number) { return number > 1; });
  for (size_t group = from.groups.size(); group-- > 0;)
    if (is_contained(numbers, from.choices[from.groups[group][0]].value))
      for (int64_t number : hints)
        push({Odds::Hinted, obstacle, group, {number}});
  offer(Odds::Common, hints);
  offer(Odds::Common, map_range(from.choices, [](const Choice &choice) { return choice.value; }));
  if (!isNewLine)
    return;
  offer(Odds::Common, std::array{1, 2, 3, 4, 8, 16, 32, 64, 128, 224, 256, 512, 1024});
  offer(Odds::InModel, modelsIntegers);
  offer(Odds::InModel, std::array{2048, 4096, 16384, 65536});
  offer(Odds::Swept, seq_inclusive<int64_t>(1, kMaxSweptSize));
}

void Frontier::bisect(const Move &move, const Numbers &numbers) {
  std::map<int64_t, Numbers> &messages = obstacles[move.obstacle].messages[move.group];
  auto here = messages.emplace(move.values[0], numbers).first;
  auto halve = [&](auto low, auto high) {
    if (crosses(low->second, high->second))
      push({Odds::Hinted, move.obstacle, move.group, {(low->first + high->first) / 2}});
  };
  if (here != messages.begin())
    halve(std::prev(here), here);
  if (std::next(here) != messages.end())
    halve(here, std::next(here));
}

} // namespace quench
