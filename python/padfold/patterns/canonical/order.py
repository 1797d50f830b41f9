"""The patterns of `--canonicalize`, in the order in which they are tried."""

from padfold.patterns.canonical import no_ops, packs, scalars
from padfold.patterns.canonical.known_element import extract_known_element
from padfold.patterns.canonical.merge_pads import merge_pads
from padfold.patterns.canonical.pad_of_fill import grow_fill
from padfold.patterns.canonical.prune_generic import prune_generic
from padfold.patterns.canonical.reshape_pair import merge_reshapes
from padfold.patterns.canonical.resolve_dim import resolve_dim
from padfold.patterns.canonical.trivial_generic import erase_trivial_generic

PATTERNS = (
    *scalars.PATTERNS,
    extract_known_element,
    resolve_dim,
    no_ops.drop_pad,
    no_ops.drop_cast,
    no_ops.drop_extract_slice,
    no_ops.drop_insert_slice,
    merge_reshapes,
    grow_fill,
    merge_pads,
    *packs.PATTERNS,
    erase_trivial_generic,
    prune_generic,
)
