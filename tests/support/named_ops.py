"""A function around any named linalg op."""

import re

import padfold


def written(name, ranks, inputs, init):
    """The op on operands of these ranks, or the message that says how they do not fit."""
    elements = [inputs] * (len(ranks) - 1) + [init]
    types = [f"tensor<{'?x' * n}{e}>" if n else e for n, e in zip(ranks, elements, strict=True)]
    types[-1] = f"tensor<{'?x' * ranks[-1]}{init}>"
    names = [f"%a{n}" for n in range(len(ranks))]
    attributes = ""
    if found := re.search(r"conv_(\d)d_|pooling_n[c]?(d?h?w)", name):
        count = int(found[1]) if found[1] else len(found[2])
        lists = (f"dense<{list(range(n, n + count))}> : tensor<{count}xi64>" for n in (2, 5))
        attributes = "{{strides = {}, dilations = {}}}".format(*lists)
    arguments = ", ".join(map("{}: {}".format, names, types))
    ins = f"{', '.join(names[:-1])} : {', '.join(types[:-1])}"
    return f"""func.func @{name[7:]}({arguments}) -> {types[-1]} {{
      %r = {name} {attributes} ins({ins}) outs({names[-1]} : {types[-1]}) -> {types[-1]}
      return %r : {types[-1]}
    }}"""


def fitting(name, inputs, init):
    """Finds the ranks from padfold's messages. MLIR then has to accept them."""
    for count in (3, 2, 4, 5):
        ranks = [0 if name == "linalg.fill" else 2] + [2] * (count - 1)
        for _ in range(count + 1):
            text = written(name, ranks, inputs, init)
            try:
                padfold.parse(text)
            except padfold.VerifyError as error:
                if found := re.search(r"operand (\d) of rank (\d)", error.message):
                    ranks[int(found[1])] = int(found[2])
            else:
                return text
    raise AssertionError(f"nothing fits {name}")
