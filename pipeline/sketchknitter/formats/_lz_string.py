"""The base64 form of LZ-String, in which Obsidian stores Excalidraw scenes.

It is LZW over UTF-16 code units. Codes are written least significant bit first, and are as wide as the dictionary's
size requires. Codes 0 and 1 introduce a new 8-bit or 16-bit unit, and code 2 ends the stream.
"""

import base64

import numpy as np

_RESERVED_CODE_COUNT = 3
_END_CODE = 2


def decompress_text(encoded: str, max_length: int) -> str:
    """Return the text in `encoded`. Raise `ValueError` if it is damaged or exceeds `max_length` code units."""
    digits = "".join(encoded.split()).rstrip("=")
    data = base64.b64decode(digits + "A" * (-len(digits) % 4), validate=True)
    data = np.packbits(np.unpackbits(np.frombuffer(data, np.uint8)), bitorder="little").tobytes()
    position = 0

    def read_bits(count: int) -> int:
        nonlocal position
        start, position = position, position + count
        if position > 8 * len(data):
            raise ValueError("the compressed drawing is truncated")
        return int.from_bytes(data[start // 8 : start // 8 + 6], "little") >> start % 8 & (1 << count) - 1

    entries, previous, output = [b""] * _RESERVED_CODE_COUNT, b"", bytearray()
    while (code := read_bits(len(entries).bit_length())) != _END_CODE:
        if code < _END_CODE:
            entries.append(read_bits(8 << code).to_bytes(2, "little"))
            code = len(entries) - 1
        if code > len(entries) or (code == len(entries) and not previous):
            raise ValueError("the compressed drawing is damaged")
        entry = entries[code] if code < len(entries) else previous + previous[:2]
        if previous:
            entries.append(previous + entry[:2])
        output += (previous := entry)
        if len(output) > 2 * max_length:
            raise ValueError(f"the compressed drawing exceeds the limit of {max_length:,} characters")
    return output.decode("utf-16-le", "surrogatepass")


def compress_text(text: str) -> str:
    """Return the encoding of `text`, which must be ASCII and not empty."""
    codes: dict[str, int] = {}
    unwritten: set[str] = set()  # characters that have a code, but have not been in the stream yet
    bits: list[str] = []
    decoder_size = _RESERVED_CODE_COUNT  # of the decoder's dictionary, which sets the width of a code

    def write_bits(value: int, count: int) -> None:
        bits.append(f"{value:0{count}b}"[::-1])

    def write_phrase(phrase: str) -> None:
        nonlocal decoder_size
        is_first, is_new = not bits, phrase in unwritten
        write_bits(0 if is_new else codes[phrase], decoder_size.bit_length())
        if is_new:
            write_bits(ord(phrase), 8)
            unwritten.remove(phrase)
        decoder_size += is_new + (not is_first)

    phrase = ""
    for character in text:
        if character not in codes:
            codes[character] = len(codes) + _RESERVED_CODE_COUNT
            unwritten.add(character)
        if phrase + character in codes:
            phrase += character
        else:
            write_phrase(phrase)
            codes[phrase + character] = len(codes) + _RESERVED_CODE_COUNT
            phrase = character
    write_phrase(phrase)
    write_bits(_END_CODE, decoder_size.bit_length())
    stream = np.frombuffer("".join(bits).encode(), np.uint8) - ord("0")
    return base64.b64encode(np.packbits(stream).tobytes() + b"\0").decode()
