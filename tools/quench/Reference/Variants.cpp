#include "tools/quench/Reference/Variants.h"

#include "lib/Support/Files.h"
#include "tools/quench/Reference/Runs.h"

#include "llvm/ADT/SetVector.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/frontend/resolver.h>
#include <torch/csrc/jit/passes/dead_code_elimination.h>
#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/serialization/import.h>

namespace quench {

namespace jit = torch::jit;

/// 4 and 7 are the dtypes int64 and float64.
constexpr const char *kProbes = R"(
def tensor(trace: List[Tuple[int, Tensor]], index: int, x: Tensor):
    trace.append((index, (x.dequantize() if x.is_quantized else x.to_dense()).detach().clone()))

def size(trace: List[Tuple[int, Tensor]], index: int, x: Tensor):
    trace.append((index, torch.tensor(x.numel())))

def tensors(trace: List[Tuple[int, Tensor]], index: int, items: List[Tensor]):
    for x in items:
        tensor(trace, index, x)

def sizes(trace: List[Tuple[int, Tensor]], index: int, items: List[Tensor]):
    for x in items:
        size(trace, index, x)

def integers(trace: List[Tuple[int, Tensor]], index: int, items: List[int]):
    trace.append((index, torch.tensor(items, dtype=4)))

def integer(trace: List[Tuple[int, Tensor]], index: int, x: int):
    trace.append((index, torch.tensor(x)))

def truth(trace: List[Tuple[int, Tensor]], index: int, x: bool):
    trace.append((index, torch.tensor(x)))

def real(trace: List[Tuple[int, Tensor]], index: int, x: number):
    trace.append((index, torch.scalar_tensor(x, dtype=7)))
)";

/// Null for a type that has none.
static jit::Function *probeFor(const c10::TypePtr &type, bool onlySize) {
  static const jit::CompilationUnit probes(kProbes);
  const std::pair<c10::TypePtr, const char *> names[] = {
      {c10::TensorType::get(), onlySize ? "size" : "tensor"},
      {c10::ListType::ofTensors(), onlySize ? "sizes" : "tensors"},
      {c10::ListType::ofInts(), "integers"},
      {c10::IntType::get(), "integer"},
      {c10::BoolType::get(), "truth"},
      {c10::NumberType::get(), "real"}};
  for (const auto &[taken, name] : names)
    if (type->isSubtypeOf(*taken) && type->kind() != c10::TypeKind::ComplexType)
      return probes.find_function(name);
  return nullptr;
}

/// Other nodes only pass values on.
static bool computes(jit::Node *node) {
  if (node->kind() == c10::prim::CallMethod) // Through an interface, and so not inlined.
    return true;
  const c10::FunctionSchema *schema = node->maybeSchema();
  if (!schema || node->outputs().empty() || node->kind() == c10::prim::Uninitialized ||
      node->kind() == c10::prim::unchecked_cast || node->kind() == c10::prim::ListUnpack ||
      node->kind() == c10::prim::TupleUnpack)
    return false;
  // `append` gives its whole list.
  return !schema->is_mutable() || !node->output(0)->type()->cast<c10::ListType>();
}

/// LibTorch leaves their elements as they happen to be.
static bool isUninitialized(jit::Node *node) {
  return llvm::is_contained(
      {c10::aten::empty, c10::aten::empty_like, c10::aten::empty_strided, c10::aten::new_empty},
      node->kind());
}

Variant::Variant(const std::shared_ptr<ArchiveFile> &file)
    : module(jit::load(file, c10::Device(c10::kCPU))) {}

/// The root and each module whose method is called share one list.
void Variant::addTrace(llvm::ArrayRef<Call> calls) {
  std::set<c10::ClassTypePtr> types{module.type()};
  for (const Call &call : calls)
    types.insert(methodOf(module, call.method).owner().type());
  std::vector<jit::Module> owners;
  for (const jit::Module &candidate : module.modules())
    if (types.contains(candidate.type()))
      owners.push_back(candidate);
  c10::TypePtr entry = c10::TupleType::create({c10::IntType::get(), c10::TensorType::get()});
  c10::impl::GenericList trace(entry);
  for (jit::Module &owner : owners)
    owner.register_attribute(kTraceAttribute, c10::ListType::create(entry), trace);
}

void Variant::findValues(jit::Block *block) {
  for (jit::Node *node : std::vector(block->nodes().begin(), block->nodes().end())) {
    for (jit::Block *inner : node->blocks())
      findValues(inner);
    if (isUninitialized(node)) {
      jit::WithInsertPoint after(node->next());
      node->owningGraph()->insert(c10::aten::zero_, {node->output()});
    } else if (computes(node)) {
      for (jit::Value *value : node->outputs())
        if ((value->hasUses() || node->outputs().size() == 1) && probeFor(value->type(), false))
          values.push_back(value);
    }
  }
}

llvm::ArrayRef<jit::Value *> Variant::prepareProbes(llvm::ArrayRef<Call> calls) {
  addTrace(calls);
  llvm::SetVector<jit::Graph *> graphs;
  for (const Call &call : calls)
    for (jit::Function *function : functionsOf(methodOf(module, call.method)))
      graphs.insert(jit::toGraphFunction(*function).graph().get());
  for (jit::Graph *graph : graphs) {
    jit::Inline(*graph);
    jit::EliminateDeadCode(graph->block());
    findValues(graph->block());
  }
  return values;
}

void Variant::addProbe(size_t index, bool onlySize) {
  jit::Value *value = values[index];
  jit::Graph &graph = *value->owningGraph();
  // Before the probes of the node's earlier results, but alike in all variants.
  jit::WithInsertPoint after(value->node()->next());
  jit::insertGraph(graph,
                   *jit::toGraphFunction(*probeFor(value->type(), onlySize)).optimized_graph(),
                   {graph.insertGetAttr(graph.inputs()[0], kTraceAttribute),
                    graph.insertConstant(static_cast<int64_t>(index)), value});
}

llvm::Expected<Build> Variant::compile(CompileVariant compile, bool isSeeded) {
  // A model that seeds the generator anywhere draws LibTorch's numbers everywhere.
  if (isSeeded)
    module.define(std::string("def ") + kSeedMethod + "(self):\n    torch.manual_seed(0)\n");
  llvm::Expected<ScratchFile> archive = ScratchFile::create();
  if (!archive)
    return archive.takeError();
  module.save(archive->path());
  module = jit::load(archive->path()); // So that both sides run exactly the same.
  return compile(archive->path(), isSeeded);
}

} // namespace quench
