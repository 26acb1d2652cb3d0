"""The word order and inflection of each supported language."""

# ruff: noqa: RUF001 (Cyrillic letters are intended)

from typing import NamedTuple

Rules = tuple[tuple[str, str], ...]


class Language(NamedTuple):
    """The rules are (suffix, replacement) pairs that give a word's dictionary form."""

    code: str
    plural_rules: Rules = ()
    other_rules: Rules = ()  # cases, genders and diminutives
    has_text2num: bool = False
    is_head_first: bool = False  # adjectives and complements follow their noun
    is_cjk: bool = False  # words are not separated, and a relation follows its reference

    def list_base_forms(self, word: str) -> list[tuple[str, bool]]:
        """Return (form, is_plural) for `word` itself, and for each dictionary form that it may have."""
        forms = [(word, False)]
        for rules, is_plural in ((self.plural_rules, True), (self.other_rules, False)):
            matching = (rule for rule in rules if word.endswith(rule[0]) and len(word) >= len(rule[0]) + 2)
            forms += [(word.removesuffix(suffix) + replacement, is_plural) for suffix, replacement in matching]
        return forms


def _parse_rules(text: str) -> Rules:
    """Return the pairs in `text`, in which "a,b>c,d" replaces either of the suffixes a and b by c or d."""
    sides = (rule.split(">") for rule in text.split())
    return tuple((old, new) for left, right in sides for old in left.split(",") for new in right.split(","))


ENGLISH = Language("en", _parse_rules("s> ies>y ves>f,fe men>man ses>s xes>x hes>h oes>o"), has_text2num=True)
LATIN_SCRIPT_LANGUAGES = (
    Language(
        "es",
        _parse_rules("s,es> ces>z itos>o itas>a"),
        _parse_rules("ito>o,e ita>a cito,cita>"),
        has_text2num=True,
        is_head_first=True,
    ),
    Language("fr", _parse_rules("s,x> aux>al"), has_text2num=True, is_head_first=True),
    Language("de", _parse_rules("n,en,e,er,s,ern,nen>"), _parse_rules("es,em> chen>,e"), has_text2num=True),
    Language(
        "pt",
        _parse_rules("s,es> oes,aes>ao ns>m is>l inhos>o inhas>a"),
        _parse_rules("inho>o,e inha>a zinho,zinha>"),
        has_text2num=True,
        is_head_first=True,
    ),
)
# Rules apply after `remove_accents`, which turns й into и.
RUSSIAN = Language(
    "ru",
    _parse_rules(
        "ы,ов,ами,ах,ам>,а,о и,еи,ями,ях,ев>,а,я,ь,и,е ья,ьев,ьями>о, ек,ок>ка ята,ят>енок ые,ие,ых,их>ыи,ии,ои"
    ),
    _parse_rules(
        "а,ом>,о у,е>,а,о,ь,я ои,еи>а,я я,ем,ю,ью>ь,и,е,я ка,ке,ком,ку>ок,ек ик> шка>ха чка>ка,а "
        "ая,яя,ое,ее,ую,ым,им,ои,ом,ого,его,ыми>ыи,ии,ои,ая,ое"
    ),
)
CHINESE = Language("zh", is_cjk=True)
JAPANESE = Language("ja", is_cjk=True)
