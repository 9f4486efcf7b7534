// Turns terms into the SSA values that pass a join, and back.
#include "conversions/NdToPlain/Rewriter.h"

using namespace mlir;

namespace quench::plain {

/// Ends the walk through a container that holds itself.
constexpr int kMaxDepth = 12;

Form Rewriter::formOf(Ref term, unsigned since, int depth) {
  Form form{term->sort, term->tag};
  if (depth > kMaxDepth)
    return {Sort::Opaque, term->tag};
  if (term->sort == Sort::Constant || (term->cell && term->time <= since))
    form.known = term;
  if (term->cell && term->cell->isPool)
    form.pool = term->cell;
  else if (term->cell)
    form.origins = heap[term->cell].origins;
  switch (term->sort) {
  case Sort::Tensor:
    form.hasStrides = form.pool ? term->strides.has_value() : isRowMajor(term);
    form.isOrdered = term->isOrdered;
    form.hasIdentity = term->identity != nullptr;
    [[fallthrough]];
  case Sort::Ssa:
    form.type = term->value.getType();
    break;
  case Sort::Container:
    form.parts = {formOf(heap[term->cell].contents, since, depth + 1)};
    break;
  case Sort::Columns:
    form.parts = {term->element};
    break;
  default:
    form.keys = term->keys;
    for (Ref item : term->items)
      form.parts.push_back(formOf(item, since, depth + 1));
  }
  return form;
}

void Rewriter::pack(const Form &form, Ref term, Values &values) {
  if (form.known || form.sort == Sort::Undefined || form.sort == Sort::Opaque)
    return;
  // References that meet are all in a pool, or none is.
  bool isStray = term->cell && form.sort != Sort::Union && term->cell->isPool != !!form.pool;
  if (isStray)
    noteConflict(form.pool ? heap[term->cell].origins : form.origins);
  if (term->sort == Sort::Undefined || isStray) {
    for (Type type : holesOf(form, b.getContext()))
      values.push_back(b.placeholder(type));
    return;
  }
  switch (form.sort) {
  case Sort::Union: {
    ArrayRef<Ref> members = term->sort == Sort::Union ? ArrayRef(term->items) : ArrayRef(term);
    auto indexOf = [&](Ref member) {
      return b.integer(
          llvm::count_if(form.parts, [&](const Form &own) { return own.tag < member->tag; }));
    };
    Value selector = indexOf(members[0]);
    for (auto [index, member] : llvm::drop_begin(llvm::enumerate(members)))
      selector =
          b.select(b.is(term->value, static_cast<int64_t>(index)), indexOf(member), selector);
    values.push_back(members.size() == form.parts.size() && term->value ? term->value : selector);
    for (const Form &own : form.parts) {
      const Ref *found = llvm::find_if(members, [&](Ref member) { return member->tag == own.tag; });
      pack(own, found == members.end() ? undefined : *found, values);
    }
    return;
  }
  case Sort::Tensor:
    if (form.hasIdentity)
      values.push_back(identityOf(term)->value);
    if (!form.pool)
      return values.push_back(b.withType(read(term), form.type));
    values.append(addressInPool(term));
    for (auto [size, extent] : llvm::zip(term->sizes, cast<ShapedType>(form.type).getShape()))
      if (ShapedType::isDynamic(extent))
        values.push_back(size);
    return;
  case Sort::Container:
    return pack(form.parts[0], readCell(term->cell), values);
  case Sort::Columns:
    for (auto [column, type] :
         llvm::zip_equal(asColumns(term, form.parts[0])->columns, holesOf(form, b.getContext())))
      values.push_back(b.withType(column, type));
    return;
  case Sort::Items:
    for (auto [own, item] : llvm::zip_equal(form.parts, term->items))
      pack(own, item, values);
    return;
  default:
    values.push_back(term->value);
  }
}

Ref Rewriter::unpack(const Form &form, ValueRange &values) {
  if (form.known)
    return form.known;
  auto take = [&](size_t count) {
    ValueRange front = values.take_front(count);
    values = values.drop_front(count);
    return front;
  };
  Term term{form.sort, form.tag};
  Value identity = form.hasIdentity ? take(1)[0] : nullptr;
  if (form.sort == Sort::Tensor && form.pool) {
    ArrayRef<int64_t> shape = cast<ShapedType>(form.type).getShape();
    ValueRange address = take(shape.size() + 1);
    Values sizes = llvm::map_to_vector(shape, [&](int64_t size) {
      return ShapedType::isDynamic(size) ? take(1)[0] : b.integer(size);
    });
    term = *inPool(form.pool, form.type, address[0], address.drop_front(), sizes, form.hasStrides,
                   form.isOrdered);
  } else if (form.sort == Sort::Tensor) {
    term = *wholeCell(newCell(ssa(take(1)[0]), form.origins), form.hasStrides, form.isOrdered);
  } else if (form.sort == Sort::Container) {
    term.cell = newCell(unpack(form.parts[0], values), form.origins);
  } else if (form.sort == Sort::Columns) {
    term.element = form.parts[0];
    term.columns = take(holesOf(form, b.getContext()).size());
  } else {
    if (llvm::is_contained({Sort::Ssa, Sort::Handle, Sort::Union}, form.sort))
      term.value = take(1)[0];
    term.cell = form.pool;
    term.keys = form.keys;
    for (const Form &own : form.parts)
      term.items.push_back(unpack(own, values));
  }
  term.tag = form.tag;
  term.identity = identity;
  return make(term);
}

void Rewriter::admit(Bundle &bundle, ArrayRef<Ref> terms, unsigned since) {
  bundle.forms.resize(terms.size() + bundle.cells.size());
  for (auto [index, form] : llvm::enumerate(bundle.forms))
    form =
        join(form, formOf(index < terms.size() ? terms[index]
                                               : heap[bundle.cells[index - terms.size()]].contents,
                          since));
}

Values Rewriter::pack(const Bundle &bundle, ArrayRef<Ref> terms) {
  Values values;
  size_t count = bundle.forms.size() - bundle.cells.size();
  for (auto [index, form] : llvm::enumerate(bundle.forms))
    pack(form,
         !isLive         ? undefined
         : index < count ? terms[index]
                         : heap[bundle.cells[index - count]].contents,
         values);
  return values;
}

Refs Rewriter::unpack(const Bundle &bundle, ValueRange values) {
  // The cells come first, as the others may view a pool among them.
  size_t count = bundle.forms.size() - bundle.cells.size(), holes = 0;
  for (const Form &form : ArrayRef(bundle.forms).take_front(count))
    holes += holesOf(form, b.getContext()).size();
  ValueRange rest = values.drop_front(holes);
  for (auto [cell, form] : llvm::zip_equal(bundle.cells, ArrayRef(bundle.forms).drop_front(count)))
    heap.setContents(cell, unpack(form, rest));
  Refs all;
  for (const Form &form : ArrayRef(bundle.forms).take_front(count))
    all.push_back(unpack(form, values));
  return all;
}

SmallVector<Type> Rewriter::typesOf(const Bundle &bundle) {
  SmallVector<Type> types;
  for (const Form &form : bundle.forms)
    types.append(holesOf(form, b.getContext()));
  return types;
}

} // namespace quench::plain
