from sketchknitter.models.orderer import StrokeOrderer
