"""The back end for exports: primitives as plain tensor operations, for ONNX and TensorFlow."""
