"""Exports a small JAX network to StableHLO, with a sample input and JAX's answer. It needs jax."""

from pathlib import Path

import jax
import numpy as np

random = np.random.default_rng(0)
filters = random.standard_normal((3, 3, 3, 6), np.float32) / 4
weights = random.standard_normal((6, 10), np.float32)
images = random.standard_normal((2, 8, 8, 3), np.float32)


def network(x):
    layouts = ("NHWC", "HWIO", "NHWC")
    x = jax.lax.conv_general_dilated(x, filters, (1, 1), "SAME", dimension_numbers=layouts)
    return jax.nn.softmax(jax.nn.relu(x).mean(axis=(1, 2)) @ weights)


Path("tiny_jax.mlir").write_text(jax.jit(network).lower(images).as_text())
np.save("tiny_jax.in0.npy", images)
np.save("tiny_jax.ref.npy", network(images))
