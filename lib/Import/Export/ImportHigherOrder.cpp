// Translates the operators that take graphs or other operators: branches, loops and contexts.
#include "lib/Import/Export/Importer.h"

#include "lib/Formats/BadFile.h"

#include "llvm/Support/SaveAndRestore.h"

using llvm::ArrayRef;
using mlir::Value;
using mlir::ValueRange;

namespace quench::exported {

static Values joined(ValueRange first, ValueRange second) {
  Values all(first);
  llvm::append_range(all, second);
  return all;
}

Values Importer::itemsOfAll(ArrayRef<Operand> operands) {
  Values all;
  for (const Operand &operand : operands)
    all.append(items(operand.value));
  return all;
}

Value Importer::truthOf(Value value) {
  return value.getType().isInteger(1)
             ? value
             : builder.implied("exported::truth", builder.getI1Type(), value);
}

Values Importer::whileLoop(ArrayRef<Operand> in) {
  Values initial = items(in[2].value), others = itemsOfAll(in.drop_front(3));
  for (Value &first : initial) // The results are new tensors, also after no round.
    if (first.getType() == builder.tensorType())
      first = builder.implied("aten::clone", first.getType(), {first, builder.none()});
  auto goesOn = [&](ValueRange carried) {
    return truthOf(subgraph(in[0].value, joined(carried, others), 1)[0]);
  };
  return builder.loop(
      builder.integer(INT64_MAX), goesOn(initial), initial, [&](Value, ValueRange carried) {
        Values next = subgraph(in[1].value, joined(carried, others), carried.size());
        return joined(goesOn(next), next);
      });
}

/// The body takes the carried values, a slice of each source, and the others.
Values Importer::scan(const Scan &scan, size_t count) {
  if (count < scan.initial.size())
    throw BadFile("is damaged: a scan has too few results");
  Value dim = builder.integer(scan.dim), isReversed = builder.boolean(scan.isReversed);
  Value rounds = builder.implied("exported::rounds", builder.getI64Type(),
                                 {builder.list(builder.tensorType(), scan.sources), dim});
  Values results = builder.scan(
      rounds, builder.boolean(true), scan.initial, count - scan.initial.size(),
      [&](Value index, ValueRange carried) {
        Values in(carried);
        for (Value source : scan.sources)
          in.push_back(builder.implied("exported::of_round", builder.tensorType(),
                                       {source, dim, index, isReversed}));
        return joined(builder.boolean(true), subgraph(scan.body, joined(in, scan.others), count));
      });
  for (Value &list : llvm::drop_begin(results, scan.initial.size()))
    list = builder.implied("exported::stack_rounds", builder.tensorType(), {list, isReversed});
  return results;
}

Values Importer::higherOrderNode(StringRef name, ArrayRef<Operand> in, ArrayRef<Json> outputs,
                                 size_t count) {
  auto is = [&](StringRef kind, size_t leastOperands) {
    if (name == kind && in.size() < leastOperands)
      throw BadFile("is damaged: a " + kind + " has too few arguments");
    return name == kind;
  };
  auto inlined = [&](size_t graph, size_t firstOperand) {
    return subgraph(in[graph].value, itemsOfAll(in.drop_front(firstOperand)), count);
  };
  if (is("cond", 3))
    return builder.branch(
        truthOf(value(in[0].value)), [&] { return inlined(1, 3); }, [&] { return inlined(2, 3); });
  if (is("while_loop", 3))
    return whileLoop(in);
  if (is("map_impl", 2))
    return scan({in[0].value, {}, items(in[1].value), itemsOfAll(in.drop_front(2))}, count);
  if (is("scan", 3)) {
    Scan own{in[0].value, items(in[1].value), items(in[2].value)};
    bool hasOptions = in.size() == 6 && in[4].value.find("as_bool"); // In PyTorch 2.6.
    own.dim = hasOptions ? in[3].value["as_int"].integer() : 0;
    own.isReversed = hasOptions && in[4].value["as_bool"].boolean();
    own.others = itemsOfAll(in.drop_front(hasOptions ? 5 : 3));
    return scan(own, count);
  }
  if (is("wrap_with_set_grad_enabled", 2))
    return inlined(1, 2);
  if (is("wrap_with_autocast", 5)) {
    StringRef device = in[0].value["as_string"].text();
    StringRef outer = device == autocastDevice ? "" : autocastDevice;
    llvm::SaveAndRestore inside(autocastDevice, in[2].value["as_bool"].boolean() ? device : outer);
    return inlined(4, 5);
  }
  if (is("invoke_subgraph", 2))
    return inlined(0, 2);
  if (is("with_effects", 2) && !outputs.empty()) // The token only keeps the order, as ts does.
    return joined(builder.none(), operatorNode(in[1].value["as_operator"].text(), in.drop_front(2),
                                               outputs.drop_front()));
  if (name.starts_with("auto_functionalized"))
    gap("the functional form of an operator that writes to its arguments is not supported",
        "save the program without run_decompositions()");
  else
    gap("the higher-order operator " + name + " is not supported");
  return Values(count, builder.create<ts::UninitializedOp>(builder.tensorType()));
}

} // namespace quench::exported
