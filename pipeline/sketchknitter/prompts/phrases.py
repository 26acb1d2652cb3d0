"""Group terms into noun phrases."""

from dataclasses import dataclass, field, replace
from itertools import groupby

from sketchknitter.prompts.catalog import is_listed, is_member
from sketchknitter.prompts.languages import ENGLISH
from sketchknitter.prompts.lexicon import Lexicon
from sketchknitter.prompts.terms import DETERMINERS, MODIFIERS, Role, Term

FACE_NOUNS = ("face", "head")
_MIN_LIST_LENGTH = 3  # this many adjacent nouns are a list, and never a compound
_SUBJECT_LINK_ROLES = (Role.RELATION, Role.WITH, Role.HOLDING, Role.WEARING)
_PARTITIVE_ROLES = (Role.PICTURE, Role.COLLECTIVE, Role.PAIR, Role.NUMBER)


@dataclass(eq=False)
class Phrase:
    """A noun with its determiners and modifiers. `links` are the conjunctions, prepositions and verbs before it."""

    links: list[Term] = field(default_factory=list)
    modifiers: list[Term] = field(default_factory=list)
    head: Term | None = None
    start: int | None = None  # the offset of the first noun, if `head` ends a compound

    def has_link(self, *roles: Role) -> bool:
        return any(link.role in roles for link in self.links)

    def list_modifiers(self, *roles: Role) -> list[Term]:
        return [term for term in self.modifiers if term.role in roles]


def split_phrases(terms: list[Term], lexicon: Lexicon) -> list[Phrase]:
    """Return the noun phrases of `terms`. A phrase may lack a head."""
    phrases = [Phrase()]
    terms = _remove_inert_terms(
        _resolve_speaker(terms) if lexicon.language is ENGLISH else terms, lexicon.language.is_cjk
    )
    for is_drawable, group in groupby(terms, lambda term: _is_drawable(term, lexicon)):
        run = list(group)
        is_list = len({term.value for term in run}.difference(FACE_NOUNS)) >= _MIN_LIST_LENGTH
        if is_drawable and is_list and not phrases[-1].list_modifiers(Role.ARTICLE):
            _add_term(phrases, run[0], lexicon)
            phrases += [Phrase(head=noun) for noun in run[1:]]
        else:
            for term in run:
                _add_term(phrases, term, lexicon)
    return _resolve_headless(phrases)


def _resolve_speaker(terms: list[Term]) -> list[Term]:
    """Return `terms` with a noun for a depicted "me" or "I", as in "me and my dog", but not "draw me a dog"."""
    resolved = list(terms)
    for index, term in enumerate(terms):
        if term.key not in ("me", "i"):
            continue
        previous = terms[index - 1] if index else None
        following = terms[index + 1] if index + 1 < len(terms) else None
        is_subject = following is not None and (
            following.key == "and"
            or following.role in _SUBJECT_LINK_ROLES
            or (following.role is Role.VERB and following.key.endswith("ing"))
        )
        is_object = previous is not None and (
            previous.key == "and" or previous.role in (Role.OF, Role.WITH, Role.RELATION)
        )
        is_depicted = is_subject or is_object if term.key == "me" else is_object and (is_subject or following is None)
        if is_depicted:
            resolved[index] = replace(term, role=Role.NOUN, value="kid")
    return resolved


def _is_drawable(term: Term, lexicon: Lexicon) -> bool:
    return term.role is Role.NOUN and lexicon.catalog.find_category(term.value) is not None


def _add_term(phrases: list[Phrase], term: Term, lexicon: Lexicon) -> None:
    """Add `term` to the last of `phrases`, or start a new phrase with it."""
    phrase = phrases[-1]
    if term.role in (Role.NOUN, Role.SETTING, Role.PRONOUN):
        _add_noun(phrases, term, lexicon)
    elif term.role in DETERMINERS | MODIFIERS:
        is_postposed = term.role in MODIFIERS and lexicon.language.is_head_first
        if phrase.head and not is_postposed:
            phrases.append(Phrase())
        phrases[-1].modifiers.append(term)
    elif term.role is Role.VERB and phrase.modifiers and not phrase.head:
        phrase.modifiers.append(term)
    elif phrase.head or phrase.modifiers:
        phrases.append(Phrase([term]))
    else:
        phrase.links.append(term)


def _remove_inert_terms(terms: list[Term], is_cjk: bool) -> list[Term]:
    """Return `terms` without those that neither name, count nor relate things."""
    kept: list[Term] = []
    for index, term in enumerate(terms):
        previous = terms[index - 1].role if index else None
        following = terms[index + 1].role if index + 1 < len(terms) else None
        if term.role is Role.MEASURE and previous is Role.NUMBER:
            kept.pop()
        elif term.key == "." and previous is Role.NUMBER and following:  # a numbered list
            kept[-1] = term
        elif term.key == "shaped" and previous is Role.NOUN:
            kept[-1].role = Role.ADJECTIVE
        elif not (
            term.role in (Role.PICTURE, Role.PARTICLE, Role.MEASURE)
            or (term.role is Role.OF and previous in _PARTITIVE_ROLES)  # "16 drawings of a cat"
            or (term.role is Role.OF and is_cjk and previous in (Role.PARTICLE, Role.VERB, *MODIFIERS))  # 红色的鸟
            or (term.role is Role.AND and previous in MODIFIERS and following in MODIFIERS)  # "big, fluffy cat"
        ):
            kept.append(term)
    return kept


def _add_noun(phrases: list[Phrase], noun: Term, lexicon: Lexicon) -> None:
    """Add `noun` to the last phrase, as its head or the end of a compound, or else start a phrase with it."""
    phrase = phrases[-1]
    if phrase.head is None or phrase.head.role is Role.SETTING:
        phrase.head = noun
    elif noun.role is Role.SETTING or (noun.value in FACE_NOUNS and is_listed("parts", phrase.head.value, "face")):
        return  # "beach landscape", "cat face"
    elif is_member(phrase.head.value, "animal") and is_listed("parts", phrase.head.value, noun.value):
        phrase.head = replace(noun, value=f"{phrase.head.key} {noun.key}", start=phrase.head.start)  # "bunny ears"
    elif lexicon.language is ENGLISH and _is_compound(phrase, phrase.head, noun, lexicon):
        phrase.start, phrase.head = phrase.head.start if phrase.start is None else phrase.start, noun
    else:
        phrases.append(Phrase(head=noun))


def _is_compound(phrase: Phrase, first: Term, second: Term, lexicon: Lexicon) -> bool:
    """Return whether `first` describes `second`, as in "apple tree", so that they are not a list, as in "cat dog"."""
    catalog = lexicon.catalog
    if Role.PRONOUN in (first.role, second.role) or (
        first.is_plural and first.key.endswith("s") and first.value != first.key
    ):
        return False
    first_category, second_category = (catalog.find_category(term.value) for term in (first, second))
    if first_category is None or second_category is None or first_category == second_category:
        return True
    is_list = all(is_member(term.value, "animal") for term in (first, second))
    return is_listed("compounds", second.value, first.value) or (
        bool(phrase.list_modifiers(Role.ARTICLE)) and not is_list
    )


def _resolve_headless(phrases: list[Phrase]) -> list[Phrase]:
    """Give a head to each phrase that needs one, and move the count and color of any other to the phrase before."""
    previous = None
    for phrase, following in zip(phrases, [*phrases[1:], Phrase()], strict=True):
        words = phrase.list_modifiers(Role.VERB, *MODIFIERS)
        is_counted = all(
            one.list_modifiers(Role.NUMBER) and one.list_modifiers(*MODIFIERS) for one in (phrase, following)
        )
        if phrase.head:
            previous = phrase
        elif previous and words and phrase.modifiers[-1].key == "one":  # "a red car and a blue one"
            phrase.head = previous.head
        elif is_counted and following.head and following.has_link(Role.AND):  # "two red and three green apples"
            phrase.head = following.head
        elif words and phrase.list_modifiers(Role.ARTICLE, Role.DEFINITE, Role.DETERMINER):  # "a light"
            phrase.head = replace(words[-1], role=Role.NOUN, value=words[-1].key)
        elif previous and not phrase.has_link(Role.NEGATION, Role.PREPOSITION, Role.RELATION):
            # "cat x3", "the cat is red"
            roles = [role for role in (Role.COLOR, Role.NUMBER) if not previous.list_modifiers(role)]
            previous.modifiers += phrase.list_modifiers(*roles)
    return phrases
