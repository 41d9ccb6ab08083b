"""A bit of every construct."""
import regex
import .shared.labels as tags

type Tier = "free" | "paid"

# A comment, with text outside ASCII: größe
schema Bucket[prefix: str = "b"](Base):
    """A docstring
    of two lines."""
    mixin [TaggedMixin]
    [...str]: any
    @deprecated(strict=False)
    name?: str = "${prefix}-${size + 1}"
    size: int |= 0x10

    if size > 1Ki:
        _note = """first
second \
third"""
    elif not size:
        _note = r'''raw
text'''
    check:
        regex.match(name, r"^\w+$") if name, "bad name"

_scale = lambda n: int, by = 2 -> int {
    doubled = n * \
        by
    doubled
}
items: [Bucket] = [
    Bucket("x") {
        size = _scale(n)
        if n is not None:
            labels.tier: "paid"
        else: **tags.defaults
    }
    for n in [1, *[2]][0:2] if all k in {a = 1} { k }
]
assert (items?[0]?.size as int) in [2], "unexpected"
