#include "lib/Inference/SizeNames.h"

#include "conversions/TsToNd/Values/Integers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace quench::inference {

using Symbol = Polynomial::Symbol;

/// Gives nothing if it depends on more than the arguments' sizes.
static std::optional<std::string> spell(const Polynomial &size,
                                        const std::map<Symbol, std::string> &sizes) {
  std::string text;
  for (const Polynomial::Term &term : size.terms()) {
    std::vector<std::string> factors;
    if (std::abs(term.coefficient) != 1 || term.factors.empty())
      factors.push_back(std::to_string(std::abs(term.coefficient)));
    for (Symbol factor : term.factors) {
      if (!sizes.contains(factor))
        return std::nullopt;
      factors.push_back(sizes.at(factor));
    }
    const char *sign = term.coefficient < 0 ? text.empty() ? "-" : " - "
                       : text.empty()       ? ""
                                            : " + ";
    text += fmt::format("{}{}", sign, fmt::join(factors, " * "));
  }
  return text;
}

std::vector<std::string> nameSizes(Draft &draft, const Outcome &outcome) {
  struct Found {
    std::string text;
    Polynomial value;
    InputType::Size *size;
  };
  std::vector<Found> all;
  std::map<Polynomial, int> counts;
  std::map<Symbol, std::string> texts;
  for (auto &[path, type] : draft.parts(InputType::Tensor))
    for (auto [dimension, value] : llvm::enumerate(outcome.uses.at(path).sizes)) {
      all.push_back({fmt::format("{}.size({})", path, dimension), value, &type->sizes[dimension]});
      ++counts[value];
      if (std::optional<Symbol> symbol = evaluation::symbolOf(value))
        texts.try_emplace(*symbol, all.back().text);
    }

  constexpr llvm::StringLiteral kNames = "NMKLPQRSTUVW";
  std::map<Polynomial, char> names;
  std::vector<std::string> conditions;
  for (auto &[text, value, size] : all) {
    if ((size->fixed = value.constant()))
      continue;
    if (counts[value] > 1 && names.size() < kNames.size())
      names.try_emplace(value, kNames[names.size()]);
    if (names.contains(value))
      size->name = names[value];
    if (std::optional<std::string> other = spell(value, texts);
        other && !evaluation::symbolOf(value))
      conditions.push_back(text + " = " + *other);
  }
  for (auto &[path, type] : draft.parts(InputType::Tensor)) {
    const TensorUse &use = outcome.uses.at(path);
    if (use.elements && !product(use.sizes).constant())
      conditions.push_back(fmt::format("{}.numel() = {}", path, *use.elements));
    for (auto [dimension, least] : llvm::enumerate(use.minSizes))
      if (least > 2 && !type->sizes[dimension].fixed)
        conditions.push_back(fmt::format("{}.size({}) >= {}", path, dimension, least));
  }
  return conditions;
}

} // namespace quench::inference
