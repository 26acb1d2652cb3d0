"""Convert noun phrases to things and relations."""

import re

from sketchknitter.prompts.catalog import is_listed, is_member
from sketchknitter.prompts.lexicon import Lexicon
from sketchknitter.prompts.numerals import combine_numbers, parse_count
from sketchknitter.prompts.phrases import FACE_NOUNS, Phrase
from sketchknitter.prompts.relations import PhraseRelation, find_relations
from sketchknitter.prompts.results import Prompt, Relation, RelationKind, Thing, UnknownThing
from sketchknitter.prompts.terms import DETERMINERS, Role, Term

_SUPPORT_KINDS = (RelationKind.ON, RelationKind.IN)
_BOTH_SIDES = re.compile("on (each|either|both) side")


def build_prompt(phrases: list[Phrase], lexicon: Lexicon, text: str) -> Prompt:
    """Return the things, relations and unknown nouns of `phrases`."""
    prompt = Prompt([], [], [])
    indices: dict[Phrase, int] = {}  # the index of the thing that each phrase refers to
    for position, phrase in enumerate(phrases):
        head = phrase.head
        if head is None or head.role is Role.SETTING or _is_excluded(phrases, position, lexicon):
            continue
        if antecedent := _find_antecedent(phrases, position, indices, lexicon):
            indices[phrase] = indices[antecedent]
        elif head.role is Role.NOUN:
            thing = _build_thing(phrase, head, lexicon, text)
            if isinstance(thing, Thing):
                indices[phrase] = len(prompt.things)
                is_paired = any(
                    _BOTH_SIDES.match(one.key) for other in phrases[position + 1 :][:1] for one in other.links
                )
                prompt.things.append(thing._replace(quantity=2) if is_paired and not thing.quantity else thing)
            else:
                prompt.unknown.append(thing)
    for kind, subject, reference in _bypass_unknown(find_relations(phrases, lexicon.language), indices):
        if subject in indices and reference in indices and indices[subject] != indices[reference]:
            prompt.relations.append(Relation(kind, indices[subject], indices[reference]))
    return prompt


def _bypass_unknown(relations: list[PhraseRelation], indices: dict[Phrase, int]) -> list[PhraseRelation]:
    """Return `relations`, with each noun that is not in `indices` replaced by the first thing that is related to it.

    Without a cage, "a parrot in a cage on a table" is a parrot on a table.
    """
    proxies: dict[Phrase, tuple[RelationKind, Phrase]] = {}
    for kind, subject, reference in relations:
        if subject in indices and reference not in indices and reference.head and reference.head.role is Role.NOUN:
            proxies.setdefault(reference, (kind, subject))
    bypassed = []
    for kind, subject, reference in relations:
        if subject in proxies and proxies[subject][0] in _SUPPORT_KINDS:
            subject = proxies[subject][1]
        if reference in proxies and kind not in (proxies[reference][0], RelationKind.UNDER, *_SUPPORT_KINDS):
            reference = proxies[reference][1]
        bypassed.append((kind, subject, reference))
    return bypassed


def _is_excluded(phrases: list[Phrase], position: int, lexicon: Lexicon) -> bool:
    """Return whether a phrase requests no drawing: it is negated, a recipient, or describes an adjacent noun."""
    phrase = phrases[position]
    noun = phrase.head.value if phrase.head else ""
    if phrase.links and phrase.links[-1].role is Role.NEGATION:
        return True
    if position and phrase.links and phrase.links[-1].key == "for":  # "for my mum", "for Easter"
        return is_member(noun, "recipient")
    if lexicon.language.is_head_first and position and [link.role for link in phrase.links] == [Role.OF]:
        owner = phrases[position - 1].head  # "pastel de fresa"
        return bool(owner and not phrase.list_modifiers(*DETERMINERS) and is_listed("compounds", owner.value, noun))
    following = phrases[position + 1] if position + 1 < len(phrases) else None
    if following and following.head and following.has_link(Role.OF) and not lexicon.language.is_cjk:
        return noun in FACE_NOUNS  # "the face of a cat"
    return False


def _find_antecedent(
    phrases: list[Phrase], position: int, indices: dict[Phrase, int], lexicon: Lexicon
) -> Phrase | None:
    """Return the earlier phrase that this one refers to, as a repeated noun or one of its parts."""
    phrase = phrases[position]
    earlier = [(other, other.head) for other in indices if other.head and other.head.role is Role.NOUN]
    if phrase.head is None or phrase.head.role is Role.PRONOUN or not earlier:
        return None
    noun, category = phrase.head.value, lexicon.catalog.find_category(phrase.head.value)
    is_definite = [term.role for term in phrase.modifiers] == [Role.DEFINITE]
    may_be_part = _may_be_part(phrases, position) or (lexicon.language.is_cjk and phrase.has_link(Role.OF))
    # In "a pirate with a parrot on his shoulder", the subject of the preposition is the last choice.
    owners = [*earlier[-1:], *earlier[:-1]] if phrase.has_link(Role.RELATION) and not is_definite else earlier
    for other, head in reversed(owners):
        if is_definite and category and category == lexicon.catalog.find_category(head.value):
            return other
        if may_be_part and is_listed("parts", head.value, noun):
            return other
    return None


def _may_be_part(phrases: list[Phrase], position: int) -> bool:
    """Return whether the phrase is listed after "with", or is a definite object, as in "on the roof"."""
    phrase = phrases[position]
    if phrase.has_link(Role.RELATION, Role.PREPOSITION, Role.VERB):
        return bool(phrase.list_modifiers(Role.DEFINITE, Role.DETERMINER))
    while position and {link.role for link in phrases[position].links} == {Role.AND}:
        position -= 1
    return phrases[position].has_link(Role.WITH)


def _build_thing(phrase: Phrase, head: Term, lexicon: Lexicon, text: str) -> Thing | UnknownThing:
    catalog = lexicon.catalog
    quantity = _compute_quantity(phrase, head, text)
    category = catalog.find_category(head.value)
    choices = () if category else catalog.find_choices(head.value)
    if not category and not choices:
        start = head.start if phrase.start is None else phrase.start
        return UnknownThing(text[start : head.end], catalog.suggest_categories(head.value))
    colors = {term.value for term in phrase.list_modifiers(Role.COLOR)}
    color = colors.pop() if len(colors) == 1 else None
    is_plural = head.is_plural or bool(phrase.list_modifiers(Role.COLLECTIVE))
    return Thing(category or choices[0], quantity, color, text[head.start : head.end], choices, is_plural)


def _compute_quantity(phrase: Phrase, head: Term, text: str) -> int | None:
    numbers = phrase.list_modifiers(Role.NUMBER)
    counts = [parse_count(term.value, text) for term in numbers]
    if len(numbers) > 1 and numbers[-1].key[-1].isdecimal():  # a range, such as "2-3"
        counts = counts[-1:]
    quantity = combine_numbers(counts) if counts else None
    if phrase.list_modifiers(Role.PAIR) and not is_member(head.value, "pair"):
        return 2 * (quantity or 1)
    return quantity
