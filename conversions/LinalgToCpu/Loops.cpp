// Index arithmetic, and loops over a thread's share of the work.
#include "conversions/LinalgToCpu/VectorCode.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace quench::cpu {

VectorCode::VectorCode(ImplicitLocOpBuilder &builder, ValueRange arguments, int64_t lanes)
    : b(builder), lanes(lanes), part(arguments.drop_back().back()), parts(arguments.back()) {}

Value VectorCode::index(int64_t number) { return b.create<arith::ConstantIndexOp>(number); }
Value VectorCode::add(Value x, Value y) { return b.createOrFold<arith::AddIOp>(x, y); }
Value VectorCode::subtract(Value x, Value y) { return b.createOrFold<arith::SubIOp>(x, y); }
Value VectorCode::multiply(Value x, Value y) { return b.createOrFold<arith::MulIOp>(x, y); }
Value VectorCode::min(Value x, Value y) { return b.createOrFold<arith::MinSIOp>(x, y); }
Value VectorCode::max(Value x, Value y) { return b.createOrFold<arith::MaxSIOp>(x, y); }
Value VectorCode::divide(Value x, Value y) { return b.createOrFold<arith::DivUIOp>(x, y); }
Value VectorCode::divideUp(Value x, Value y) { return divide(add(x, subtract(y, index(1))), y); }

Value VectorCode::isEqual(Value x, int64_t number) {
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, x, index(number));
}

Value VectorCode::isLess(Value x, Value y) {
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, x, y);
}

Value VectorCode::select(Value condition, Value x, Value y) {
  return b.createOrFold<arith::SelectOp>(condition, x, y);
}

Value VectorCode::product(ValueRange factors) {
  Value result = index(1);
  for (Value factor : factors)
    result = multiply(factor, result);
  return result;
}

Values VectorCode::delinearize(Value position, ValueRange sizes) {
  Values indices(sizes.size(), position);
  for (size_t d = sizes.size(); d-- > 1;) {
    indices[d - 1] = divide(indices[d], sizes[d]);
    indices[d] = subtract(indices[d], multiply(indices[d - 1], sizes[d]));
  }
  return indices;
}

std::pair<Value, Value> VectorCode::share(Value count) {
  return {divide(multiply(count, part), parts),
          divide(multiply(count, add(part, index(1))), parts)};
}

Values VectorCode::loop(Value begin, Value end, int64_t step, ValueRange carried,
                        function_ref<Values(Value, ValueRange)> body) {
  auto build = [&](OpBuilder &, Location, Value position, ValueRange values) {
    b.create<scf::YieldOp>(body(position, values));
  };
  return b.create<scf::ForOp>(begin, end, index(step), carried, build).getResults();
}

void VectorCode::loop(Value begin, Value end, function_ref<void(Value)> body) {
  loop(begin, end, 1, {}, [&](Value position, ValueRange) {
    body(position);
    return Values();
  });
}

Values VectorCode::nest(ValueRange sizes, const Values &outer, ValueRange carried,
                        function_ref<Values(const Values &, ValueRange)> body) {
  if (sizes.empty())
    return body(outer, carried);
  return loop(index(0), sizes.front(), 1, carried, [&](Value position, ValueRange values) {
    Values indices = outer;
    indices.push_back(position);
    return nest(sizes.drop_front(), indices, values, body);
  });
}

Values VectorCode::choose(Value condition, function_ref<Values()> then,
                          function_ref<Values()> otherwise) {
  if (std::optional<int64_t> truth = getConstantIntValue(condition))
    return *truth ? then() : otherwise();
  auto op = b.create<scf::IfOp>(
      condition, [&](OpBuilder &, Location) { b.create<scf::YieldOp>(then()); },
      [&](OpBuilder &, Location) { b.create<scf::YieldOp>(otherwise()); });
  return op.getResults();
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
