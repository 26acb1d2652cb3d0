"""Training, evaluation and benchmarks.

Imports are acyclic: `engine` and `data` import no other subpackage, `losses` and `evaluation` import `data`,
`jobs` imports `data`, `losses` and `engine`, and `benchmarks` imports `evaluation`.
"""
