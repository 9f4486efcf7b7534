"""The operator library, in TorchScript. docs/internals/architecture.md gives the overview."""
