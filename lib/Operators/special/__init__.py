"""The functions of torch.special."""
