"""Look up words and fixed phrases of one language."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import product

from sketchknitter.prompts.catalog import Catalog, is_member
from sketchknitter.prompts.languages import ENGLISH, Language
from sketchknitter.prompts.tables import Section, read_english, read_translations, split_words
from sketchknitter.prompts.terms import CONTENT_ROLES, Entry, Role
from sketchknitter.prompts.tokens import build_key, remove_accents
from sketchknitter.prompts.verbs import is_listed_verb

_SECTION_ROLES = {"numbers": Role.NUMBER, "colors": Role.COLOR, "relations": Role.RELATION}
_INFLECTED_ROLES = CONTENT_ROLES | {Role.PICTURE, Role.SETTING, Role.COLLECTIVE, Role.PAIR, Role.VERB}
_PUNCTUATION = dict.fromkeys(",;&+/\n:、", Entry(Role.AND)) | dict.fromkeys(".!?。", Entry(Role.STOP))
_GERMAN_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


class Lexicon:
    """The entries of `language` by key. `nouns` and `others` are separate, because a word can be in both."""

    def __init__(self, language: Language, catalog: Catalog) -> None:
        self.language, self.catalog = language, catalog
        nouns, self.others = _load_english() if language is ENGLISH else _load_translations(language)
        # A model's own name overrides a word of the vocabulary, except an article or the like.
        own_keys = (key for key in catalog.names if key in nouns or self._is_content_word(key))
        own_nouns = {key: Entry(Role.NOUN, key) for key in own_keys}
        if language is not ENGLISH:  # so that "kiten" is not a German plural of "kite"
            translated = {entry.value for entry in nouns.values()}
            own_nouns = {key: entry for key, entry in own_nouns.items() if " " in key or key not in translated}
        self.nouns = nouns | own_nouns
        self.joined_nouns = {key.replace(" ", ""): entry for key, entry in self.nouns.items()}

    def find_entry(self, words: Sequence[str]) -> Entry | None:
        """Return the entry for the whole of `words`, preferring an exact form to an inflected one."""
        key = " ".join(words)
        if entry := self.nouns.get(key) or self.others.get(key):
            return entry
        may_join = not self.language.is_cjk and (len(words) == 1 or all(map(self._is_content_word, words)))
        has_color = len(words) > 1 and words[0] in self.others and self.others[words[0]].role is Role.COLOR
        for form, is_plural in self._list_forms(words):
            entry = self.nouns.get(form) or self.others.get(form)
            is_clause = is_plural and len(words) > 1 and is_listed_verb(words[-1])  # "a dragon flies"
            if entry is None and may_join and not is_clause:
                entry = self.joined_nouns.get(form.replace(" ", ""))
                if entry and has_color and is_member(entry.value, form.split()[-1]):  # "blue bird" is not "bluebird"
                    return None
            if entry and (entry.role in _INFLECTED_ROLES or form == remove_accents(key)):
                return entry._replace(is_plural=is_plural or entry.is_plural)
        plural = f"{key}s" if self.language is ENGLISH else ""  # as in "grape"
        entry = self.joined_nouns.get(plural.replace(" ", "")) if may_join else None
        return entry if entry and entry.value in self.catalog.names and not key.endswith("s") else None

    def _is_content_word(self, word: str) -> bool:
        return word not in self.others or self.others[word].role in _INFLECTED_ROLES

    def _list_forms(self, words: Sequence[str]) -> Iterator[tuple[str, bool]]:
        """Yield (key, is_plural) for the dictionary forms of `words`. Only the first two and the last can inflect."""
        words = words if self.language is ENGLISH else [remove_accents(word) for word in words]
        inflected = {len(words) - 1} if self.language is ENGLISH else {0, 1} if len(words) == 2 else {0}
        options = [self.language.list_base_forms(w) if i in inflected else [(w, False)] for i, w in enumerate(words)]
        for forms in product(*options):
            yield " ".join(form for form, _ in forms), any(is_plural for _, is_plural in forms)


@lru_cache(maxsize=32)
def build_lexicon(language: Language, catalog: Catalog) -> Lexicon:
    return Lexicon(language, catalog)


def _build_noun(name: str, word: str) -> tuple[str, Entry]:
    return word.lstrip("*"), Entry(Role.NOUN, name.lstrip("*"), word.startswith("*"))


def _list_other_entries(sections: dict[str, Section]) -> Iterator[tuple[str, Entry]]:
    """Yield (word, entry) for everything but nouns. A later entry overrides an earlier one."""
    for key, words in reversed(sections["words"]):
        entry = Entry(Role(key))
        yield from ((word, entry) for word in words)
    for section, role in _SECTION_ROLES.items():
        yield from ((word, Entry(role, key)) for key, words in sections[section] for word in words)


@cache
def _load_english() -> tuple[dict[str, Entry], dict[str, Entry]]:
    sections = read_english()
    words = [word for name in ("unsupported", "parts") for _, words in sections[name] for word in words]
    words += [word for name, synonyms in sections["synonyms"] for word in (name, *synonyms)]
    words += [word for keys, _ in sections["groups"] for word in split_words(keys)]
    nouns = dict(_build_noun(word, word) for word in words)
    nouns |= dict(_build_noun(name, word) for name, words in sections["misspellings"] for word in words)
    return nouns, dict(_list_other_entries(sections)) | _PUNCTUATION


@cache
def _load_translations(language: Language) -> tuple[dict[str, Entry], dict[str, Entry]]:
    sections = read_translations(language.code)
    nouns = [_build_noun(name, word) for name, words in sections["nouns"] for word in words]
    others = _index_entries(list(_list_other_entries(sections))) | _PUNCTUATION
    exact_keys = {build_key(word) for word, _ in nouns}
    # Without its accent, "uña" must not hide the article "una".
    return {k: e for k, e in _index_entries(nouns).items() if k in exact_keys or k not in others}, others


def _index_entries(entries: list[tuple[str, Entry]]) -> dict[str, Entry]:
    """Return the entries by key, and also by each key's spellings without diacritics."""
    exact = {build_key(word): entry for word, entry in entries}
    digraphs = {key.translate(_GERMAN_DIGRAPHS): entry for key, entry in exact.items()}
    return digraphs | {remove_accents(key): entry for key, entry in exact.items()} | exact
