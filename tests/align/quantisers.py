"""Random quantised layers in each layout, and the matrices that they stand for, in NumPy."""

import json

import numpy as np
from align.tiny_models import stored
from ml_dtypes import float8_e4m3fn
from support.checkpoints import read_raw, write_raw

TYPES = {"I32": "i4", "I64": "i8", "I8": "i1", "F16": "f2", "F32": "f4", "F8_E4M3": float8_e4m3fn}
AWQ_ORDER = np.array([0, 2, 4, 6, 1, 3, 5, 7])


def packed(values, bits):
    """Along the last axis, the first value in the lowest bits."""
    stream = (values[..., None] >> np.arange(bits) & 1).reshape(len(values), -1)
    return np.packbits(stream.astype("u1"), -1, "little").copy().view("i4")


def unpacked(words, bits):
    stream = np.unpackbits(words.copy().view("u1"), -1, bitorder="little")
    return stream.reshape(len(words), -1, bits) @ (1 << np.arange(bits))


def shuffled(values, order):
    return values.reshape(len(values), -1, 8)[..., order].reshape(values.shape)


class Quantiser:
    """`block` is the outputs and the inputs that share a scale, where None stands for all."""

    def __init__(self, layout, bits, block, *, symmetric=True, ordered=False):
        self.layout, self.bits, self.block = layout, bits, block
        self.symmetric, self.ordered, self.rng = symmetric, ordered, np.random.default_rng(0)

    def settings(self):
        outputs, group = self.block[0], self.block[1] or -1
        if self.layout in ("gptq", "awq"):
            flags = {"sym": self.symmetric, "desc_act": self.ordered}
            return {"quant_method": self.layout, "bits": self.bits, "group_size": group} | flags
        if self.layout == "fp8":
            return {"quant_method": "fp8", "weight_block_size": outputs and list(self.block)}
        weights = {"num_bits": self.bits, "symmetric": self.symmetric, "strategy": "channel"}
        if outputs > 1:
            weights |= {"strategy": "block", "block_structure": list(self.block)}
        elif group > 0:
            weights |= {"strategy": "group", "group_size": group}
        format = "pack-quantized" if self.layout == "packed" else "int-quantized"
        groups = {"group_0": {"targets": ["Linear"], "weights": weights}}
        return {"quant_method": "compressed-tensors", "format": format, "config_groups": groups}

    def groups(self, shape):
        """Each output's and each input's group, if they are in order."""
        return [np.arange(n) // (size or n) for n, size in zip(shape, self.block, strict=True)]

    def layer(self, shape):
        rng, bits, middle = self.rng, self.bits, 1 << self.bits - 1
        rows, columns = self.groups(shape)
        values = rng.integers(2 * middle, size=shape)
        scales = np.float16(rng.uniform(0.1, 0.4, (rows[-1] + 1, columns[-1] + 1)) / middle)
        zeros = middle + rng.integers(-1, 2, scales.shape) * (not self.symmetric)
        index = np.int32(rng.permutation(columns) if self.ordered else columns)
        if self.layout == "gptq":
            parts = {"qweight": packed(values, bits).T, "qzeros": packed(zeros.T - 1, bits)}
            return parts | {"scales": scales.T, "g_idx": index, "bias": np.zeros(shape[0], "f2")}
        if self.layout == "awq":
            words = (packed(shuffled(each.T, AWQ_ORDER), bits) for each in (values, zeros))
            return dict(zip(["qweight", "qzeros"], words, strict=True)) | {"scales": scales.T}
        if self.layout == "fp8":
            scale = (
                {"weight_scale_inv": scales} if self.block[0] else {"weight_scale": scales[0, 0]}
            )
            lone = {"input_scale": np.ones(1, "f4")}
            return {"weight": (values - middle).astype(float8_e4m3fn)} | scale | lone
        parts = {"weight_scale": scales} | ({"weight_g_idx": index} if self.ordered else {})
        if self.layout == "unpacked":
            parts |= {} if self.symmetric else {"weight_zero_point": np.int8(zeros - middle)}
            return parts | {"weight": np.int8(values - middle)}
        parts |= {} if self.symmetric else {"weight_zero_point": packed(zeros.T, bits).T}
        return parts | {"weight_packed": packed(values, bits), "weight_shape": np.int64(shape)}

    def matrix(self, parts):
        bits, zeros = self.bits, 0
        scales = next(parts[name] for name in parts if "scale" in name and "input" not in name)
        if self.layout == "gptq":
            values, zeros = (
                unpacked(parts["qweight"].T, bits),
                unpacked(parts["qzeros"], bits).T + 1,
            )
        elif self.layout == "awq":
            words = (unpacked(parts[name], bits) for name in ("qweight", "qzeros"))
            values, zeros = (shuffled(each, AWQ_ORDER.argsort()).T for each in words)
        elif self.layout == "packed":
            values, zeros = unpacked(parts["weight_packed"], bits), 1 << bits - 1
            assert parts["weight_shape"].tolist() == list(values.shape)
            zeros = zeros if self.symmetric else unpacked(parts["weight_zero_point"].T, bits).T
        else:
            values, zeros = np.float32(parts["weight"]), parts.get("weight_zero_point", 0)
        scales = np.atleast_2d(scales.T if "qweight" in parts else scales)
        rows, columns = self.groups(values.shape)
        assert scales.shape == (rows[-1] + 1, columns[-1] + 1)
        index = parts.get("g_idx", parts.get("weight_g_idx", columns))
        # Kernels sort the inputs by group, or without desc_act take them to be sorted.
        np.testing.assert_array_equal(np.sort(index) if self.ordered else index, columns)
        each = np.ix_(rows, index)
        return np.float32((values - np.broadcast_to(zeros, scales.shape)[each]) * scales[each])


def write_folder(folder, config, tensors):
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    names = {np.dtype(dtype): name for name, dtype in TYPES.items()}
    raw = {name: (names[t.dtype], list(t.shape), t.tobytes()) for name, t in tensors.items()}
    write_raw(folder / "model.safetensors", raw)
    return folder


def read_folder(folder):
    found = read_raw(folder / "model.safetensors").items()
    tensors = {
        n: np.frombuffer(data, TYPES[dtype]).reshape(shape) for n, (dtype, shape, data) in found
    }
    return json.loads((folder / "config.json").read_text()), tensors


def quantised_model(folder, quantiser, *, width=96, size=32, fused=False, only="_proj"):
    """A decoder of 6 query heads on 2 key-value heads. `only` picks the layers to quantise."""
    config = stored("phi3" if fused else "mistral")["config"] | {
        "hidden_size": 64,
        "head_dim": size,
    }
    config |= {"intermediate_size": width, "num_key_value_heads": 2}
    layers = {"self_attn.o_proj": (64, 6 * size), "mlp.down_proj": (64, width)}
    if fused:
        layers |= {"self_attn.qkv_proj": (10 * size, 64), "mlp.gate_up_proj": (2 * width, 64)}
    else:
        layers |= {
            f"self_attn.{n}_proj": (heads * size, 64)
            for n, heads in {"q": 6, "k": 2, "v": 2}.items()
        }
        layers |= {f"mlp.{name}_proj": (width, 64) for name in ("gate", "up")}
    plain = {"model.embed_tokens": (37, 64), "lm_head": (37, 64), "model.norm": 64}
    plain |= {f"model.layers.0.{name}_layernorm": 64 for name in ("input", "post_attention")}
    tensors = {}
    for name, shape in (plain | {f"model.layers.0.{n}": s for n, s in layers.items()}).items():
        parts = {"weight": np.float32(quantiser.rng.normal(0.1, 0.3, shape))}
        parts = quantiser.layer(shape) if only in name else parts
        tensors |= {f"{name}.{part}": array for part, array in parts.items()}
    return write_folder(folder, config | {"quantization_config": quantiser.settings()}, tensors)


def dequantised(folder, quantiser):
    config, tensors = read_folder(folder)
    for layer in {name.rpartition(".")[0] + "." for name in tensors if "scale" in name}:
        parts = {
            n.removeprefix(layer): tensors.pop(n) for n in list(tensors) if n.startswith(layer)
        }
        tensors[f"{layer}weight"] = quantiser.matrix(parts)
        tensors |= {f"{layer}bias": parts["bias"]} if "bias" in parts else {}
    return write_folder(folder.with_name(f"{folder.name}-floats"), config, tensors)
