"""A first-order chain as a PyTorch module. Import it as `svmstruct.torch.CRF`."""
