"""Writes the formulas' constants: `python3 fit.py > fits.rs && cargo fmt`. It needs mpmath.

Each polynomial is a minimax fit, by Remez's exchange, of the error that it causes in the final result.
"""

from collections.abc import Callable, Sequence

from mpmath import (
    asin,
    atan,
    atanh,
    cbrt,
    cos,
    cospi,
    erf,
    erfc,
    exp,
    expm1,
    floor,
    frexp,
    gamma,
    ldexp,
    ln2,
    ln10,
    log,
    log1p,
    log10,
    loggamma,
    lu_solve,
    mp,
    mpf,
    nint,
    pi,
    polyval,
    rgamma,
    sin,
    sqrt,
    workprec,
)

Function = Callable[[mpf], mpf]
Point = tuple[mpf, mpf, mpf]

mp.prec = 200
PRECISIONS = [24, 53]
POINTS = 400


def rounded(x: mpf, bits: int) -> mpf:
    with workprec(bits):
        return +x


def remez(points: list[Point], powers: range) -> tuple[list[mpf], mpf]:
    """The coefficients of these powers for some (x, value, weight), and the largest weighted error."""
    count = len(powers) + 1
    chosen = [round(k * (len(points) - 1) / (count - 1)) for k in range(count)]
    for _ in range(20):
        rows = [[points[i][0] ** p for p in powers] + [(-1) ** k / points[i][2]] for k, i in enumerate(chosen)]
        *terms, level = lu_solve(rows, [points[i][1] for i in chosen])
        errors = [(y - polyval(terms[::-1], x) * x ** powers[0]) * w for x, y, w in points]
        worst = max(map(abs, errors))
        peaks: list[int] = []
        for i, error in enumerate(errors):
            if abs(error) < 0.999 * abs(level):
                continue
            if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
                peaks.append(i)
            elif abs(error) > abs(errors[peaks[-1]]):
                peaks[-1] = i
        while len(peaks) > count:
            peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
        if worst < 1.02 * abs(level) or len(peaks) < count:
            break
        chosen = peaks
    return terms, worst


def fit(function: Function, weight: Function, low: mpf, high: mpf, count: int, bits: int) -> tuple[list[mpf], mpf]:
    """The first coefficients are rounded one by one, so that the later ones make up for that."""
    xs = [low + (high - low) * (1 - cospi(mpf(2 * k + 1) / (2 * POINTS))) / 2 for k in range(POINTS)]
    points = [(x, function(x), abs(weight(x))) for x in xs]
    done: list[mpf] = []
    for _ in range(min(2, count - 1)):
        done.append(rounded(remez(points, range(count - len(done)))[0][0], bits))
        points = [(x, (y - done[-1]) / x, abs(w * x)) for x, y, w in points]
    done += [rounded(term, bits) for term in remez(points, range(count - len(done)))[0]]
    return done, max(abs((function(x) - polyval(done[::-1], x)) * weight(x)) for x in xs)


def shortest(x: mpf, bits: int) -> str:
    texts = (f"{float(x):.{digits}g}" for digits in range(1, 18))
    return repr(float(next(text for text in texts if rounded(mpf(text), bits) == x)))


def table(name: str, text: str, lists: list[list[mpf]]) -> None:
    rows = [", ".join(shortest(x, bits) for x in xs) for xs, bits in zip(lists, PRECISIONS, strict=True)]
    print(f"\n/// {text}\npub const {name}: Table = Table {{ float: &[{rows[0]}], double: &[{rows[1]}] }};")


def polynomial(
    name: str, text: str, counts: list[int], low: mpf, high: mpf | list[mpf], function: Function, weight: Function
) -> None:
    """`high` may differ between the precisions."""
    highs = high if isinstance(high, list) else [high] * 2
    fits = [
        fit(function, weight, mpf(low), mpf(h), n, bits) for h, n, bits in zip(highs, counts, PRECISIONS, strict=True)
    ]
    errors = [f"2^{float(log(error, 2)):.1f}" for _, error in fits]
    table(name, f"{text}\n/// The errors are {errors[0]} and {errors[1]}.", [terms for terms, _ in fits])


def parts(name: str, text: str, x: mpf, *widths: list[int], cut: Function = nint) -> None:
    def split(x: mpf, widths: Sequence[int]) -> list[mpf]:
        if not widths:
            return []
        unit = ldexp(1, frexp(x)[1] - widths[0])
        return [first := cut(x / unit) * unit] + split(x - first, widths[1:])

    table(name, text, [split(+x, each) for each in widths])


def in_squares(function: Function) -> tuple[Function, Function]:
    """The tail and the weight for f(x) = x + x³ · tail(x²)."""
    return lambda z: (function(sqrt(z)) / sqrt(z) - 1) / z, lambda z: z * sqrt(z) / function(sqrt(z))


def scaled_erfc(t: mpf) -> mpf:
    x = 3 * (0.5 + t) / (0.5 - t)
    return erfc(x) * exp(x * x) * (x + 3)


def stirling(z: mpf) -> mpf:
    x = 1 / sqrt(z)
    return (loggamma(x) - (x - 0.5) * log(x) + x - log(2 * pi) / 2) * x


print("//! The formulas' constants, as `fit.py` writes them. Coefficients are lowest power first.\n")
print('#![allow(clippy::approx_constant, reason = "they are what fits, and no named constant")]\n')
print("use super::kit::Table;")
parts(
    "LN_2_PARTS",
    "ln 2. Its parts are positive, and the first times an exponent is exact.",
    ln2,
    [15, 24],
    [41, 53],
    cut=floor,
)
parts("LOG10_2_PARTS", "log₁₀ 2, in the same way.", log10(2), [15, 24], [41, 53], cut=floor)
parts("LN_10_PARTS", "ln 10.", ln10, [24] * 2, [53] * 2)
parts("HALF_PI_PARTS", "π/2.", pi / 2, [24] * 3, [53] * 3)
parts(
    "HALF_PI_SHORT_PARTS",
    "π/2, in parts whose products with a small number are exact.",
    pi / 2,
    [12, 12, 12, 24],
    [30, 30, 30, 53],
)
with workprec(1300):
    limbs = ", ".join(hex(int(ldexp(2 / pi, 32 * k)) % 2**32) for k in range(38))
print(f"\n/// The bits of 2/π. The first word is its whole part.\npub const TWO_OVER_PI: [u32; 38] = [{limbs}];")

polynomial(
    "EXP",
    "(eʳ - 1 - r) / r², for |r| ≤ ln 2 / 2.",
    [5, 10],
    -0.3467,
    0.3467,
    lambda r: (expm1(r) - r) / r**2,
    lambda r: r * r / expm1(r),
)
polynomial("EXP2", "(2ʳ - 1) / r, for |r| ≤ ½.", [6, 11], -0.5, 0.5, lambda r: (2**r - 1) / r, lambda r: r / 2**r)
polynomial(
    "ATANH",
    "(2 atanh s - 2s) / s³ in terms of s², for |s| ≤ ⅕.",
    [3, 7],
    0,
    0.04,
    lambda z: 2 * in_squares(atanh)[0](z),
    lambda z: z / 2,
)
polynomial(
    "ATANH_CLOSELY",
    "The same less its first term ⅔, over s², and more closely.",
    [3, 8],
    0,
    0.04,
    lambda z: (2 * in_squares(atanh)[0](z) - mpf(2) / 3) / z,
    lambda z: z * z / 2,
)
log_terms, error = fit(lambda f: (log1p(f) - f) / f**2, lambda f: f * f / log1p(f), mpf(-0.25), mpf(0.5), 9, 24)
print(f"\n/// (ln(1 + f) - f) / f² in `float`, for f from -¼ to ½. The error is 2^{float(log(error, 2)):.1f}.")
print(f"pub const LOG: [f64; 9] = [{', '.join(f'{float(term):.9g}' for term in log_terms)}];")
polynomial(
    "SIN",
    "(sin r - r) / r³ in terms of r², for |r| a little over π/4.",
    [3, 6],
    0,
    [0.83**2, 0.786**2],
    *in_squares(sin),
)
polynomial(
    "COS",
    "(cos r - 1) / r², in the same way.",
    [4, 7],
    0,
    [0.83**2, 0.786**2],
    lambda z: (cos(sqrt(z)) - 1) / z,
    lambda z: z / cos(sqrt(z)),
)
polynomial("SIN_WIDELY", "(sin r - r) / r³ in terms of r², for |r| ≤ π/2.", [4, 8], 0, 1.5708**2, *in_squares(sin))
polynomial("ATAN", "(atan x - x) / x³ in terms of x², for |x| ≤ 1.", [8, 20], 0, 1, *in_squares(atan))
polynomial("ASIN", "(asin x - x) / x³ in terms of x², for |x| ≤ ½.", [5, 12], 0, 0.25, *in_squares(asin))
polynomial(
    "INVERSE_CBRT",
    "1 / ∛(1 + f), for f from -¼ to ½.",
    [7, 7],
    -0.25,
    0.5,
    lambda f: 1 / cbrt(1 + f),
    lambda f: cbrt(1 + f),
)
polynomial(
    "ERF_NEAR",
    "erf(x) / x - 1 in terms of x², for |x| ≤ 1.",
    [6, 12],
    0,
    1,
    lambda z: erf(sqrt(z)) / sqrt(z) - 1,
    lambda z: sqrt(z) / erf(sqrt(z)),
)
polynomial(
    "ERF_FAR",
    "log₂ erfc(1 + t), from t = 0 to where erf rounds to 1.",
    [6, 17],
    0,
    [3, 5],
    lambda t: log(erfc(1 + t), 2),
    lambda t: ln2 * (erfc(1 + t) + ldexp(1, -34)),
)
polynomial(
    "ERFC",
    "(x + 3) · exp(x²) · erfc x in terms of x / (x + 3) - ½, until erfc rounds to 0.",
    [10, 22],
    -0.5,
    [0.28, 0.403],
    scaled_erfc,
    lambda t: 1 / scaled_erfc(t),
)
polynomial(
    "INVERSE_GAMMA",
    "(1 / Γ(1 + f) - 1) / f, for |f| ≤ ½.",
    [8, 15],
    -0.5,
    0.5,
    lambda f: (rgamma(1 + f) - 1) / f,
    lambda f: f * gamma(1 + f),
)
polynomial(
    "LOG_GAMMA",
    "ln Γ(2 + f) / f, for |f| ≤ ½.",
    [8, 18],
    -0.5,
    0.5,
    lambda f: loggamma(2 + f) / f,
    lambda f: f / loggamma(2 + f),
)
polynomial(
    "STIRLING",
    "x times what Stirling's formula lacks of ln Γ(x), in terms of 1 / x², for x ≥ 7.",
    [2, 6],
    0,
    mpf(1) / 49,
    stirling,
    lambda z: sqrt(z) / loggamma(1 / sqrt(z)),
)
