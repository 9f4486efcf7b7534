// Puts containers and tensors of many constants into the output as data, and not as code.
//
// A *table* is a large saved list or dictionary that holds only numbers, strings, None, and
// containers of those that nothing else holds, its *parts*. It exists only at run time, so the
// evaluator never goes through its items.
#pragma once

#include "conversions/TsToNd/Evaluator/Evaluator.h"

namespace quench::evaluation {

void markTables(mlir::ModuleOp module);
bool isTable(ts::GlobalOp global);
bool isPartOfTable(ts::GlobalOp global);
/// Tells the decisions what the table holds.
void noteTable(Evaluator &e, ts::GlobalOp table, Site site);
/// Does that too.
mlir::Value newTable(Evaluator &e, ts::GlobalOp table, Site site);

/// A run-time container of these items. Gives null unless they are many, and all constants.
mlir::Value newData(Emitter &e, Kind kind, Facts items);
/// If `newData` has made the container, has it made just once. Nothing may change it.
void shareData(mlir::Value container);

/// A constant with the numbers in nested virtual lists. Gives null unless they are many, and the
/// lists of each level have one length.
Fact tensorOfConstants(Evaluator &e, Fact lists);

} // namespace quench::evaluation
