// Loops over a thread's share of the work.
#include "conversions/LinalgToCpu/VectorCode.h"

using namespace mlir;

namespace quench::cpu {

std::pair<Value, Value> VectorCode::share(Value count, Value perRow) {
  auto equalParts = [&] {
    return Values{portion(count, own.begin, own.total), portion(count, own.end, own.total)};
  };
  auto ofRows = [&] {
    Value units = perRow ? perRow : index(1);
    return Values{multiply(own.rows.begin, units), multiply(own.rows.end, units)};
  };
  Values range = own.rows.loops ? choose(own.rows.together, ofRows, equalParts) : equalParts();
  return {range[0], range[1]};
}

Values VectorCode::strip(const Values &outer, Value size, Value begin, Value end,
                         ValueRange carried,
                         function_ref<Values(const Points &, ValueRange)> body) {
  auto at = [&](Value position, Value mask, ValueRange values) {
    Points points{outer, outer.size(), mask};
    points.indices.push_back(position);
    return body(points, values);
  };
  std::optional<int64_t> fixed = size ? getConstantIntValue(size) : std::nullopt;
  Value whole = b.createOrFold<arith::AndIOp>(size ? end : subtract(end, begin), index(-lanes));
  if (!size)
    whole = add(begin, whole);
  Values results = carried;
  if (!fixed || *fixed >= lanes)
    results = loop(begin, whole, lanes, carried, [&](Value position, ValueRange values) {
      return at(position, nullptr, values);
    });
  if (fixed && *fixed % lanes == 0)
    return results;
  Value left = subtract(end, whole);
  return choose(
      isEqual(left, 0), [&] { return results; },
      [&] { return at(whole, firstLanes(fixed ? index(*fixed % lanes) : left), results); });
}

void VectorCode::shareLines(Value lines, Value length, function_ref<void(Value, Value, Value)> body,
                            Value perRow) {
  auto [first, last] = share(multiply(lines, length), perRow);
  Value divisor = max(length, index(1));
  loop(divide(first, divisor), divideUp(last, divisor), [&](Value line) {
    Value before = multiply(line, length);
    body(line, max(subtract(first, before), index(0)), min(subtract(last, before), length));
  });
}

void VectorCode::shareRows(ValueRange sizes,
                           function_ref<void(const Values &, Value, Value)> body) {
  if (sizes.size() == 1) {
    auto [first, last] = share(sizes[0]);
    return body({}, first, last);
  }
  shareLines(product(sizes.drop_back()), sizes.back(), [&](Value line, Value begin, Value end) {
    body(delinearize(line, sizes.drop_back()), begin, end);
  });
}

void VectorCode::shareNest(ValueRange sizes, function_ref<void(const Points &)> body,
                           int64_t copies) {
  Value width = sizes.back();
  ValueRange outer = sizes.drop_back();
  auto walk = [&](const Values &row, Value begin, Value end) {
    strip(row, width, begin, end, {}, [&](const Points &points, ValueRange) {
      body(points);
      return Values();
    });
  };
  if (own.rows.loops == sizes.size()) {
    width = nullptr;
    return shareRows(sizes, walk);
  }
  Value linesPerRow = product(outer.drop_front(own.rows.loops));
  // Short rows are not cut between parts, and have a loop of their own with nothing to divide.
  constexpr int64_t kShortRow = 2048;
  if (!outer.empty() && getConstantIntValue(width).value_or(INT64_MAX) <= kShortRow)
    return shareLines(
        product(outer.drop_back()), outer.back(),
        [&](Value line, Value begin, Value end) {
          Values row = delinearize(line, outer.drop_back());
          row.emplace_back();
          Value rest = begin;
          if (copies > 1) {
            rest = subtract(end, remainder(subtract(end, begin), index(copies)));
            loop(begin, rest, index(copies), [&](Value position) {
              row.back() = position;
              strip(row, width, index(0), width, {}, [&](Points points, ValueRange) {
                points.copies = copies;
                body(points);
                return Values();
              });
            });
          }
          loop(rest, end, [&](Value position) {
            row.back() = position;
            walk(row, index(0), width);
          });
        },
        linesPerRow);
  Value vectors = divideUp(width, index(lanes));
  shareLines(
      product(outer), vectors,
      [&](Value line, Value begin, Value end) {
        walk(delinearize(line, outer), multiply(begin, index(lanes)),
             min(multiply(end, index(lanes)), width));
      },
      multiply(linesPerRow, vectors));
}

} // namespace quench::cpu
