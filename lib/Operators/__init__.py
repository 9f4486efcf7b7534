"""The operator library, in TorchScript. docs/architecture.md says how it is compiled and used."""
