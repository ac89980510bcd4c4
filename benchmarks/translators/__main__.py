"""Score the translations, store the scores without their text, and print how far the translations differ.

It works in results/translators, and carries on from there if it is stopped.
"""

from benchmarks.common import print_table
from benchmarks.translators.scoring import by_people, scores, shared_texts
from benchmarks.translators.spread import KEPT, STORED, difference_rows, differences

shared = ([first[0], first[1], other[1], f"{same} of {n}"] for first, other, n, same in shared_texts(by_people()))
print_table(["Language", "Translation", "Other", "Pairs with the same words"], shared)
found = scores()[KEPT]
found.to_parquet(STORED, index=False, compression="zstd")
print_table(["Model", "Language", "Translations", "Pairs", "Bias", "Binary score"], difference_rows(differences(found)))
