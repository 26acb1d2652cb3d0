"""The U-Net's losses. Equation numbers refer to SketchKnitter (Wang et al., 2023).

They can be captured in a CUDA graph: they read no value back from the device, and with packed rows no shape depends
on the data. The losses of the smaller networks are in their jobs' modules.
"""
