// The functions of lib/Operators/core/nd.py, which documents them. Most emit one nd operation.
#include "conversions/TsToNd/Values/Encoded.h"
#include "conversions/TsToNd/Values/Handles.h"
#include "dialects/autograd/IR/Autograd.h"
#include "dialects/nd/IR/Reuse.h"
#include "dialects/nd/IR/StrideRules.h"
#include "dialects/rt/IR/Services.h"
#include "dialects/ts/Options.h"
#include "lib/Abi/Twister.h"
#include "lib/Support/Limits.h"
#include "lib/Support/SourceLines.h"

using namespace mlir;

namespace quench::evaluation {
namespace {

/// Reads a primitive's arguments. The first that is not known at compile time ends the path.
class Arguments {
public:
  Arguments(Evaluator &e, Facts facts) : e(e), facts(facts) {}

  int64_t constant(Fact fact, StringRef what) {
    std::optional<int64_t> value = e.constantOf(fact);
    if (!value) {
      e.requestConstant(fact);
      fail(what + " must be known at compile time",
           "an operator gets a copy for each value that the run may give it, but no more than " +
               Twine(kMaxSpecializations) + " copies");
    }
    return value.value_or(0);
  }

  DType dtype(size_t index) {
    std::optional<int64_t> known = e.constantOf(facts[index]);
    int64_t number = known.value_or(0);
    if (!known) {
      e.requestDType(facts[index]);
      fail("the dtype must be known at compile time");
    } else if (!runtime::dtypeName(number))
      fail("dtype number " + Twine(number) + " is not supported");
    return end ? QUENCH_F32 : static_cast<DType>(number);
  }

  std::vector<Fact> list(size_t index) {
    std::optional<int64_t> length = e.constantOf(lengthOf(e, facts[index]));
    if (!length) {
      e.requestLengths();
      fail("the length of a list must be known at compile time here");
    }
    Fact items = end ? end : unpack(e, facts[index], length.value_or(0));
    if (items->is(Kind::Never))
      end = items;
    if (llvm::any_of(items->items, [](Fact item) { return item->kind >= Kind::Union; }))
      fail("the ranks and dtypes in a list must be known at compile time here");
    return end ? std::vector<Fact>() : items->items;
  }

  Polynomials integers(size_t index) {
    Polynomials result;
    for (Fact item : list(index))
      result.push_back(item->integer);
    return result;
  }

  /// Emits an operation whose builder takes the result's type first and its dynamic sizes last.
  template <typename Op, typename... Operands>
  Fact emit(DType dtype, ArrayRef<Polynomial> sizes, Operands... operands) {
    if (sizes.size() > QUENCH_MAX_RANK)
      fail("a tensor has more than " + Twine(QUENCH_MAX_RANK) + " dimensions");
    if (end)
      return end;
    for (const Polynomial &size : sizes)
      e.integers.assume(size, {0, runtime::kMaxSize});
    auto [type, dynamic] = e.shaped(dtype, sizes);
    return e.tensor(e.builder.create<Op>(type, operands..., dynamic), sizes);
  }

  /// The library has checked that these sizes are equal. A check that followed may have made two
  /// different constants of them, and then no run comes here.
  void assumeEqual(ArrayRef<Polynomial> some, ArrayRef<Polynomial> others) {
    for (auto [one, other] : llvm::zip(some, others))
      if (!end && e.integers.simplify(one - other).constant().value_or(0) != 0)
        end = unreachable(e);
  }

  void fail(const Twine &message, const Twine &advice = "") {
    end = end ? end : e.refuse(message, advice);
  }

  Fact end = nullptr;

private:
  Evaluator &e;
  Facts facts;
};

/// The primitives leave arithmetic on such tensors to the library, which works on their parts.
bool isComplex(Fact tensor) { return isa<ComplexType>(nd::typeOf(tensor->value).getElementType()); }

SmallVector<Value> valuesOf(Evaluator &e, Facts facts) {
  return llvm::map_to_vector(facts, [&](Fact fact) { return e.valueOf(fact); });
}

//===-- What the compiler knows ---------------------------------------------------------------===//

Fact sizes(Evaluator &e, Facts args) {
  return e.list(llvm::map_to_vector(args[0]->sizes, [&](const Polynomial &size) {
    return e.integer(e.integers.simplify(size));
  }));
}

Fact strides(Evaluator &e, Facts args) {
  SmallVector<Fact> all;
  for (size_t dimension = 0; dimension < args[0]->sizes.size(); ++dimension)
    all.push_back(e.number(e.builder.create<nd::StrideOp>(args[0]->value, dimension)));
  return e.list(all);
}

Fact streamWords(Evaluator &e, Facts args) {
  Form words{Kind::Tensor, runtime::tensorDetail(QUENCH_I64, 1)};
  words.sizes.emplace_back(e.integers.simplify(args[0]->integer));
  return e.service("stream_words", args, words);
}

Fact leaveStream(Evaluator &e, Facts) {
  Form state{Kind::Tensor, runtime::tensorDetail(QUENCH_I64, 1)};
  state.sizes.emplace_back(runtime::kTwisterElements);
  return e.service("leave_stream", {}, state);
}

Fact hasSizes(Evaluator &e, Facts args) {
  auto isIt = [&](const Polynomial &size, Fact item) {
    return item->is(Kind::Int) && e.integers.simplify(size) == item->integer;
  };
  return e.boolean(args[1]->cell && std::ranges::equal(args[0]->sizes, args[1]->cell->items, isIt));
}

Fact tagArguments(Evaluator &e, Facts args) {
  SmallVector<Fact> items;
  if (ArrayAttr arguments = e.library.tag(args[0]->text, args[1]->text))
    for (Attribute argument : arguments) {
      auto pair = dyn_cast<ArrayAttr>(argument);
      items.push_back(pair ? e.tuple({e.constant(pair[0]), e.constant(pair[1])})
                           : e.constant(argument));
    }
  return e.list(items);
}

Fact isKnown(Evaluator &e, Facts args) {
  Fact fact = args[0];
  if (fact->is(Kind::List))
    return e.boolean(fact->cell && llvm::none_of(fact->cell->items,
                                                 [](Fact item) { return item->is(Kind::Union); }));
  return e.boolean(fact->is(Kind::Bool) ? e.truthOf(fact).has_value() : e.isConstant(fact));
}

Fact followsFromWeights(Evaluator &e, Facts args) {
  SetVector<Value> behind;
  behind.insert(args[0]->value);
  for (size_t next = 0; next < behind.size(); ++next) {
    Operation *op = behind[next].getDefiningOp();
    if (!op || !(op->hasTrait<OpTrait::ConstantLike>() || isa<nd::NdDialect>(op->getDialect())) ||
        isa<nd::EmptyOp, nd::DeviceCallOp>(op))
      return e.boolean(false);
    behind.insert_range(op->getOperands());
  }
  return e.boolean(true);
}

Fact opaque(Evaluator &e, Facts args) {
  std::optional<int64_t> count = e.constantOf(args[0]);
  return !count || *count <= 1 ? args[0]
                               : e.integer(e.integers.opaque(e.valueOf(args[0]), {1, *count}));
}

Fact asSize(Evaluator &e, Facts args) {
  e.integers.assume(args[0]->integer, {0, runtime::kMaxSize});
  return args[0];
}

Fact withNumbers(Evaluator &e, Facts args) {
  Arguments in(e, args);
  Node node = *args[0];
  node.numbers = in.list(1);
  node.isSole = args[0]->isSole = false;
  return in.end ? in.end : e.make(std::move(node));
}

Fact declaredNesting(Evaluator &e, Facts) {
  int64_t depth = 0;
  Type type = e.enclosingOperator().getOperandTypes()[0];
  for (; isa<ts::ListType>(type); ++depth)
    type = cast<ts::ListType>(type).getElement();
  return e.tuple({e.integer(depth), e.text(ts::spell(type))});
}

//===-- New tensors ---------------------------------------------------------------------------===//

Fact empty(Evaluator &e, Facts args) {
  Arguments in(e, args);
  return in.emit<nd::EmptyOp>(in.dtype(1), in.integers(0));
}

Fact fill(Evaluator &e, Facts args) {
  if (args[1]->is(Kind::Complex))
    return e.callImplicit("complex_fill", args);
  Arguments in(e, args);
  Fact filled = in.emit<nd::FillOp>(in.dtype(2), in.integers(0), e.valueOf(args[1]));
  if (!filled->is(Kind::Tensor) || !filled->sizes.empty())
    return filled;
  Node node = *filled;
  node.filledWith = args[1];
  return e.make(std::move(node));
}

Fact iota(Evaluator &e, Facts args) {
  return Arguments(e, args).emit<nd::IotaOp>(QUENCH_I64, args[0]->integer);
}

Fact map(Evaluator &e, Facts args) {
  Arguments in(e, args);
  std::optional<nd::Function> function = nd::symbolizeFunction(args[0]->text);
  if (!function)
    return e.refuse("nd.map has no function '" + args[0]->text + "'");
  std::vector<Fact> inputs = in.list(1);
  if (in.end)
    return in.end;
  if (isComplex(inputs.back()) &&
      !nd::isDefinedOn(*function, nd::typeOf(inputs.back()->value).getElementType()))
    return e.callImplicit("complex_map", args.take_front(2));
  return in.emit<nd::MapOp>(in.dtype(2), inputs[0]->sizes, *function, valuesOf(e, inputs),
                            /*dense=*/false);
}

Fact dense(Evaluator &e, Facts args) {
  return Arguments(e, args).emit<nd::MapOp>(args[0]->dtype(), args[0]->sizes, nd::Function::Cast,
                                            args[0]->value, /*dense=*/true);
}

Fact laidOut(Evaluator &e, Facts args) {
  Arguments in(e, args);
  std::optional<nd::StrideRule> rule = nd::symbolizeStrideRule(args[0]->text);
  if (!rule)
    in.fail("nd.laid_out has no rule '" + args[0]->text + "'");
  std::vector<Fact> inputs = in.list(1);
  inputs.push_back(args[2]);
  Fact result = in.emit<nd::MapOp>(args[2]->dtype(), args[2]->sizes, nd::Function::Like,
                                   valuesOf(e, inputs), /*dense=*/false);
  if (!in.end)
    result->value.getDefiningOp<nd::MapOp>().setRule(rule);
  return result;
}

/// The operands for the sizes that the tensor's own type leaves dynamic.
SmallVector<Value> dynamicSizesOf(Evaluator &e, Fact tensor) {
  SmallVector<Value> dynamic;
  for (auto [size, fixed] : llvm::zip(tensor->sizes, nd::typeOf(tensor->value).getShape()))
    if (ShapedType::isDynamic(fixed))
      dynamic.push_back(e.valueOf(e.integer(size)));
  return dynamic;
}

Fact apart(Evaluator &e, Facts args) {
  Arguments in(e, args);
  SmallVector<Fact> inputs{args[0]};
  for (Fact input : in.list(1))
    if (input->value != args[0]->value && !input->wrapsNumber)
      inputs.push_back(input);
  if (inputs.size() == 1 || args[0]->sizes.empty() || in.end)
    return in.end ? in.end : args[2];
  inputs.push_back(args[2]);
  auto mark =
      e.builder.create<nd::MapOp>(args[2]->value.getType(), nd::Function::Like, valuesOf(e, inputs),
                                  /*dense=*/false, dynamicSizesOf(e, args[2]));
  mark->setAttr(nd::kApartAttribute, e.builder.getUnitAttr());
  return e.tensor(mark, args[2]->sizes);
}

Fact copiedView(Evaluator &e, Facts args) {
  Fact result = Arguments(e, args).emit<nd::MapOp>(
      args[1]->dtype(), args[0]->sizes, nd::Function::Like, valuesOf(e, args), /*dense=*/false);
  result->value.getDefiningOp()->setAttr(nd::kCopiedViewAttribute, e.builder.getUnitAttr());
  return result;
}

Fact table(Evaluator &e, Facts args) {
  if (auto map = args[0]->value.getDefiningOp<nd::MapOp>())
    map->setAttr(nd::kTableAttribute, e.builder.getUnitAttr());
  return args[0];
}

Fact gather(Evaluator &e, Facts args) {
  Arguments in(e, args);
  std::vector<Fact> indices = in.list(1);
  return in.end ? in.end
                : in.emit<nd::GatherOp>(args[0]->dtype(), indices[0]->sizes, args[0]->value,
                                        valuesOf(e, indices));
}

Fact reduce(Evaluator &e, Facts args) {
  Arguments in(e, args);
  std::optional<nd::Reduction> reduction = nd::symbolizeReduction(args[0]->text);
  if (!reduction)
    return e.refuse("nd.reduce has no reduction '" + args[0]->text + "'");
  if (isComplex(args[1]))
    return e.callImplicit("complex_reduce", args);
  int64_t count = in.constant(args[2], "the number of dimensions");
  return in.emit<nd::ReduceOp>(args[1]->dtype(), ArrayRef(args[1]->sizes).drop_back(count),
                               *reduction, args[1]->value);
}

Fact contract(Evaluator &e, Facts args) {
  if (isComplex(args[0]))
    return e.callImplicit("complex_contract", args);
  Arguments in(e, args);
  int64_t batch = in.constant(args[2], "the number of dimensions");
  Polynomials sizes(ArrayRef(args[0]->sizes).drop_back(args[1]->sizes.size() - batch - 1));
  ArrayRef<Polynomial> left = args[0]->sizes, right = args[1]->sizes;
  in.assumeEqual(left.take_front(batch), right);
  in.assumeEqual(left.drop_front(sizes.size()), right.drop_front(batch));
  sizes.push_back(right.back());
  DType dtype = args[0]->dtype() == QUENCH_U8 ? QUENCH_I32 : args[0]->dtype();
  return in.emit<nd::ContractOp>(dtype, sizes, args[0]->value, args[1]->value, batch);
}

Fact concat(Evaluator &e, Facts args) {
  Arguments in(e, args);
  std::vector<Fact> inputs = in.list(0);
  int64_t dimension = in.constant(args[1], "the dimension");
  if (in.end)
    return in.end;
  auto sizes = inputs[0]->sizes;
  for (Fact input : llvm::drop_begin(inputs)) {
    ArrayRef<Polynomial> own = input->sizes;
    in.assumeEqual(own.take_front(dimension), sizes);
    in.assumeEqual(own.drop_front(dimension + 1), ArrayRef(sizes).drop_front(dimension + 1));
    sizes[dimension] = sizes[dimension] + own[dimension];
  }
  return in.emit<nd::ConcatOp>(inputs[0]->dtype(), sizes, valuesOf(e, inputs), dimension);
}

Fact pad(Evaluator &e, Facts args) {
  if (args[3]->is(Kind::Complex))
    return e.callImplicit("complex_pad", args);
  Arguments in(e, args);
  return in.emit<nd::PadOp>(args[0]->dtype(), in.integers(1), args[0]->value, e.valueOf(args[3]),
                            valuesOf(e, in.list(2)));
}

Fact deviceCall(Evaluator &e, Facts args) {
  Arguments in(e, args);
  auto kernels = llvm::map_to_vector(in.list(1), [&](Fact name) {
    if (!e.isConstant(name))
      in.fail("a kernel's name must be known at compile time");
    return StringRef(name->text);
  });
  return in.emit<nd::DeviceCallOp>(in.dtype(5), in.integers(4), StringRef(args[0]->text),
                                   e.builder.getStrArrayAttr(kernels), valuesOf(e, in.list(2)),
                                   valuesOf(e, in.list(3)));
}

//===-- Aliases, elements and writes ----------------------------------------------------------===//

/// The view's gradient is simpler where it is known to show all of its source.
void noteSameSizes(Evaluator &e, Fact source, Fact view) {
  auto same = llvm::map_to_vector(source->sizes, [&](const Polynomial &size) -> int64_t {
    const auto *found = llvm::find(view->sizes, e.integers.simplify(size));
    return found == view->sizes.end() ? -1 : found - view->sizes.begin();
  });
  view->value.getDefiningOp()->setAttr(autograd::kSameSizes, e.builder.getDenseI64ArrayAttr(same));
}

Fact view(Evaluator &e, Facts args) {
  Arguments in(e, args);
  SmallVector<Value> symbols;
  auto expression = [&](Fact number) {
    if (std::optional<int64_t> constant = e.constantOf(number))
      return e.builder.getAffineConstantExpr(*constant);
    symbols.push_back(e.valueOf(number));
    return e.builder.getAffineSymbolExpr(symbols.size() - 1);
  };
  Polynomials sizes = in.integers(1);
  SmallVector<AffineExpr> indices = llvm::map_to_vector(in.list(2), expression);
  for (Fact walk : in.list(3)) {
    int64_t dimension = in.constant(walk->items[0], "the dimension");
    int64_t along = in.constant(walk->items[1], "the dimension");
    if (!in.end)
      indices[along] =
          e.builder.getAffineDimExpr(dimension) * expression(walk->items[2]) + indices[along];
  }
  if (in.end)
    return in.end;
  auto map = AffineMap::get(sizes.size(), symbols.size(), indices, e.builder.getContext());
  Fact result = in.emit<nd::ViewOp>(args[0]->dtype(), sizes, args[0]->value, map, symbols);
  if (e.recorder.isOn && !in.end)
    noteSameSizes(e, args[0], result);
  return result;
}

Fact reshape(Evaluator &e, Facts args) {
  Arguments in(e, args);
  Polynomials sizes = in.integers(1);
  if (llvm::all_of(llvm::concat<const Polynomial>(args[0]->sizes, std::as_const(sizes)),
                   [&](const Polynomial &size) { return e.integers.simplify(size).constant(); }))
    in.assumeEqual(product(args[0]->sizes), product(sizes));
  return in.emit<nd::ReshapeOp>(args[0]->dtype(), sizes, args[0]->value, args[2]->truth);
}

Fact contiguousBy(Evaluator &e, Fact source, std::optional<nd::StrideRule> rule) {
  Fact result =
      Arguments(e, {}).emit<nd::ContiguousOp>(source->dtype(), source->sizes, source->value);
  result->value.getDefiningOp<nd::ContiguousOp>().setRule(rule);
  result->isSole = source->isSole = false; // They may be the same tensor.
  return withSite(e, result, source->site, source);
}

Fact contiguous(Evaluator &e, Facts args) { return contiguousBy(e, args[0], std::nullopt); }

Fact toFormat(Evaluator &e, Facts args) {
  return contiguousBy(e, args[0],
                      args[1]->truth ? nd::StrideRule::ToChannelsLast : nd::StrideRule::ToRowMajor);
}

Fact reinterpret(Evaluator &e, Facts args) {
  Arguments in(e, args);
  DType dtype = in.dtype(1);
  int64_t from = runtime::elementBytes(args[0]->dtype()), to = runtime::elementBytes(dtype);
  auto sizes = args[0]->sizes;
  if (to < from)
    sizes.push_back(from / to);
  else if (to > from && !in.end)
    sizes.pop_back();
  return in.emit<nd::ReinterpretOp>(dtype, sizes, args[0]->value);
}

/// The service keeps the source lines, as the call fails elsewhere.
Fact checkRange(Evaluator &e, Facts args) {
  Location location = e.builder.getLoc();
  if (!e.model.has(ts::kDebugAttribute))
    location = withoutSource(location);
  return e.service(rt::kCheckRange,
                   {args[1], args[2], args[0], args[3], e.text(traceback(location))});
}

Fact load(Evaluator &e, Facts args) {
  if (isComplex(args[0]))
    return e.callImplicit("complex_load", args);
  if (Fact known = knownElement(e, args[0]))
    return known;
  Arguments in(e, args);
  SmallVector<Value> indices = valuesOf(e, in.list(1));
  Type element = nd::typeOf(args[0]->value).getElementType();
  if (in.end)
    return in.end;
  Type type = isa<FloatType>(element) ? e.builder.getF64Type()
              : element.isInteger(1)  ? element
                                      : e.builder.getI64Type();
  return e.number(e.builder.create<nd::LoadOp>(type, args[0]->value, indices));
}

Fact store(Evaluator &e, Facts args) {
  if (isComplex(args[0]) || args[2]->is(Kind::Complex))
    return e.callImplicit("complex_store", args);
  Arguments in(e, args);
  SmallVector<Value> indices = valuesOf(e, in.list(1));
  if (!in.end)
    e.builder.create<nd::StoreOp>(args[0]->value, e.valueOf(args[2]), indices);
  return in.end ? in.end : e.none();
}

Fact scatter(Evaluator &e, Facts args) {
  Arguments in(e, args);
  SmallVector<Value> indices = valuesOf(e, in.list(1));
  auto name = llvm::StringSwitch<StringRef>(args[3]->text)
                  .Case("prod", "product")
                  .Case("amax", "max")
                  .Case("amin", "min")
                  .Default(args[3]->text);
  std::optional<nd::Reduction> reduction = nd::symbolizeReduction(name);
  if (!reduction && name != "replace")
    in.fail("nd.scatter has no reduction '" + name + "'");
  if (!in.end)
    e.builder.create<nd::ScatterOp>(
        args[0]->value, args[2]->value, indices,
        reduction ? nd::ReductionAttr::get(e.builder.getContext(), *reduction) : nullptr);
  return in.end ? in.end : e.none();
}

Fact copy(Evaluator &e, Facts args) {
  if (args[0]->value != args[1]->value)
    e.builder.create<nd::CopyOp>(args[0]->value, args[1]->value);
  return e.none();
}

} // namespace

ArrayRef<Builtin> primitiveBuiltins() {
  constexpr Receiver A = Receiver::Anything;
  constexpr auto itself = [](Evaluator &, Facts args) { return args[0]; };
  static const Builtin builtins[] = {
      {"nd::sizes", A, sizes},
      {"nd::strides", A, strides},
      {"nd::dtype", A, [](Evaluator &e, Facts args) { return e.integer(args[0]->dtype()); }},
      {"nd::wraps_number", A,
       [](Evaluator &e, Facts args) { return e.boolean(args[0]->wrapsNumber); }},
      {"nd::cpu", A, [](Evaluator &e, Facts) { return e.make({Kind::Device}); }},
      {"nd::device_number", A, [](Evaluator &e, Facts args) { return e.integer(args[0]->detail); }},
      {"nd::has_sizes", A, hasSizes},
      {"nd::on_gpu", A, [](Evaluator &e, Facts) { return e.boolean(e.model.isForGpu()); }},
      {"nd::for_exit", A, [](Evaluator &e, Facts) { return e.boolean(!e.hasRuntime); }},
      {"nd::allows_fast_methods", A,
       [](Evaluator &e, Facts) { return e.boolean(e.model.has(ts::kFastPrecisionAttribute)); }},
      {"nd::autocast_blocks", A, [](Evaluator &e, Facts) { return e.autocastBlocks(); }},
      {"nd::has_tag", A,
       [](Evaluator &e, Facts args) {
         return e.boolean(e.library.tag(args[0]->text, args[1]->text) != nullptr);
       }},
      {"nd::tag_words", A, tagArguments},
      {"nd::tag_pairs", A, tagArguments},
      {"nd::is_known", A, isKnown},
      {"nd::known_int", A,
       [](Evaluator &e, Facts args) {
         Fact known = args[0]->dtype() == QUENCH_I64 ? knownElement(e, args[0]) : nullptr;
         return known ? known : e.none();
       }},
      {"nd::is_saved", A,
       [](Evaluator &e, Facts args) {
         return e.boolean(
             isa_and_present<nd::ConstantOp>(nd::rootOf(args[0]->value).getDefiningOp()));
       }},
      {"nd::follows_from_weights", A, followsFromWeights},
      {"nd::opaque", A, opaque},
      {"nd::prefer_constant", A,
       [](Evaluator &e, Facts args) {
         e.requestConstant(args[0]);
         return e.none();
       }},
      {"nd::prefer_clones", A, [](Evaluator &e, Facts args) { return e.preferClones(args[0]); }},
      {"nd::as_size", A, asSize},
      {"nd::with_numbers", A, withNumbers},
      {"nd::numbers", A,
       [](Evaluator &e, Facts args) {
         return args[0]->numbers ? e.list(*args[0]->numbers) : e.none();
       }},
      {"nd::encoded", A,
       [](Evaluator &e, Facts args) { return encoded(e, args[0]->text, args[1]->items); }},
      {"nd::encoding", A,
       [](Evaluator &e, Facts args) {
         const Encoding *encoding = encodingWithin(e, args[0]);
         return e.text(encoding ? StringRef(encoding->name) : "");
       }},
      {"nd::decoded", A, [](Evaluator &e, Facts args) { return e.list(args[0]->items); }},
      {"nd::sparse_parts", A, [](Evaluator &e, Facts args) { return e.tuple(args[0]->items); }},
      {"nd::quantized", A, [](Evaluator &e, Facts args) { return encoded(e, "quantized", args); }},
      {"nd::quantization", A,
       [](Evaluator &e, Facts args) {
         return hasEncoding(*args[0], "quantized") ? e.tuple(args[0]->items) : e.none();
       }},
      {"nd::as_list", A, itself},
      {"nd::as_dict", A, itself},
      {"nd::as_str", A, itself},
      {"nd::as_tensor", A, itself},
      {"nd::as_number", A, itself},
      {"nd::declared_nesting", A, declaredNesting},
      {"nd::refuse", A, [](Evaluator &e, Facts args) { return e.refuse(args[0]->text); }},

      {"nd::random_key", A,
       [](Evaluator &e, Facts) { return e.service("random_key", {}, {Kind::Int}); }},
      {"nd::seed", A,
       [](Evaluator &e, Facts args) {
         e.decisions.seed();
         return e.service("seed", args);
       }},
      {"nd::is_seeded", A, [](Evaluator &e, Facts) { return e.boolean(e.decisions.isSeeded()); }},
      {"nd::stream_word", A,
       [](Evaluator &e, Facts) { return e.service("stream_word", {}, {Kind::Int}); }},
      {"nd::stream_words", A, streamWords},
      {"nd::enter_stream", A,
       [](Evaluator &e, Facts args) {
         e.decisions.seed();
         return e.service("enter_stream", args);
       }},
      {"nd::leave_stream", A, leaveStream},
      {"nd::exchange_spare_normal", A,
       [](Evaluator &e, Facts args) {
         return e.service("exchange_spare_normal", args, {Kind::Float});
       }},

      {"nd::empty", A, empty},
      {"nd::fill", A, fill},
      {"nd::iota", A, iota},
      {"nd::map", A, map},
      {"nd::dense", A, dense},
      {"nd::laid_out", A, laidOut},
      {"nd::copied_view", A, copiedView},
      {"nd::table", A, table},
      {"nd::gather", A, gather},
      {"nd::reduce", A, reduce},
      {"nd::contract", A, contract},
      {"nd::concat", A, concat},
      {"nd::pad", A, pad},
      {"nd::device_call", A, deviceCall},

      {"nd::view", A, view},
      {"nd::reshape", A, reshape},
      {"nd::contiguous", A, contiguous},
      {"nd::to_format", A, toFormat},
      {"nd::apart", A, apart},
      {"nd::reinterpret", A, reinterpret},
      {"nd::check_range", A, checkRange},
      {"nd::load", A, load},
      {"nd::store", A, store},
      {"nd::scatter", A, scatter},
      {"nd::copy", A, copy},
  };
  return builtins;
}

} // namespace quench::evaluation
