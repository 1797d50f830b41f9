"""The forward pass of each architecture in NumPy, which stands in for `transformers` in the tests.

It takes its sizes from the config as `transformers` does, and the tests first hold it to the logits
that `transformers` gave. It covers only the options of the stored models, and short inputs.
"""

import math

import numpy as np
from align.tiny_models import TOKENS, read_model


class Weights:
    """The tensors below a prefix. Calling it applies a linear layer."""

    def __init__(self, tensors, prefix=""):
        self.tensors, self.prefix = tensors, prefix

    def below(self, name):
        return Weights(self.tensors, f"{self.prefix}{name}.")

    def get(self, name, default=None):
        return self.tensors.get(self.prefix + name, default)

    def __getitem__(self, name):
        return np.float64(self.tensors[f"{self.prefix}{name}.weight"])

    def __contains__(self, name):
        return f"{self.prefix}{name}.weight" in self.tensors

    def __call__(self, name, x):
        return x @ self[name].T + self.get(f"{name}.bias", 0)

    def rms(self, name, x, epsilon=1e-6, offset=0):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon) * (self[name] + offset)

    def norm(self, name, x, epsilon=1e-5):
        return self.rms(name, x - x.mean(-1, keepdims=True), epsilon) + self.get(f"{name}.bias")


def logits(folder):
    config, tensors = read_model(folder)
    kind = config["model_type"]
    if kind == "gemma3":
        tensors = {name.removeprefix("language_model."): t for name, t in tensors.items()}
        config = config["text_config"]
    run = {"gpt2": gpt2, "gpt_neox": gpt_neox, "bert": bert, "t5": t5}.get(kind, decoder)
    result = run(config, Weights(tensors))
    assert result.shape[1] == config["vocab_size"]
    return result


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def silu(x):
    return x / (1 + np.exp(-x))


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2


def gelu_tanh(x):
    return x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2


def capped(x, cap):
    return cap * np.tanh(x / cap) if cap else x


def sized(x, width):
    assert x.shape[-1] == width
    return x


def heads_of(x, count, size):
    return x.reshape(len(x), count, size).swapaxes(0, 1)


def rotated(x, theta, size):
    angles = np.arange(x.shape[1])[:, None] * theta ** (-np.arange(0, size, 2) / size)
    a, b, rest = np.split(x, [size // 2, size], -1)
    cos, sin = np.cos(angles), np.sin(angles)
    return np.concatenate([a * cos - b * sin, b * cos + a * sin, rest], -1)


def attention(q, k, v, scale=None, *, causal=True, bias=0, cap=None):
    k, v = (np.repeat(each, len(q) // len(k), 0) for each in (k, v))
    scores = capped(q @ k.swapaxes(1, 2) * (scale or q.shape[2] ** -0.5), cap) + bias
    scores = np.where(np.tri(len(TOKENS)) + (not causal), scores, -np.inf)
    return (softmax(scores) @ v).swapaxes(0, 1).reshape(len(TOKENS), -1)


def decoder(config, weights):
    hidden, heads = config["hidden_size"], config["num_attention_heads"]
    shared, size = config["num_key_value_heads"], config.get("head_dim") or hidden // heads
    is_gemma = config["model_type"].startswith("gemma")
    style = {"epsilon": config["rms_norm_eps"], "offset": is_gemma}
    rope = config["rope_parameters"]
    theta = rope.get("sliding_attention", rope)["rope_theta"]
    x = weights["model.embed_tokens"][TOKENS] * (hidden**0.5 if is_gemma else 1)
    for number in range(config["num_hidden_layers"]):
        layer = weights.below(f"model.layers.{number}")
        block, y = layer.below("self_attn"), layer.rms("input_layernorm", x, **style)
        if "qkv_proj" in block:
            q, k, v = np.split(block("qkv_proj", y), [heads * size, (heads + shared) * size], -1)
        else:
            q, k, v = (block(f"{name}_proj", y) for name in "qkv")
        q, k, v = heads_of(q, heads, size), heads_of(k, shared, size), heads_of(v, shared, size)
        if "q_norm" in block:
            q, k = block.rms("q_norm", q, **style), block.rms("k_norm", k, **style)
        q, k = rotated(q, theta, size), rotated(k, theta, size)
        scale, cap = config.get("query_pre_attn_scalar", size), config.get("attn_logit_softcapping")
        y = block("o_proj", attention(q, k, v, scale**-0.5, cap=cap))
        if is_gemma:
            x = x + layer.rms("post_attention_layernorm", y, **style)
            y = layer.rms("pre_feedforward_layernorm", x, **style)
            y = gated(layer.below("mlp"), y, config["intermediate_size"], gelu_tanh)
            x = x + layer.rms("post_feedforward_layernorm", y, **style)
        else:
            x = x + y
            x = x + feed_forward(config, layer, layer.rms("post_attention_layernorm", x, **style))
    head = "lm_head" if "lm_head" in weights else "model.embed_tokens"
    result = weights(head, weights.rms("model.norm", x, **style))
    return capped(result, config.get("final_logit_softcapping"))


def gated(mlp, x, width, activation=silu):
    names = ("w1", "w3", "w2") if "w1" in mlp else ("gate_proj", "up_proj", "down_proj")
    if "gate_up_proj" in mlp:
        gate, up = np.split(mlp("gate_up_proj", x), 2, -1)
    else:
        gate, up = mlp(names[0], x), mlp(names[1], x)
    return mlp(names[2], sized(activation(gate) * up, width))


def feed_forward(config, layer, x):
    block = layer.below("block_sparse_moe" if config["model_type"] == "mixtral" else "mlp")
    if "gate" not in block:
        return gated(block, x, config["intermediate_size"])
    shares = softmax(block("gate", x))
    shares *= shares >= np.sort(shares)[:, [-config["num_experts_per_tok"]]]
    if config.get("norm_topk_prob", True):
        shares /= shares.sum(-1, keepdims=True)
    width = config.get("moe_intermediate_size", config["intermediate_size"])
    experts = (gated(block.below(f"experts.{n}"), x, width) for n in range(shares.shape[1]))
    return sum(shares[:, [n]] * result for n, result in enumerate(experts))


def gpt2(config, weights):
    def conv(name, x):
        return x @ layer[name] + layer.get(f"{name}.bias")

    model, layer = weights.below("transformer"), weights.below("transformer.h.0")
    hidden, heads = config["n_embd"], config["n_head"]
    x = model["wte"][TOKENS] + model["wpe"][: len(TOKENS)]
    qkv = heads_of(conv("attn.c_attn", layer.norm("ln_1", x)), 3 * heads, hidden // heads)
    x = x + conv("attn.c_proj", attention(*np.split(qkv, 3)))
    y = sized(conv("mlp.c_fc", layer.norm("ln_2", x)), config["n_inner"] or 4 * hidden)
    return model("wte", model.norm("ln_f", x + conv("mlp.c_proj", gelu_tanh(y))))


def gpt_neox(config, weights):
    layer, heads = weights.below("gpt_neox.layers.0"), config["num_attention_heads"]
    size, x = config["hidden_size"] // heads, weights["gpt_neox.embed_in"][TOKENS]
    qkv = layer("attention.query_key_value", layer.norm("input_layernorm", x))
    q, k, v = np.split(heads_of(qkv, heads, 3 * size), 3, -1)
    q, k = rotated(q, 10_000, size // 2), rotated(k, 10_000, size // 2)
    y = layer("mlp.dense_h_to_4h", layer.norm("post_attention_layernorm", x))
    x = x + layer("attention.dense", attention(q, k, v))
    x = x + layer("mlp.dense_4h_to_h", gelu(sized(y, config["intermediate_size"])))
    head = "lm_head" if "lm_head" in weights else "embed_out"
    return weights(head, weights.norm("gpt_neox.final_layer_norm", x))


def bert(config, weights):
    inputs, layer = weights.below("bert.embeddings"), weights.below("bert.encoder.layer.0")
    heads, head = config["num_attention_heads"], weights.below("cls.predictions")
    x = inputs["word_embeddings"][TOKENS] + inputs["position_embeddings"][: len(TOKENS)]
    x = inputs.norm("LayerNorm", x + inputs["token_type_embeddings"][0], 1e-12)
    qkv = (layer(f"attention.self.{name}", x) for name in ("query", "key", "value"))
    y = attention(*(heads_of(y, heads, config["hidden_size"] // heads) for y in qkv), causal=False)
    x = layer.norm("attention.output.LayerNorm", x + layer("attention.output.dense", y), 1e-12)
    y = gelu(sized(layer("intermediate.dense", x), config["intermediate_size"]))
    x = layer.norm("output.LayerNorm", x + layer("output.dense", y), 1e-12)
    x = head.norm("transform.LayerNorm", gelu(head("transform.dense", x)), 1e-12)
    return inputs("word_embeddings", x) + head.get("bias")


def t5(config, weights):
    def attend(layer, x, encoded=None, causal=False):
        block = layer.below("SelfAttention" if encoded is None else "EncDecAttention")
        y, bias = layer.rms("layer_norm", x), 0
        if encoded is None:
            # Below 8 positions, each distance has a bucket of its own.
            ahead = np.arange(len(TOKENS)) - np.arange(len(TOKENS))[:, None]
            buckets = abs(ahead) + 16 * (ahead > 0)
            bias, encoded = block["relative_attention_bias"][buckets].transpose(2, 0, 1), y
        qkv = block("q", y), block("k", encoded), block("v", encoded)
        split = (heads_of(each, config["num_heads"], config["d_kv"]) for each in qkv)
        return x + block("o", attention(*split, 1, causal=causal, bias=bias))

    def dense(layer, x):
        block, y = layer.below("DenseReluDense"), layer.rms("layer_norm", x)
        return x + block(
            "wo", sized(gelu_tanh(block("wi_0", y)) * block("wi_1", y), config["d_ff"])
        )

    x = weights["shared"][TOKENS]
    encoder = [weights.below(f"encoder.block.0.layer.{n}") for n in range(2)]
    decoder = [weights.below(f"decoder.block.0.layer.{n}") for n in range(3)]
    encoded = weights.rms("encoder.final_layer_norm", dense(encoder[1], attend(encoder[0], x)))
    x = dense(decoder[2], attend(decoder[1], attend(decoder[0], x, causal=True), encoded))
    return weights("shared", weights.rms("decoder.final_layer_norm", x) * config["d_model"] ** -0.5)


def assert_same_model(folder, expected):
    real, added = np.split(logits(folder), [len(expected[0])], -1)
    np.testing.assert_allclose(real, expected, atol=2e-4)
    assert (added < real.max(-1, keepdims=True)).all()
    odds = softmax(np.concatenate([real, added], -1))
    assert (odds[:, real.shape[1] :] <= 1 / odds.shape[1]).all()
