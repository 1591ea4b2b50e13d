"""The neural network. PyTorch is imported only when one is fitted."""
