"""What the reader of torch.export's archives calls, beside the operators of their graphs."""
