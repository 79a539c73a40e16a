"""Builds trees with parent links, and keeps the last few. The argument is the number of trees."""

import sys


def tree(depth, parent):
    node = [parent]
    if depth > 0:
        node += tree(depth - 1, node), tree(depth - 1, node)
    return node


def churn(rounds):
    kept = [None] * 16
    for number in range(rounds):
        kept[number % len(kept)] = tree(12, None)
    return len(kept)


if __name__ == "__main__":
    churn(int(sys.argv[1]))
