"""ONNX graphs, traced from the pipeline's own modules: the U-Net, the whole sampler, and the classifier."""
