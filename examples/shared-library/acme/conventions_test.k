_owner = Owner {team = "Team-A", costCentre = "cc-1042"}

test_a_name_is_prefixed_and_in_lower_case = lambda {
    assert cloud_name(_owner, "Orders") == "acme-team-a-orders"
}

test_long_names_are_cut_but_stay_apart = lambda {
    names = [cloud_name(_owner, "x" * 70 + ending) for ending in ["a", "b"]]
    assert [len(name) for name in names] == [63, 63]
    assert names[0] != names[1]
}
