from gitmem.remember.sameness import compare

NO_MODELS = (None, None)


def relations(one, other, models):
    """The verdicts in both orders of writing."""
    return {compare(a, [b], *models)[0].relation for a, b in ((one, other), (other, one))}
