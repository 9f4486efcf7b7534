#include "conversions/KernelCode/IndexCode.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace quench::kernel {

Value IndexCode::index(int64_t number) { return b.create<arith::ConstantIndexOp>(number); }
Value IndexCode::add(Value x, Value y) { return b.createOrFold<arith::AddIOp>(x, y); }
Value IndexCode::subtract(Value x, Value y) { return b.createOrFold<arith::SubIOp>(x, y); }
Value IndexCode::multiply(Value x, Value y) { return b.createOrFold<arith::MulIOp>(x, y); }
Value IndexCode::min(Value x, Value y) { return b.createOrFold<arith::MinSIOp>(x, y); }
Value IndexCode::max(Value x, Value y) { return b.createOrFold<arith::MaxSIOp>(x, y); }
Value IndexCode::divide(Value x, Value y) { return b.createOrFold<arith::DivUIOp>(x, y); }
Value IndexCode::divideUp(Value x, Value y) { return divide(add(x, subtract(y, index(1))), y); }

Value IndexCode::portion(Value x, Value part, Value parts) {
  auto wide = [&](Value value) {
    return b.createOrFold<arith::IndexCastOp>(b.getI64Type(), value);
  };
  Value all = multiply(wide(x), wide(part));
  return b.createOrFold<arith::IndexCastOp>(b.getIndexType(), divide(all, wide(parts)));
}

Value IndexCode::remainder(Value x, Value y) { return b.createOrFold<arith::RemUIOp>(x, y); }
Value IndexCode::both(Value x, Value y) {
  return getConstantIntValue(x) ? b.createOrFold<arith::AndIOp>(y, x)
                                : b.createOrFold<arith::AndIOp>(x, y);
}

Value IndexCode::isEqual(Value x, int64_t number) {
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, x, index(number));
}

Value IndexCode::isLess(Value x, Value y) {
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, x, y);
}

Value IndexCode::select(Value condition, Value x, Value y) {
  return b.createOrFold<arith::SelectOp>(condition, x, y);
}

Value IndexCode::product(ValueRange factors) {
  Value result = index(1);
  for (Value factor : factors)
    result = multiply(factor, result);
  return result;
}

Values IndexCode::delinearize(Value position, ValueRange sizes) {
  Values indices(sizes.size(), position);
  for (size_t d = sizes.size(); d-- > 1;) {
    indices[d - 1] = divide(indices[d], sizes[d]);
    indices[d] = subtract(indices[d], multiply(indices[d - 1], sizes[d]));
  }
  return indices;
}

Values IndexCode::successor(ValueRange indices, ValueRange sizes) {
  Values next = indices;
  Value carry = index(1);
  for (size_t d = next.size(); d-- > 0;) {
    next[d] = add(next[d], carry);
    if (d == 0)
      break;
    Value fits = isLess(next[d], sizes[d]);
    carry = select(fits, index(0), index(1));
    next[d] = select(fits, next[d], index(0));
  }
  return next;
}

Values IndexCode::loop(Value begin, Value end, Value step, ValueRange carried, Body body) {
  auto build = [&](OpBuilder &, Location, Value position, ValueRange values) {
    b.create<scf::YieldOp>(body(position, values));
  };
  return b.create<scf::ForOp>(begin, end, step, carried, build).getResults();
}

Values IndexCode::loop(Value begin, Value end, int64_t step, ValueRange carried, Body body) {
  return loop(begin, end, index(step), carried, body);
}

void IndexCode::loop(Value begin, Value end, Value step, function_ref<void(Value)> body) {
  loop(begin, end, step, {}, [&](Value position, ValueRange) {
    body(position);
    return Values();
  });
}

void IndexCode::loop(Value begin, Value end, function_ref<void(Value)> body) {
  loop(begin, end, index(1), body);
}

Values IndexCode::nest(ValueRange sizes, const Values &outer, ValueRange carried,
                       function_ref<Values(const Values &, ValueRange)> body) {
  if (sizes.empty())
    return body(outer, carried);
  return loop(index(0), sizes.front(), 1, carried, [&](Value position, ValueRange values) {
    Values indices = outer;
    indices.push_back(position);
    return nest(sizes.drop_front(), indices, values, body);
  });
}

Values IndexCode::choose(Value condition, function_ref<Values()> then,
                         function_ref<Values()> otherwise) {
  if (std::optional<int64_t> truth = getConstantIntValue(condition))
    return *truth ? then() : otherwise();
  auto op = b.create<scf::IfOp>(
      condition, [&](OpBuilder &, Location) { b.create<scf::YieldOp>(then()); },
      [&](OpBuilder &, Location) { b.create<scf::YieldOp>(otherwise()); });
  return op.getResults();
}

void IndexCode::branch(Value condition, function_ref<void()> then, function_ref<void()> otherwise) {
  auto givingNothing = [](function_ref<void()> body) {
    return [body] {
      body();
      return Values();
    };
  };
  choose(condition, givingNothing(then), givingNothing(otherwise));
}

void IndexCode::when(Value condition, function_ref<void()> then) {
  branch(condition, then, [] {});
}

Buffer IndexCode::bufferOf(Value memref) {
  auto view = memref.getDefiningOp<memref::ReinterpretCastOp>();
  auto values = [&](ArrayRef<OpFoldResult> numbers) {
    return getValueOrCreateConstantIndexOp(b, b.getLoc(), numbers);
  };
  auto type = MemRefType::get(ShapedType::kDynamic, view.getType().getElementType());
  Value flat = b.create<memref::ReinterpretCastOp>(
      type, view.getSource(), OpFoldResult(b.getIndexAttr(0)),
      ArrayRef<OpFoldResult>(index(INT64_MAX)), ArrayRef<OpFoldResult>(b.getIndexAttr(1)));
  return {flat, values(view.getMixedOffsets())[0], values(view.getMixedSizes()),
          values(view.getMixedStrides())};
}

Value IndexCode::address(const Buffer &buffer, ValueRange indices) {
  Value offset = buffer.offset;
  for (auto [position, stride] : llvm::zip(indices, buffer.strides))
    offset = add(multiply(position, stride), offset);
  return offset;
}

Values IndexCode::inlined(Block &block, ValueRange wanted, function_ref<Value(unsigned)> argument,
                          ValueRange indices) {
  IRMapping values;
  auto supply = [&](ValueRange needed) {
    for (Value value : needed)
      if (auto own = dyn_cast<BlockArgument>(value);
          own && own.getOwner() == &block && !values.contains(own))
        values.map(own, argument(own.getArgNumber()));
  };
  auto isDone = [&](Value value) {
    return value.getParentBlock() != &block || isa<BlockArgument>(value) || values.contains(value);
  };
  for (Operation &step : block.without_terminator()) {
    if (!wanted.empty() && llvm::all_of(wanted, isDone))
      break;
    step.walk([&](Operation *inner) { supply(inner->getOperands()); });
    if (auto counter = dyn_cast<linalg::IndexOp>(step))
      values.map(counter.getResult(), indices[counter.getDim()]);
    else
      b.clone(step, values);
  }
  supply(wanted);
  return llvm::map_to_vector(wanted, [&](Value value) { return values.lookupOrDefault(value); });
}

void IndexCode::runAt(linalg::GenericOp op, ValueRange indices) {
  auto input = [&](unsigned number) -> Value {
    Buffer buffer = bufferOf(op->getOperand(number));
    return b.create<memref::LoadOp>(buffer.flat, address(buffer, indices));
  };
  inlined(*op.getBody(), {}, input, indices);
}

} // namespace quench::kernel
