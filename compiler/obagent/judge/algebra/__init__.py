"""Sets that patterns describe, with union, intersection and difference, and an exact `example`.

A set is only a formula until someone asks. To find a member we first cancel what the formula both
needs and rules out. Then we guess from the few patterns that the member must match, and bring in
another only when it refutes the guess. So patterns that have nothing to do with it cost little.
"""
