#include "lib/Import/Builder/FunctionBuilder.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace quench {

using Values = FunctionBuilder::Values;

void FunctionBuilder::startFunction(StringRef name) {
  function = declarations.create<func::FuncOp>(getLoc(), name, getFunctionType({}, {}));
  setInsertionPointToEnd(function.addEntryBlock());
  parameters.clear();
  sizeNames.clear();
}

Value FunctionBuilder::addParameter(StringRef name, Type type,
                                    const std::optional<InputType> &input, Attribute fallback) {
  NamedAttrList own;
  own.set(ts::kNameAttribute, getStringAttr(name));
  if (input)
    own.set(ts::kInputTypeAttribute, getStringAttr(input->spell()));
  if (fallback)
    own.set(ts::kDefaultAttribute, fallback);
  parameters.push_back(own.getDictionary(context));
  return function.front().addArgument(type, getLoc());
}

InputType::Size FunctionBuilder::namedSize(StringRef name) {
  if (sizeNames.size() < runtime::kMaxSizeNames)
    sizeNames.insert(name);
  return {.name = sizeNames.contains(name) ? name.str() : ""};
}

void FunctionBuilder::finishFunction(Value result) {
  create<ts::YieldOp>(result);
  function.setType(getFunctionType(function.front().getArgumentTypes(), result.getType()));
  function.setAllArgAttrs(parameters);
}

Type FunctionBuilder::unionOf(Type a, Type b) {
  llvm::SmallSetVector<Type, 4> members;
  for (Type type : {a, b})
    if (auto choice = dyn_cast<ts::UnionType>(type))
      members.insert_range(choice.getMembers());
    else
      members.insert(type);
  return members.size() == 1 ? a : ts::UnionType::get(context, members.getArrayRef());
}

Value FunctionBuilder::constant(Attribute value, Type type) {
  return create<ts::ConstantOp>(type, value);
}

Value FunctionBuilder::text(StringRef value) {
  return constant(getStringAttr(value), ts::StrType::get(context));
}

Value FunctionBuilder::integers(ArrayRef<int64_t> values) {
  return constant(getI64ArrayAttr(values), listOf(getI64Type()));
}

template <typename Element>
static Element elementAt(const Weight &weight, int64_t index) {
  int64_t place = weight.offset;
  for (auto [size, stride] :
       llvm::zip(llvm::reverse(weight.sizes), llvm::reverse(weight.strides))) {
    place += index % size * stride;
    index /= size;
  }
  return reinterpret_cast<const Element *>(weight.storage->getBufferStart())[place];
}

Attribute elementOf(Builder &builder, const Weight &weight, int64_t index) {
  switch (weight.dtype) {
  case QUENCH_B8:
    return builder.getBoolAttr(elementAt<uint8_t>(weight, index));
  case QUENCH_I32:
    return builder.getI64IntegerAttr(elementAt<int32_t>(weight, index));
  case QUENCH_I64:
    return builder.getI64IntegerAttr(elementAt<int64_t>(weight, index));
  case QUENCH_F32:
    return builder.getF64FloatAttr(elementAt<float>(weight, index));
  case QUENCH_F64:
    return builder.getF64FloatAttr(elementAt<double>(weight, index));
  default:
    return nullptr;
  }
}

Value FunctionBuilder::tensorWithNumbers(const Weight &weight) {
  constexpr double kMaxNumbers = 2 * QUENCH_MAX_RANK;
  Value value = constant(declarations.tensor(weight), tensorType());
  double count = 1;
  for (int64_t size : weight.sizes)
    count *= static_cast<double>(size);
  SmallVector<Attribute> numbers;
  while (count <= kMaxNumbers && static_cast<double>(numbers.size()) < count)
    numbers.push_back(elementOf(*this, weight, std::ssize(numbers)));
  if (count > kMaxNumbers || llvm::is_contained(numbers, nullptr))
    return value;
  return implied("nd::with_numbers", tensorType(),
                 {value, constant(getArrayAttr(numbers), listOf(numberType()))});
}

Value FunctionBuilder::list(Type element, ValueRange items) {
  return create<ts::BuildOp>(listOf(element), items);
}

Value FunctionBuilder::tuple(ValueRange items) {
  return create<ts::BuildOp>(getTupleType(items.getTypes()), items);
}

void FunctionBuilder::append(Value list, Value item) {
  implied("aten::append.t", list.getType(), {list, item});
}

Values FunctionBuilder::unpack(Value sequence, size_t count) {
  if (auto tuple = dyn_cast<TupleType>(sequence.getType()))
    return create<ts::UnpackOp>(tuple.getTypes(), sequence).getItems();
  SmallVector<Type> types(count, cast<ts::ListType>(sequence.getType()).getElement());
  return create<ts::UnpackOp>(types, sequence).getItems();
}

Values FunctionBuilder::call(StringRef name, TypeRange results, ValueRange arguments,
                             ArrayRef<std::string> keywords) {
  auto op = create<ts::OperatorCallOp>(results, name, arguments);
  if (!keywords.empty())
    op.setKeywordsAttr(getStrArrayAttr(llvm::to_vector_of<StringRef>(keywords)));
  return op.getResults();
}

Value FunctionBuilder::implied(StringRef name, Type result, ValueRange arguments) {
  auto op = create<ts::OperatorCallOp>(result, name, arguments);
  op.setImplied(true);
  return op.getResult(0);
}

Values FunctionBuilder::fill(Region &region, TypeRange arguments,
                             function_ref<Values(ValueRange)> body) {
  InsertionGuard guard(*this);
  Location location = getLoc();
  Block *entry = createBlock(&region, {}, arguments, SmallVector(arguments.size(), location));
  Values yielded = body(entry->getArguments());
  setLoc(location);
  create<ts::YieldOp>(yielded);
  return yielded;
}

Values FunctionBuilder::branch(Value condition, function_ref<Values()> whenTrue,
                               function_ref<Values()> whenFalse) {
  Region first, second;
  Values these = fill(first, {}, [&](ValueRange) { return whenTrue(); });
  Values those = fill(second, {}, [&](ValueRange) { return whenFalse(); });
  SmallVector<Type> types;
  for (auto [a, b] : llvm::zip_equal(these, those))
    types.push_back(unionOf(a.getType(), b.getType()));
  auto op = create<ts::IfOp>(types, condition);
  op.getThenRegion().takeBody(first);
  op.getElseRegion().takeBody(second);
  return op.getResults();
}

Values FunctionBuilder::loop(Value limit, Value condition, ValueRange initial,
                             function_ref<Values(Value, ValueRange)> body) {
  SmallVector<Type> arguments{getI64Type()};
  llvm::append_range(arguments, initial.getTypes());
  Region region;
  Values next =
      fill(region, arguments, [&](ValueRange in) { return body(in[0], in.drop_front()); });
  SmallVector<Type> types;
  for (auto [first, later] : llvm::zip_equal(initial, ArrayRef(next).drop_front()))
    types.push_back(isa<ts::UnionType>(first.getType()) ? later.getType() : first.getType());
  auto op = create<ts::LoopOp>(types, limit, condition, initial);
  op.getBodyRegion().takeBody(region);
  return op.getResults();
}

Values FunctionBuilder::scan(Value limit, Value condition, ValueRange initial, size_t collected,
                             function_ref<Values(Value, ValueRange)> body) {
  Values lists;
  while (lists.size() < collected)
    lists.push_back(list(tensorType(), {}));
  Values results = loop(limit, condition, initial, [&](Value index, ValueRange carried) {
    Values all = body(index, carried);
    for (auto [target, item] : llvm::zip_equal(lists, ArrayRef(all).take_back(collected)))
      append(target, item);
    all.pop_back_n(collected);
    return all;
  });
  results.append(lists);
  return results;
}

} // namespace quench
