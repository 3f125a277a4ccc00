"""Write each model as an ONNX graph, from its published weights. This runs once on a machine."""
