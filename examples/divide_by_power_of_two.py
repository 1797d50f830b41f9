"""A pattern of your own: `padfold opt IN --patterns examples/divide_by_power_of_two.py`."""

from padfold import Declined, pattern
from padfold.ir import Builder, Op, Value


@pattern("arith.divui")
def divide_by_power_of_two(op: Op, build: Builder) -> Value | Declined:
    """x / 2^k -> x >> k, for unsigned x."""
    dividend, divisor = op.operands
    number = divisor.as_int
    if number is None:
        return Declined("the divisor is not a constant")
    if number <= 0 or number.bit_count() != 1:
        return Declined(f"{number} is not a power of two")
    shift = build.constant(number.bit_length() - 1, divisor.type)
    return build.value("arith.shrui", dividend, shift)
