"""Random trees, and the exact subset-tree kernel (Collins and Duffy 2001) as an oracle."""

import random

PHRASES = {
    "S": [["NP", "VP"], ["NP", "VP", "."], ["PP", "NP", "VP"]],
    "NP": [["DT", "NN"], ["NN"], ["DT", "JJ", "NN"], ["NP", "PP"]],
    "VP": [["VB"], ["VB", "NP"], ["VB", "PP"], ["VB", "NP", "PP"], ["VB", "S"]],
    "PP": [["IN", "NP"]],
}
WORDS = {
    "DT": ["the", "a"],
    "NN": ["pump", "valve", "seal", "belt", "motor", "fuse"],
    "JJ": ["worn", "new", "loud"],
    "VB": ["leaks", "turns", "holds", "says"],
    "IN": ["in", "near"],
    ".": ["."],
}


def random_tree(rng, label="S", depth=0):
    if label in WORDS:
        return (label, rng.choice(WORDS[label]))
    children = PHRASES[label][0] if depth > 5 else rng.choice(PHRASES[label])
    return (label, *(random_tree(rng, child, depth + 1) for child in children))


def random_trees(count, seed=0):
    rng = random.Random(seed)
    return [random_tree(rng) for _ in range(count)]


def bracketed(tree):
    return tree if isinstance(tree, str) else f"({' '.join(map(bracketed, tree))})"


def nodes(tree):
    return [] if isinstance(tree, str) else [tree, *(node for child in tree[1:] for node in nodes(child))]


def _production(node):
    return [node[0], *(child if isinstance(child, str) else child[:1] for child in node[1:])]


def kernel(a, b, decay, stop):
    """Fragments that two trees share. One that stops at a child is weighted by `stop`."""

    def shared(x, y):
        if _production(x) != _production(y):
            return 0
        product = decay
        for i, j in zip(x[1:], y[1:], strict=True):
            product *= 1 if isinstance(i, str) else stop + shared(i, j)
        return product

    return sum(shared(x, y) for x in nodes(a) for y in nodes(b))
