"""From a JAX function to an ONNX graph, so that no model's mathematics is written twice.

ONNX Runtime spends about as long calling an operator as a small network spends inside one, so
the translation emits as few as it can. Each module uses only those before it:

    tensors    ONNX expressions, with constants folded
    shortcuts  patterns that one operator computes
    views      arrays whose transposes and broadcasts are bookkeeping
    arithmetic, movement, products    a rule for each JAX primitive
    tracing    applies the rules to a traced function
    protobuf   writes the expressions as a model
"""
