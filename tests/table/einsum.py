"""Einstein summation."""

from .inputs import complex128, data, float16, float64, int32
from .row import Derivatives, Precision, Row, args, check, refuse

EQUATIONS = {
    "ij,jk->ik": [(2, 3), (3, 4)],
    "ij, kj -> ki": [(2, 3), (4, 3)],
    "bqhd,bkhd->bhqk": [(2, 3, 4, 5), (2, 6, 4, 5)],
    "abc,cbd": [(2, 3, 4), (4, 3, 5)],
    "...ij,...jk->...ik": [(2, 1, 2, 3), (4, 3, 2)],
    "i...,i...->...": [(3, 1, 2), (3, 4, 1)],
    "a...b,b->...a": [(2, 3, 4, 5), (5,)],
    "i,j->ji": [(2,), (3,)],
    "i,i": [(3,), (3,)],
    "ij,k->": [(2, 3), (4,)],
    ",i->i": [(), (3,)],
    "ii": [(3, 3)],
    "iji,j->i": [(3, 2, 3), (2,)],
    "iii->i": [(2, 2, 2)],
    "bA": [(2, 3)],
    "ij->ij": [(2, 3)],
    "ijk->ki": [(2, 3, 4)],
    "ij,jk,kl,l->i": [(5, 4), (4, 6), (6, 3), (3,)],
    "...i,ij,...j->...": [(2, 3), (3, 4), (2, 4)],
}

ROWS = [
    Row(
        "einsum",
        check(
            *(args(equation, *(data(*shape) for shape in shapes)) for equation, shapes in EQUATIONS.items()),
            dtypes=(float64,),
        ),
        check(args("bij,bkj->bik", data(2, 3, 4), data(2, 5, 4)), dtypes=(float16, int32, complex128)),
        check(
            args("ij,jk", data(2, 0), data(0, 3)), args("abi,i", data(0, 2, 3), data(3)), derivatives=Derivatives.NONE
        ),
        refuse(
            args("ij,jk", data(2, 3), data(1, 4)),
            args("i,i->i", data(1), data(3)),
            args("ii", data(2, 3)),
            args("...i->i", data(2, 3)),
            args("ij", data(2)),
        ),
        refuse(
            *(args(equation, data(2)) for equation in ("i->ii", "i->j", "i,j", "1", "i.")), args("i", data(2), order=1)
        ),
        precision=Precision.SUMMED,
        derivatives=Derivatives.NO_SECOND_TENSORFLOW,
    )
]
