"""NVIDIA's Parakeet TDT, a recogniser of 25 European languages, on onnxruntime."""
