// The QR decomposition.
#pragma once

#include "kernels/factorize.h"

// Fills `vectors`, m by `columns`, and `factor`, `columns` by n. `columns` is m or min(m, n), and is not zero.
bool factorize_qr(const MatrixJob *job);
