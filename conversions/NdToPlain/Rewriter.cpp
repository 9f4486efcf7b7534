// Goes through a block, and rewrites the operations on numbers and boxes.
#include "conversions/NdToPlain/Rewriter.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace quench::plain {

Rewriter::Rewriter(MLIRContext *context, Allocations &allocations)
    : b(UnknownLoc::get(context), context), allocations(allocations) {
  undefined = make({});
}

Rewriter::~Rewriter() {
  for (auto &block : blocks)
    block->dropAllReferences();
}

Ref Rewriter::make(Term term) {
  term.time = term.time ? term.time : ++time;
  return &arena.emplace_back(std::move(term));
}

Ref Rewriter::constant(Tag tag, StringAttr text) {
  return make({.sort = Sort::Constant, .tag = tag, .text = text});
}

Value Rewriter::number(Ref term, Type type) {
  if (term->sort == Sort::Union)
    term = unbox(term, type);
  return term->sort == Sort::Ssa ? term->value : b.placeholder(type);
}

Ref Rewriter::refuse(const Twine &message, const Twine &advice) {
  if (std::exchange(isLive, false))
    refusals.push_back({b.getLoc(), message.str(), advice.str()});
  return undefined;
}

Ref Rewriter::fail(const Twine &message) {
  b.require(b.truth(false), message);
  isLive = false;
  return undefined;
}

static std::string textOf(Value value) {
  while (isa_and_present<rt::BoxOp, rt::UnboxOp>(value.getDefiningOp()) &&
         value.getDefiningOp()->getNumOperands())
    value = value.getDefiningOp()->getOperand(0);
  if (auto constant = value.getDefiningOp<rt::StringOp>())
    return constant.getText().str();
  if (APInt number; value.getType().isInteger(64) && matchPattern(value, m_ConstantInt(&number)))
    return std::to_string(number.getSExtValue());
  auto call = value.getDefiningOp<rt::CallOp>();
  if (!call || call.getService() != "format")
    return "{}";
  std::string pattern = textOf(call.getArguments()[0]), text;
  StringRef rest = pattern;
  for (Value part : call.getArguments().drop_front()) {
    text += rest.split("{}").first.str() + (rest.contains("{}") ? textOf(part) : "");
    rest = rest.split("{}").second;
  }
  return text + rest.str();
}

std::string messageOf(rt::RaiseOp raise) {
  StringRef exception = raise.getException();
  return (exception + (exception.empty() ? "" : ": ") + textOf(raise.getMessage())).str();
}

Ref Rewriter::box(Ref term, Tag tag) {
  if (term->sort == Sort::Union) {
    auto member = llvm::find_if(term->items, [&](Ref item) { return item->tag == tag; });
    isLive &= member != term->items.end();
    return isLive ? *member : undefined;
  }
  if (term->sort == Sort::Undefined || term->tag == tag)
    return term;
  Term tagged = *term;
  tagged.tag = tag;
  return make(tagged);
}

Ref Rewriter::unbox(Ref box, Type type) {
  if (box->sort == Sort::Undefined)
    return box;
  bool isObject = isa<rt::ObjectType>(type);
  auto fits = [&](Ref member) {
    if (isObject || member->sort == Sort::Opaque)
      return isObject && member->tag.kind > QUENCH_TENSOR;
    return (member->sort == Sort::Ssa || member->sort == Sort::Tensor) &&
           tagOf(member->value.getType()) == tagOf(type);
  };
  auto members =
      llvm::filter_to_vector(box->sort == Sort::Union ? ArrayRef(box->items) : box, fits);
  if (members.size() > 1)
    return isObject ? box : refuse("a tensor here is complex on some paths and real on others");
  // If none fits, the terms know more than the evaluator did, and no run gets here.
  isLive &= !members.empty();
  return members.empty() ? undefined : isObject ? members[0] : this->box(members[0], tagOf(type));
}

Refs Rewriter::rewrite(ArrayRef<Ref> operands) {
  return TypeSwitch<Operation *, Refs>(operation)
      .Case([&](scf::IfOp op) { return rewrite(op, operands[0]); })
      .Case<scf::ForOp, scf::WhileOp>([&](auto op) { return rewrite(op, operands); })
      .Case([&](rt::StringOp op) { return Refs{constant({QUENCH_STRING}, op.getTextAttr())}; })
      .Case([&](rt::PlaceholderOp) { return Refs{undefined}; })
      .Case([&](rt::BoxOp op) {
        Tag tag{static_cast<int32_t>(op.getKind()), static_cast<int32_t>(op.getDetail())};
        if (auto complex = op->getAttrOfType<IntegerAttr>(kComplexDetailAttribute))
          tag.detail = static_cast<int32_t>(complex.getInt());
        return Refs{op.getValue()             ? box(operands[0], tag)
                    : tag.kind == QUENCH_BOOL ? ssa(b.truth(false))
                                              : constant(tag)};
      })
      .Case([&](rt::UnboxOp op) { return Refs{unbox(operands[0], op.getType())}; })
      .Case([&](rt::IsOp op) {
        Ref term = operands[0];
        Tag tag{static_cast<int32_t>(op.getKind()), static_cast<int32_t>(op.getDetail())};
        for (auto [index, member] : llvm::enumerate(term->items))
          if (term->sort == Sort::Union && member->tag == tag)
            return Refs{ssa(b.is(term->value, static_cast<int64_t>(index)))};
        return Refs{ssa(b.truth(term->sort != Sort::Union && term->tag == tag))};
      })
      .Case([&](rt::CallOp op) { return Refs{callService(op.getService(), operands)}; })
      .Case([&](rt::RaiseOp op) { return Refs{fail(messageOf(op))}; })
      .Case([&](rt::GetStateOp op) {
        return Refs{heap.has(slot(op.getSlot())) ? heap[slot(op.getSlot())].contents : undefined};
      })
      .Case([&](rt::SetStateOp op) {
        heap.set(slot(op.getSlot()), {operands[0]});
        return Refs();
      })
      .Default([&](Operation *op) {
        IRMapping numbers;
        for (auto [operand, term] : llvm::zip_equal(op->getOperands(), operands)) {
          if (!operand.getType().isIntOrFloat()) // Canonicalisation makes such selects.
            return branch(
                numbers.lookup(op->getOperand(0)), [&] { return Refs{operands[1]}; },
                [&] { return Refs{operands[2]}; });
          numbers.map(operand, number(term, operand.getType()));
        }
        Operation *copy = b.clone(*op, numbers);
        Values results;
        if (failed(b.tryFold(copy, results)) || results.empty())
          results = copy->getResults();
        Refs all;
        for (Value result : results)
          all.push_back(ssa(result));
        return all;
      });
}

/// Whether a tensor keeps its identity through this use.
static bool passesOn(Operation *user) {
  return isa<nd::CastOp>(user) || !isa<nd::NdDialect, PlainDialect>(user->getDialect());
}

Refs Rewriter::run(Block &block, ArrayRef<Ref> arguments) {
  llvm::SaveAndRestore outer(operation);
  Location location = b.getLoc();
  auto bind = [&](ValueRange values, ArrayRef<Ref> given) {
    for (auto [value, term] : llvm::zip(values, given))
      terms[value] = nd::isTensor(value) ? withType(term, value.getType()) : term;
  };
  bind(block.getArguments(), arguments);
  Refs operands;
  for (Operation &op : block) {
    if (!isLive)
      break;
    operation = &op;
    b.setLoc(op.getLoc());
    operands.clear();
    for (Value operand : op.getOperands())
      operands.push_back(terms.at(operand));
    if (op.hasTrait<OpTrait::IsTerminator>())
      break;
    if (!isa<nd::NdDialect, PlainDialect>(op.getDialect())) {
      bind(op.getResults(), rewrite(operands));
      continue;
    }
    rewriteTensorOperation();
    for (Value result : op.getResults())
      if (isLive && !terms[result]->identity && llvm::any_of(result.getUsers(), passesOn))
        terms[result] = withNewIdentity(terms[result]);
  }
  b.setLoc(location);
  return isLive ? operands : Refs();
}

} // namespace quench::plain
