function(quench_dialect name source)
  quench_tablegen(${source}
    Dialect.h "-gen-dialect-decls -dialect=${name}" Dialect.cpp "-gen-dialect-defs -dialect=${name}"
    Types.h "-gen-typedef-decls -typedefs-dialect=${name}"
    Types.cpp "-gen-typedef-defs -typedefs-dialect=${name}"
    Ops.h -gen-op-decls Ops.cpp -gen-op-defs ${ARGN})
endfunction()

quench_dialect(ts ts/Ts.td
  Attributes.h "-gen-attrdef-decls -attrdefs-dialect=ts"
  Attributes.cpp "-gen-attrdef-defs -attrdefs-dialect=ts")
quench_dialect(nd nd/IR/Nd.td
  Enums.h -gen-enum-decls Enums.cpp -gen-enum-defs
  Interfaces.h -gen-op-interface-decls Interfaces.cpp -gen-op-interface-defs)
quench_dialect(rt rt/IR/Rt.td
  Attributes.h "-gen-attrdef-decls -attrdefs-dialect=rt"
  Attributes.cpp "-gen-attrdef-defs -attrdefs-dialect=rt")
quench_dialect(autograd autograd/IR/Autograd.td
  Interfaces.h -gen-op-interface-decls Interfaces.cpp -gen-op-interface-defs)
quench_dialect(plain plain/IR/Plain.td
  Attributes.h "-gen-attrdef-decls -attrdefs-dialect=plain"
  Attributes.cpp "-gen-attrdef-defs -attrdefs-dialect=plain")
quench_tablegen(plain/Transforms/Passes.td .h "-gen-pass-decls -name Plain")
quench_tablegen(nd/Transforms/Passes.td .h "-gen-pass-decls -name Nd")
quench_tablegen(rt/Transforms/Passes.td .h "-gen-pass-decls -name Rt")

quench_tablegen(kernel/IR/Kernel.td
  Dialect.h "-gen-dialect-decls -dialect=kernel" Dialect.cpp "-gen-dialect-defs -dialect=kernel"
  Enums.h -gen-enum-decls Enums.cpp -gen-enum-defs
  Attributes.h "-gen-attrdef-decls -attrdefs-dialect=kernel"
  Attributes.cpp "-gen-attrdef-defs -attrdefs-dialect=kernel"
  Ops.h -gen-op-decls Ops.cpp -gen-op-defs)
quench_tablegen(kernel/Transforms/Passes.td .h "-gen-pass-decls -name Kernel")

quench_library(QuenchTs ts)
quench_library(QuenchNd nd/IR QuenchSupport)
quench_library(QuenchRt rt/IR QuenchNd)
quench_library(QuenchAutograd autograd/IR QuenchRt)
quench_library(QuenchAutogradAnalysis autograd/Analysis QuenchAutograd)
quench_library(QuenchNdAnalysis nd/Analysis QuenchRt)
quench_library(QuenchNdTransforms nd/Transforms QuenchNdAnalysis)
quench_library(QuenchPlain plain/IR QuenchNd)
quench_library(QuenchPlainTransforms plain/Transforms QuenchPlain QuenchNdTransforms)
quench_library(QuenchRtTransforms rt/Transforms QuenchNdAnalysis QuenchKernel)
quench_library(QuenchKernel kernel/IR QuenchNd)
quench_library(QuenchKernelAnalysis kernel/Analysis QuenchKernel QuenchNdAnalysis)
quench_library(QuenchKernelTransforms kernel/Transforms QuenchKernelAnalysis QuenchNdTransforms)
