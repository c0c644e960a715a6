"""A model for other systems: its arithmetic as one graph, which the ONNX file and the calculator both evaluate."""
