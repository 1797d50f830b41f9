"""Writes a small ONNX network with a dynamic batch, a sample input and ONNX's own answer.

It needs onnx.
"""

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["" : 17]>
    main (float[batch, 3, 8, 8] images) => (float[batch, 10] scores) {
        features = Conv <strides = [2, 2]> (images, filters)
        active = Relu(features)
        flat = Flatten(active)
        scores = Gemm <transB = 1> (flat, weights, bias)
    }""")
random = np.random.default_rng(0)
for name, shape in {"filters": (4, 3, 3, 3), "weights": (10, 36), "bias": (10,)}.items():
    array = random.standard_normal(shape, np.float32) / 4
    model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
images = random.standard_normal((2, 3, 8, 8), np.float32)

onnx.save(model, "tiny.onnx")
np.save("tiny_onnx.in0.npy", images)
np.save("tiny_onnx.ref.npy", ReferenceEvaluator(model).run(None, {"images": images})[0])
