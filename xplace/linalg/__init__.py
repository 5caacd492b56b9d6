"""Linear algebra on stacks of matrices, which lie along the last two axes.

Half precision is computed in float32 and rounded once. Where an op needs floats, integers count as float32.
"""

from numpy.linalg import LinAlgError

from xplace.api.linear_algebra import matmul, tensordot, vecdot
from xplace.api.manipulation import matrix_transpose
from xplace.linalg.factoring import cholesky, eig, eigh, eigvals, eigvalsh, qr, svd, svdvals
from xplace.linalg.norms import matrix_norm, vector_norm
from xplace.linalg.products import cross, diagonal, matrix_power, outer, trace
from xplace.linalg.solving import det, inv, matrix_rank, pinv, slogdet, solve

__all__ = [
    "LinAlgError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]
