"""Plain decimals to floats, bit for bit as `float` makes them. Cython compiles this module as `_decimal_loop`."""

import cython
from cython.cimports.libc.string import memcpy

Word = cython.typedef(cython.ulonglong)
Index = cython.typedef(cython.Py_ssize_t)
Text = cython.typedef(cython.const[cython.uchar][::1])
Bounds = cython.typedef(cython.const[cython.int][:, ::1])
Positions = cython.typedef(cython.const[Index][::1])
Floats = cython.typedef(cython.double[:, ::1])

_MOST_DIGITS = cython.declare(cython.const[cython.int], 19)
_MOST_EXACT = cython.declare(cython.const[cython.int], 22)  # Larger powers of ten are not floats.
_MOST_POWER = cython.declare(cython.const[cython.int], 150)
_NO_EXPONENT = cython.declare(cython.const[cython.int], -1000)
_LETTER_BIT = cython.declare(cython.const[cython.int], 64)
_EACH_BYTE = cython.declare(cython.const[Word], 0x0101010101010101)
_BYTE_PLACES = cython.declare(cython.const[Word], 0x0706050403020100)
_LOW_HALF = cython.declare(cython.const[Word], 0xFFFFFFFF)
_SURELY_EXACT = cython.declare(cython.const[Word], 1_000_000_000_000_000)
_NAN = cython.declare(cython.double, float("nan"))

_SIGNS = cython.declare(cython.double[2], [1.0, -1.0])
_TENS = cython.declare(Word[20], [10**power for power in range(20)])
_LAST_BYTES = cython.declare(Word[9], [2**64 - 256 ** (8 - count) for count in range(9)])
_EXACT_TENS = cython.declare(cython.double[23], [float(10**power) for power in range(23)])
# From 10^-150 to 10^150: each power's first 64 bits, and what the last of those is worth.
_LEADING_BITS = cython.declare(Word[301])
_WORTH = cython.declare(cython.double[301])


def _tabulate(power: object) -> None:
    scaled = (10**power << 600) if power >= 0 else (1 << 600) // 10**-power
    dropped = scaled.bit_length() - 64
    _LEADING_BITS[power + _MOST_POWER] = scaled >> dropped
    _WORTH[power + _MOST_POWER] = 2.0 ** (dropped - 600)


for _power in range(-_MOST_POWER, _MOST_POWER + 1):
    _tabulate(_power)


def convert(text: Text, bounds: Bounds, columns: Positions, mark: cython.uchar, values: Floats) -> Index:
    """Fill `values`, and count the cells that are left as NaN. Each row of `bounds` has its cells' starts and ends."""
    left: Index = 0
    row: Index
    at: Index
    with cython.nogil:
        for row in range(values.shape[0]):
            for at in range(values.shape[1]):
                values[row, at] = _cell(text, bounds[row, 2 * columns[at]], bounds[row, 2 * columns[at] + 1], mark)
            for at in range(values.shape[1]):
                left += values[row, at] != values[row, at]
    return left


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cell(text: Text, start: Index, end: Index, mark: cython.uchar) -> cython.double:
    """Eight characters are taken at once, from the end, since a branch for each would often be mispredicted."""
    is_negative: cython.int = text[start] == ord("-")
    start += is_negative | (text[start] == ord("+"))
    if start >= end:
        return _NAN
    power: Index = 0
    word: Word = _word_before(text, start, end)
    if word & (_EACH_BYTE * _LETTER_BIT):  # It can only start the exponent.
        letter: Index = end - 1
        while not text[letter] & _LETTER_BIT:
            letter -= 1
        power = _exponent(text, letter, end) if letter > start else _NO_EXPONENT
        end = letter
        word = _word_before(text, start, end)

    digits: Word = 0
    count: Index = 0
    has_mark: cython.bint = False
    for _ in range(3):
        size: Index = 8
        others: Word = (((word + _EACH_BYTE * 118) | word) >> 7) & _EACH_BYTE  # A 1 in each byte above 9.
        if others:
            before: Word = others - 1
            word ^= others * (mark ^ ord("0"))
            if has_mark or others & before or word & (others * 255) or count + end - start == 1:
                return _NAN
            word += (word & before) * 255  # The digits before the mark move up into its place.
            power -= count + ((others * _BYTE_PLACES) >> 56)
            has_mark = True
            size = 7
        part: Word = _joined(word)
        if count > 8 and part >= _TENS[_MOST_DIGITS - count]:
            return _NAN
        digits += part * _TENS[count]
        if end - start <= 8:
            return _nearest(digits, power) * _SIGNS[is_negative]
        count += size
        end -= 8
        word = _word_before(text, start, end)
    return _NAN


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _exponent(text: Text, at: Index, end: Index) -> Index:
    """Of a text such as e-07. Anything else gives one that is out of range."""
    if text[at] | 32 != ord("e") or not 2 <= end - at <= 5:
        return _NO_EXPONENT
    is_negative: cython.int = text[at + 1] == ord("-")
    first: Index = at + 1 + (is_negative | (text[at + 1] == ord("+")))
    size: Index = 0
    for at in range(first, end):
        if not ord("0") <= text[at] <= ord("9"):
            return _NO_EXPONENT
        size = 10 * size + text[at] - ord("0")
    return size * (1 - 2 * is_negative) if first < end else _NO_EXPONENT


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _word_before(text: Text, start: Index, end: Index) -> Word:
    """A cell's last eight characters, the first in the lowest byte. Digits become 0 to 9, and padding is 0."""
    word: Word = 0
    at: Index
    if end >= 8:
        memcpy(cython.address(word), cython.address(text[end - 1]) - 7, 8)  # A bounds check sees the last byte.
    else:
        for at in range(end):
            word = word >> 8 | cython.cast(Word, text[at]) << 56
    return (word ^ _EACH_BYTE * ord("0")) & _LAST_BYTES[min(end - start, 8)]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _joined(word: Word) -> Word:
    """From one digit in each byte: neighbours are joined into pairs, those into fours, and those into the number."""
    pairs: Word = (word * (1 + (10 << 8)) >> 8) & cython.cast(Word, 0x00FF00FF00FF00FF)
    fours: Word = (pairs * (1 + (100 << 16)) >> 16) & cython.cast(Word, 0x0000FFFF0000FFFF)
    return fours * cython.cast(Word, 1 + (10000 << 32)) >> 32


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _nearest(digits: Word, power: Index) -> cython.double:
    """The float nearest to digits × 10^power, or NaN for the few that 64 bits cannot settle."""
    if digits < _SURELY_EXACT and -_MOST_EXACT <= power <= 0:  # Both sides are exact, so only the division rounds.
        return cython.cast(cython.longlong, digits) / _EXACT_TENS[-power]
    if not -_MOST_POWER <= power <= _MOST_POWER:
        return _NAN
    shift: Index = _room_above(digits)
    # The true product lies less than 2 above this one. If both ends round to one float, so does all between.
    product: cython.longlong = _high_half(digits << shift, _LEADING_BITS[power + _MOST_POWER]) >> 1
    rounded: cython.double = product
    if digits and rounded != cython.cast(cython.double, product + 2):
        return _NAN
    return rounded * _WORTH[power + _MOST_POWER] * 8 * (cython.cast(cython.longlong, 1) << (62 - shift))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _room_above(number: Word) -> Index:
    """How many of its highest bits are 0, or up to two fewer. A float's exponent counts the others."""
    half: cython.double = cython.cast(cython.longlong, number >> 1 | 1)
    bits: Word = 0
    memcpy(cython.address(bits), cython.address(half), 8)
    return 1023 + 62 - (bits >> 52)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _high_half(left: Word, right: Word) -> Word:
    """Of their product of 128 bits."""
    low: Word = (left & _LOW_HALF) * (right & _LOW_HALF)
    across: Word = (left >> 32) * (right & _LOW_HALF) + (low >> 32)
    back: Word = (left & _LOW_HALF) * (right >> 32) + (across & _LOW_HALF)
    return (left >> 32) * (right >> 32) + (across >> 32) + (back >> 32)
