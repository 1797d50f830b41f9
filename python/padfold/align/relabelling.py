"""Writes a Llama as the Mistral that it equals, whose config allows any number of heads."""

from __future__ import annotations

from typing import Any

from padfold.align.config import Config

NOTE = (
    "the config of llama demands that the heads divide the hidden size, so the model is written as "
    "the mistral that it equals, with no sliding window"
)

# Mistral has no biases, and a model's own code expects its own config.
_UNLIKE_MISTRAL = ("attention_bias", "mlp_bias", "auto_map")


def equals_a_mistral(config: Config) -> bool:
    if not config.is_shipped or config.architecture.name != "llama":
        return False
    # A quantiser's settings may pick layers by the name of their class.
    names_classes = "Llama" in str(config.whole.get("quantization_config"))
    # With this head, the two give their tensors different prefixes.
    answers_questions = "QuestionAnswering" in str(config.whole.get("architectures"))
    return not (names_classes or answers_questions or any(map(config.whole.get, _UNLIKE_MISTRAL)))


def as_mistral(llama: dict[str, Any]) -> dict[str, Any]:
    """States each setting whose default differs between the two."""
    # Llama ignores `layer_types`, while beside `mistral` it selects yet another model.
    mistral = {key: value for key, value in llama.items() if key != "layer_types"}
    mistral |= {"model_type": "mistral", "sliding_window": None}
    mistral.setdefault("max_position_embeddings", 2048)
    mistral["num_key_value_heads"] = (
        llama.get("num_key_value_heads") or llama["num_attention_heads"]
    )
    if isinstance(classes := llama.get("architectures"), list):
        renamed = (str(name).replace("LLaMA", "Llama") for name in classes)
        mistral["architectures"] = [name.replace("Llama", "Mistral") for name in renamed]
    return mistral
