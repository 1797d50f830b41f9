"""Checks each tensor of a model against its architecture, and finds its form."""

from __future__ import annotations

import re
from collections.abc import Mapping
from math import prod

from padfold.align.config import Config
from padfold.align.forms import Form, layouts, part_form, plain_form
from padfold.align.schemes import REQUANTISE, Scheme
from padfold.align.shapes import Shape
from padfold.checkpoints.dtypes import FLOATS
from padfold.checkpoints.quantised import quantised_tensors
from padfold.errors import ArgumentError
from padfold.weights.plan import Planned

# One number for all of a layer's activations or cache. Copies of channels leave their range alone.
_ACTIVATION_SCALE = re.compile(r"\.(input|output|activation|q|k|v|kv|prob)_(scale|zero_point)$")
# AutoGPTQ saves a bias for every layer, also where the model has none.
_BIAS = {"shape": "out", "optional": True}


def explain(
    tensors: Mapping[str, Planned], config: Config, schemes: list[Scheme]
) -> dict[str, Form]:
    """The form of each tensor that is not simply copied. One that fits none is refused."""
    explainer, forms = Explainer(config), dict[str, Form]()
    layers: dict[str, dict[str, Planned]] = {}
    for name, tensor in tensors.items():
        if not (schemes and _ACTIVATION_SCALE.search(name) and prod(tensor.shape) == 1):
            layers.setdefault(name[: name.rfind(".") + 1], {})[name.rpartition(".")[2]] = tensor
    foreign = quantised_tensors(tensors, is_declared=False)
    for layer, parts in layers.items():
        if used := [scheme for scheme in schemes if _has_layout(parts, scheme)]:
            found = explainer.quantised(layer, parts, used)
            forms |= {layer + part: form for part, form in found.items()}
            continue
        for part, tensor in parts.items():
            if (name := layer + part) in foreign and config.architecture.entry(name) is None:
                raise ArgumentError(
                    f"{name} is quantised, but by no scheme that the config states; {REQUANTISE}"
                )
            if form := explainer.plain(name, name, tensor):
                forms[name] = form
    return forms


class Explainer:
    def __init__(self, config: Config) -> None:
        self._config = config
        # A mixture has thousands of layers of one kind, so each kind is worked out once.
        self._plain: dict[object, Form] = {}
        self._quantised: dict[object, dict[str, Form]] = {}

    def shape(self, name: str, shown: str, tensor: Planned) -> Shape | None:
        """The architecture's entry for `name`. Errors speak of the tensor `shown`."""
        architecture = self._config.architecture
        if (entry := architecture.entry(name)) is None:
            raise ArgumentError(
                f"the architecture {architecture.name} does not explain the tensor {shown}, "
                f"{list(tensor.shape)}, so growing the model might change its answers. Give its "
                "shape in a file for --architecture, or leave it out with `padfold weights --drop`"
            )
        return architecture.tensors[entry]

    def plain(self, name: str, shown: str, tensor: Planned) -> Form | None:
        if (shape := self.shape(name, shown, tensor)) is None:
            return None
        if (kind := (shape, tensor.dtype, tensor.shape)) not in self._plain:
            if tensor.dtype not in FLOATS and shape.sizes_that_grow:
                raise ArgumentError(f"{shown} is {tensor.dtype}, so it is quantised; {REQUANTISE}")
            self._plain[kind] = self.checked(shown, tensor, plain_form(shape))
        return self._plain[kind]

    def matrix(self, layer: str, shown: str, tensor: Planned) -> Shape | None:
        """The shape of a linear layer's weight, or None if none of its sizes grows."""
        shape = self.shape(f"{layer}weight", shown, tensor)
        if shape is None or not shape.sizes_that_grow:
            return None
        if len(shape.extents) != 2 or shape.input is None:
            raise ArgumentError(
                f"to grow {shown}, the architecture must give {layer}weight two dimensions and an "
                'arrow, as in "mlp <- hidden"'
            )
        return shape

    def quantised(
        self, layer: str, parts: Mapping[str, Planned], schemes: list[Scheme]
    ) -> dict[str, Form]:
        """The forms of a layer's tensors, by the one scheme that fits them all."""
        first = next(iter(layouts()[schemes[0].layout]))
        if (shape := self.matrix(layer, layer + first, parts[first])) is None:
            return {}
        kind = shape, *((part, tensor.dtype, tensor.shape) for part, tensor in parts.items())
        if kind not in self._quantised:
            fitting, errors = dict[object, dict[str, Form]](), []
            # Schemes that differ only in symmetry look alike, so the one that assumes less wins.
            for scheme in sorted(schemes, key=lambda scheme: not scheme.is_symmetric):
                try:
                    forms = self._parts(layer, parts, shape, scheme)
                    fitting[scheme.layout, scheme.bits, scheme.outputs, scheme.inputs] = forms
                except ArgumentError as error:
                    errors.append(error)
            if not fitting:
                raise errors[0]
            if len({tuple(f.dimensions for f in each.values()) for each in fitting.values()}) > 1:
                raise ArgumentError(f"the shapes of {layer}* fit several of the config's schemes")
            self._quantised[kind] = fitting.popitem()[1]
        return self._quantised[kind]

    def checked(self, name: str, tensor: Planned, form: Form) -> Form:
        stated = form.stored_shape(self._config.sizes)
        # Quantisers store a lone scale with any number of dimensions.
        is_lone = not form.sizes_that_grow and set(stated) == {1} == {prod(tensor.shape)}
        fits = (n in (None, extent) for n, extent in zip(stated, tensor.shape, strict=True))
        if not is_lone and (len(stated) != len(tensor.shape) or not all(fits)):
            expected = ", ".join("?" if n is None else str(n) for n in stated)
            raise ArgumentError(
                f"{name} has the shape {list(tensor.shape)}, but {self._config.path} and the "
                f"architecture {self._config.architecture.name} make it [{expected}]"
            )
        return form

    def _parts(
        self, layer: str, parts: Mapping[str, Planned], shape: Shape, scheme: Scheme
    ) -> dict[str, Form]:
        layout, forms = layouts()[scheme.layout] | {"bias": _BIAS}, {}
        needed = {part for part, entry in layout.items() if not entry.get("optional")}
        for part in sorted((needed - parts.keys()) | (parts.keys() - layout.keys())):
            state = "is not in the layout" if part in parts else "is missing from the layout"
            raise ArgumentError(f"{layer}{part} {state} that the config gives the quantised layer")
        for part, tensor in parts.items():
            form = self.checked(layer + part, tensor, part_form(layout[part], shape, scheme))
            holds_words = form.fill == "groups" or any(each.is_packed for each in form.dimensions)
            types = ["I32"] if holds_words else ["I32", "I64"] if form.fill == "shape" else []
            if types and tensor.dtype not in types:
                raise ArgumentError(f"{layer}{part} is {tensor.dtype}, and not {types[0]}")
            forms[part] = form
        return forms


def _has_layout(parts: Mapping[str, Planned], scheme: Scheme) -> bool:
    values = parts.get(next(iter(layouts()[scheme.layout])))
    return values is not None and values.dtype not in FLOATS
