from sketchknitter.models.unet import SketchUNet
