"""Which encoding a text file is in: one of those that Notepad and spreadsheets save."""

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def encoding_of(content: bytes) -> str | None:
    from charset_normalizer import from_bytes

    # Data are in no language, and a guess at one can take the 'µ' of UTF-8 for two letters of Windows-1252.
    guess = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0, language_threshold=1.0).best()
    return guess.encoding if guess else None
