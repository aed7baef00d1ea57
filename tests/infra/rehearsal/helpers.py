def fingerprint(stack):
    """The stack's outputs, and what changes if anything is done to a resource. Ciphertexts always change."""
    resources = stack.state()
    [root] = (each for each in resources if each["type"] == "pulumi:pulumi:Stack")
    marks = ("urn", "id", "modified", "pendingReplacement", "delete")
    return root.get("outputs"), {tuple(map(each.get, marks)) for each in resources if each["custom"]}
