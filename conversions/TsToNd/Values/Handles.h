// Changes a tensor's sizes, strides or storage for everyone who holds it, as `resize_` does.
//
// Rebinding.cpp does that at no cost where the compiler knows all the holders. Otherwise the model
// is evaluated again, with a site for each tensor. Sites that meet form a group, as containers' do.
// The tensors of a group that is changed get a handle each, to which lib/Runtime/Values/Handles.cpp
// attaches what the tensor becomes. A use after a change in its group asks for that.
#pragma once

#include "conversions/TsToNd/Builtins/Builtins.h"

namespace quench::evaluation {

/// Gives a tensor that has just been made its site, and a handle if it needs one. It may turn out
/// to be `source` itself.
Fact withSite(Evaluator &e, Fact tensor, Site site, Fact source = nullptr);

/// The site of every argument with this dtype and rank, as any two may be one tensor.
Site siteOfArguments(Decisions &decisions, int32_t detail);
Site siteOf(ts::TensorAttr saved);
/// Whether the saved value holds a tensor that is changed, whose handle must then be in the state.
bool holdsChangedTensor(Decisions &decisions, mlir::Attribute saved);

/// What a tensor has become. Any other value is given as it is.
Fact upToDate(Evaluator &e, Fact value);
/// The same for the items of a list that is only going to be read.
Fact withItemsUpToDate(Evaluator &e, Fact list);

bool canChangeInPlace(Evaluator &e, Fact tensor);
/// The tensor must be up to date. Gives it, as it then is.
Fact changeInPlace(Evaluator &e, Fact tensor, Fact contents);

/// Python's `is`, by the handles of two tensors that are up to date. Null if one can have none.
Fact sameHandle(Evaluator &e, Fact x, Fact y);

/// The primitives of nd.py on handles and storages.
llvm::ArrayRef<Builtin> handleBuiltins();

} // namespace quench::evaluation
