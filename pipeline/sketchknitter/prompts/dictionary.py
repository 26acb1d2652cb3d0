"""General dictionaries, for words that the lexicon lacks. Each is loaded on first use, in up to a second."""

from functools import cache, lru_cache

from sketchknitter.prompts.tokens import build_key


@lru_cache(maxsize=1024)
def get_parts_of_speech(word: str) -> frozenset[str]:
    """Return the universal part-of-speech tags of a common English word, or nothing for any other word."""
    from lemminflect import getAllLemmas

    return frozenset(getAllLemmas(word))


@cache
def load_word_frequencies(language_code: str) -> dict[str, int]:
    """Return the corpus frequency of each word of a language, including rare words and names."""
    from spellchecker import SpellChecker

    return SpellChecker(language=language_code).word_frequency.dictionary


@cache
def load_emoji_names(language_code: str) -> dict[str, str]:
    """Return the English name for the lexicon key of each pictographic emoji's name in a language."""
    import emoji

    emoji.config.load_language(language_code)
    rows = (row for symbol, row in emoji.EMOJI_DATA.items() if len(symbol) == 1 and language_code in row)
    return {build_key(row[language_code].strip(":")): build_key(row["en"].strip(":")) for row in rows}
