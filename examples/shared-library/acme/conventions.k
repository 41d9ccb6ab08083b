import crypto
import regex

_MAX_NAME = 63

schema Owner:
    """Who answers for a resource, and who pays for it."""
    team: str
    costCentre: str

    check:
        regex.match(costCentre, r"^cc-[0-9]{4}$"), "a cost centre looks like cc-1234"

# A name that is too long ends in a hash, so that two of them stay apart.
cloud_name = lambda owner: Owner, name: str -> str {
    whole = "acme-${owner.team}-${name}".lower()
    whole if len(whole) <= _MAX_NAME else whole[:_MAX_NAME - 9] + "-" + crypto.sha256(whole)[:8]
}

cloud_tags = lambda owner: Owner -> {str:str} {
    {"acme:team" = owner.team, "acme:cost-centre" = owner.costCentre}
}
