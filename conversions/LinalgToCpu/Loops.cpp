// Loops over a thread's share of the work.
#include "conversions/LinalgToCpu/VectorCode.h"

using namespace mlir;

namespace quench::cpu {

VectorCode::VectorCode(ImplicitLocOpBuilder &builder, ValueRange arguments, int64_t lanes)
    : IndexCode(builder), lanes(lanes),
      part(b.create<arith::IndexCastOp>(b.getIndexType(), arguments.drop_back().back())),
      parts(b.create<arith::IndexCastOp>(b.getIndexType(), arguments.back())) {}

std::pair<Value, Value> VectorCode::share(Value count) {
  return {divide(multiply(count, part), parts),
          divide(multiply(count, add(part, index(1))), parts)};
}

Values VectorCode::strip(const Values &outer, Value size, Value begin, Value end,
                         ValueRange carried,
                         function_ref<Values(const Points &, ValueRange)> body) {
  auto at = [&](Value position, Value mask, ValueRange values) {
    Points points{outer, outer.size(), mask};
    points.indices.push_back(position);
    return body(points, values);
  };
  std::optional<int64_t> fixed = getConstantIntValue(size);
  Value whole = b.createOrFold<arith::AndIOp>(end, index(-lanes));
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
      [&] {
        Value count = b.createOrFold<arith::IndexCastOp>(b.getI32Type(),
                                                         fixed ? index(*fixed % lanes) : left);
        Value mask = b.create<arith::CmpIOp>(arith::CmpIPredicate::slt, laneNumbers(b.getI32Type()),
                                             spread(count));
        return at(whole, mask, results);
      });
}

void VectorCode::shareLines(Value lines, Value length,
                            function_ref<void(Value, Value, Value)> body) {
  auto [first, last] = share(multiply(lines, length));
  Value divisor = max(length, index(1));
  loop(divide(first, divisor), divideUp(last, divisor), [&](Value line) {
    Value before = multiply(line, length);
    body(line, max(subtract(first, before), index(0)), min(subtract(last, before), length));
  });
}

void VectorCode::shareNest(ValueRange sizes, function_ref<void(const Points &)> body) {
  Value width = sizes.back();
  ValueRange outer = sizes.drop_back();
  auto walk = [&](const Values &row, Value begin, Value end) {
    strip(row, width, begin, end, {}, [&](const Points &points, ValueRange) {
      body(points);
      return Values();
    });
  };
  // Short rows are not cut between parts, and have a loop of their own with nothing to divide.
  constexpr int64_t kShortRow = 2048;
  if (!outer.empty() && getConstantIntValue(width).value_or(INT64_MAX) <= kShortRow)
    return shareLines(product(outer.drop_back()), outer.back(),
                      [&](Value line, Value begin, Value end) {
                        Values row = delinearize(line, outer.drop_back());
                        row.emplace_back();
                        loop(begin, end, [&](Value position) {
                          row.back() = position;
                          walk(row, index(0), width);
                        });
                      });
  shareLines(product(outer), divideUp(width, index(lanes)),
             [&](Value line, Value begin, Value end) {
               walk(delinearize(line, outer), multiply(begin, index(lanes)),
                    min(multiply(end, index(lanes)), width));
             });
}

} // namespace quench::cpu
