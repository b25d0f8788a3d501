"""The specification of `granularity`: the block-matrix update, written out literally.

M is the 0/1 matrix "rows i and j are equal on B". Adding rows grows it by the blocks Q (new
against old) and Z (new against new):

    M' = | M  Qᵀ |        sum(M') = sum(M) + 2·sum(Q) + sum(Z)
         | Q  Z  |

Knowledge granularity is GP(B) = sum(M) / |U|², and GP(D|B) = GP(B) - GP(B and D). Everything
here is that times |U|². A table is an integer array with the label in its last column.
"""

import numpy as np

LABEL = -1


def equivalence(left, right, attributes):
    matrix = np.ones((len(left), len(right)), bool)
    for attribute in attributes:
        matrix &= left[:, [attribute]] == right[:, attribute]
    return matrix


def conflicts_between(left, right, attributes):
    matrix = equivalence(left, right, attributes)
    return np.count_nonzero(matrix) - np.count_nonzero(matrix & equivalence(left, right, [LABEL]))


def growth(old, new, attributes):
    """2·sum(Q) + sum(Z)."""
    return 2 * conflicts_between(new, old, attributes) + conflicts_between(new, new, attributes)


class MatrixReducer:
    def __init__(self, attributes):
        self.attributes = list(range(attributes))
        self.table = np.empty((0, attributes + 1), int)
        self.reduct = []
        self.reduct_cost = self.full_cost = 0

    def cost(self, attributes):
        return conflicts_between(self.table, self.table, attributes)

    def add(self, new):
        # Step 1: the old sums and the new blocks.
        self.reduct_cost += growth(self.table, new, self.reduct)
        self.full_cost += growth(self.table, new, self.attributes)
        self.table = np.concatenate([self.table, new])

    def search(self):
        # Step 2: append by greatest outer significance. `max` keeps the earliest of equals.
        while self.reduct_cost != self.full_cost:
            outer = {
                each: self.reduct_cost - self.cost([*self.reduct, each])
                for each in self.attributes
                if each not in self.reduct
            }
            best = max(outer, key=outer.get)
            self.reduct.append(best)
            self.reduct_cost -= outer[best]
        # Step 3: prune backwards by inner significance.
        for each in self.reduct[::-1]:
            rest = [other for other in self.reduct if other != each]
            if self.cost(rest) == self.reduct_cost:
                self.reduct = rest
