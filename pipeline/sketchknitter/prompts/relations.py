"""Find the subject and the reference of each spatial preposition."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise, product, takewhile, zip_longest

from sketchknitter.prompts.catalog import is_member
from sketchknitter.prompts.languages import Language
from sketchknitter.prompts.phrases import Phrase
from sketchknitter.prompts.results import RelationKind
from sketchknitter.prompts.terms import Role, Term

PhraseRelation = tuple[RelationKind, Phrase, Phrase]  # (kind, subject, reference)

_COORDINATED_GROUPS = ("being", "food", "vehicle")
_INVERSE_KINDS = {Role.WEARING: RelationKind.ON, Role.HOLDING: RelationKind.HELD_BY}  # the object is the subject
_CLAUSE_BOUNDARIES = (Role.AND, Role.STOP, Role.WITH)
_PREDICATE_ROLES = (Role.AUXILIARY, Role.VERB, Role.FILLER)
_BETWEEN_WORDS = ("between", "in between", "entre", "zwischen", "между")
_INTRANSITIVE_ENDINGS = (" left", " right", " side", "ground", " distance", "overhead")  # of keys that take no object
_ADVERBS = ("on top", "in front")  # these have no object if another preposition follows
_UNDER_WORDS = ("under", "underneath", "beneath", "below")
_PLURAL_REFERENCES = {"them", "both", "between"}


def find_relations(phrases: list[Phrase], language: Language) -> list[PhraseRelation]:
    """Return the relations that the prepositions state, and those of containers to their contents."""
    relations: list[PhraseRelation] = []
    topics: dict[Phrase, list[Phrase]] = {}  # the references of each subject that is described by its position
    for previous, phrase in pairwise(phrases):
        if previous.has_link(Role.WEARING) and _is_kind(phrase, "clothes") and _is_coordinated(phrase, previous):
            phrase.links = previous.links[-1:]  # "wearing a scarf and a hat"
    for position, phrase in enumerate(phrases):
        indices = [index for index, link in enumerate(phrase.links) if link.role in (Role.RELATION, *_INVERSE_KINDS)]
        if indices and language.is_cjk:
            relations += _attach_postposition(phrases, position, phrase.links[indices[0]])
            continue
        for index in indices:
            roles = {link.role for link in phrase.links[index + 1 :]}
            is_intransitive = _is_noun(phrase) and phrase.links[index].key.endswith(_INTRANSITIVE_ENDINGS)
            is_intransitive |= index != indices[-1] and phrase.links[index].key in _ADVERBS
            if is_intransitive or not roles.isdisjoint((*_CLAUSE_BOUNDARIES, Role.AUXILIARY)):
                relations += _attach_adverb(phrases, position, index, topics)
            elif index == indices[-1]:
                relations += _attach_preposition(phrases, position, index, topics)
    return relations + _find_contents(phrases, relations)


def _attach_adverb(
    phrases: list[Phrase], position: int, index: int, topics: dict[Phrase, list[Phrase]]
) -> list[PhraseRelation]:
    """Return the relations of a link with no object, as in "with a ball underneath, and" or "in front is a flower"."""
    links = phrases[position].links
    link, earlier = links[index], phrases[:position]
    if link.role is not Role.RELATION:
        return []
    starts_clause = not earlier or (index > 0 and links[index - 1].role in _CLAUSE_BOUNDARIES)
    is_fronted = starts_clause and all(other.role in _PREDICATE_ROLES for other in links[index + 1 :])
    if not (earlier or is_fronted):
        return []
    subjects = _list_fronted_subjects(phrases[position:]) if is_fronted else _list_subjects(earlier, [], False)
    references = _resolve_reference(earlier, subjects, set(link.key.split()), topics)
    if not references and link.value in (RelationKind.LEFT_OF, RelationKind.RIGHT_OF):  # of the next thing
        references = [phrase for phrase in phrases[position:] if _is_noun(phrase) and phrase not in subjects][:1]
    return [(RelationKind(link.value), subject, reference) for subject in subjects for reference in references]


def _attach_preposition(
    phrases: list[Phrase], position: int, index: int, topics: dict[Phrase, list[Phrase]]
) -> Iterator[PhraseRelation]:
    phrase, earlier, later = phrases[position], phrases[:position], phrases[position + 1 :]
    link, references = phrase.links[index], [phrase]
    if link.key in _BETWEEN_WORDS and _is_noun(phrase) and later and not (phrase.head and phrase.head.is_plural):
        references, later = [phrase, later[0]], later[1:]
    boundary = phrase.links[index - 1].role if index else None
    has_predicate = bool(later and later[0].links and _is_noun(later[0]) and later[0].links[0].role in _PREDICATE_ROLES)
    is_fronted = not any(map(_is_noun, earlier)) or boundary is Role.STOP or (boundary is Role.AND and has_predicate)
    has_object = link.role is not Role.RELATION or (phrase.head is not None and phrase.head.role is not Role.PRONOUN)
    if is_fronted:  # "under the tree is a dog"
        subjects = _list_fronted_subjects(later)
        topics.update(dict.fromkeys(subjects if _is_noun(phrase) else (), references))
    else:
        subjects = _list_subjects(earlier, phrase.links[:index] if has_object else [], has_object)
    if not has_object:
        terms = [link, *phrase.modifiers, *filter(None, [phrase.head])]
        references = _resolve_reference(earlier, subjects, {w for term in terms for w in term.key.split()}, topics)
    for subject, reference in product(subjects, references):
        if link.role in _INVERSE_KINDS:
            yield _INVERSE_KINDS[link.role], reference, subject
        elif link.value == RelationKind.IN and _is_kind(reference, "clothes") and _is_kind(subject, "being"):
            yield RelationKind.ON, reference, subject
        else:
            is_underwater = link.value == RelationKind.UNDER and _is_kind(reference, "ocean")
            yield RelationKind.IN if is_underwater else RelationKind(link.value), subject, reference


def _resolve_reference(
    earlier: list[Phrase], subjects: list[Phrase], words: set[str], topics: dict[Phrase, list[Phrase]]
) -> list[Phrase]:
    """Return the antecedents of a pronoun or omitted object among `words`, and record them in `topics`."""
    nouns = [phrase for phrase in earlier if _is_noun(phrase) and phrase not in subjects]
    candidates = [phrase for phrase in nouns if phrase not in topics and not _is_accessory(phrase)]
    if subjects and subjects[0] in earlier[1:] and _is_prepositional(subjects[0]):  # "with a dog on a rug in front"
        supported = list(filter(_is_noun, earlier[: earlier.index(subjects[0])]))[-1:]
        candidates = [phrase for phrase in candidates if phrase not in supported] or candidates
    shelters = [phrase for phrase in candidates[-2:] if _is_kind(phrase, "shelter")]
    if not words.isdisjoint(("him", "her", "his")):
        references = [phrase for phrase in candidates if _is_kind(phrase, "being")][-1:]
    elif not words.isdisjoint(_PLURAL_REFERENCES):
        references = candidates[-1:] if candidates and _is_plural(candidates[-1]) else candidates[-2:]
    elif shelters and not words.isdisjoint(_UNDER_WORDS):  # "a tree beside a fireplace with gifts under it"
        references = shelters[-1:]
    elif nouns and nouns[-1] in topics:  # "a tree with a star on top and presents under it"
        references = topics[nouns[-1]]
    else:
        references = ([phrase for phrase in candidates if not _is_plural(phrase)] or candidates)[-1:]
    if references:
        topics.update(dict.fromkeys(subjects, references))
    return references


def _find_contents(phrases: list[Phrase], relations: list[PhraseRelation]) -> list[PhraseRelation]:
    """Return an "in" relation for the contents of each container that have no other relation."""
    subjects = {subject for _, subject, _ in relations}
    return [
        (RelationKind.IN, phrase, container)
        for container, phrase in pairwise(phrases)
        if _is_content(phrase, container) and phrase not in subjects
    ]


def _list_fronted_subjects(later: list[Phrase]) -> list[Phrase]:
    """Return the first phrase, and the list that "and" joins to it: "on the table are a cup and a book"."""
    subjects = later[:1]
    for phrase, following in zip_longest(later[1:], later[2:]):
        has_predicate = following and following.links and following.links[0].role not in (Role.AND, Role.STOP)
        if has_predicate or {link.role for link in phrase.links} != {Role.AND}:
            break
        subjects.append(phrase)
    return subjects


def _list_subjects(earlier: list[Phrase], links: list[Term], has_object: bool) -> list[Phrase]:
    """Return the subjects of a preposition that follows `earlier` and `links`, and that may have no object noun."""
    position = max((index for index, phrase in enumerate(earlier) if _is_noun(phrase)), default=len(earlier) - 1)
    # After a comma or a finite verb, "a duck under a cloud, beside a girl" continues from the duck.
    is_detached = any(link.role is Role.AND or (link.role is Role.VERB and link.key[-3:] != "ing") for link in links)
    while position and _is_noun(earlier[position - 1]):
        phrase, previous = earlier[position], earlier[position - 1]
        is_content = phrase.has_link(Role.OF) or (has_object and _is_content(phrase, previous))
        if not (_is_object(phrase) or is_content or (is_detached and _is_prepositional(phrase))):
            break
        position -= 1
    start = position
    while start and _is_coordinated(earlier[start], earlier[start - 1]):
        start -= 1
    subjects = earlier[start : position + 1]
    is_companion_list = any(map(_is_noun, earlier[:start])) and subjects[0].has_link(Role.WITH)
    if not has_object and is_companion_list and len(subjects[-1].links) == 1:  # "with a ball and a fish next to it"
        return subjects
    return list(takewhile(partial(_is_similar, subjects[-1]), reversed(subjects)))[::-1]


def _is_coordinated(phrase: Phrase, previous: Phrase) -> bool:
    has_conjunction = {link.role for link in phrase.links} == {Role.AND}
    return has_conjunction and _is_noun(previous) and not _is_prepositional(previous)


def _is_similar(first: Phrase, second: Phrase) -> bool:
    """Return whether two phrases are of one kind, so that "a cat and a dog under a tree" applies to both."""
    return first is second or any(_is_kind(first, group) and _is_kind(second, group) for group in _COORDINATED_GROUPS)


def _is_content(phrase: Phrase, previous: Phrase) -> bool:
    """Return whether `phrase` is what `previous` contains, as in "a bowl of apples" or "a nest with eggs"."""
    return [link.role for link in phrase.links] in ([Role.OF], [Role.WITH]) and _is_kind(previous, "container")


def _attach_postposition(phrases: list[Phrase], position: int, link: Term) -> Iterator[PhraseRelation]:
    """Yield the relation of 桌子上的猫, whose subject follows, or of 猫在桌子上, whose subject comes first."""
    earlier = [phrase for phrase in phrases[:position] if _is_noun(phrase)]
    phrase = phrases[position]
    if link.role is Role.RELATION and earlier:
        if phrase.head and not phrase.has_link(Role.AND, Role.STOP):
            yield RelationKind(link.value), phrase, earlier[-1]
        elif len(earlier) > 1:
            yield RelationKind(link.value), earlier[-2], earlier[-1]


def _is_object(phrase: Phrase) -> bool:
    """Return whether `phrase` is the direct object of a verb, or is worn."""
    return _is_accessory(phrase) or [link.role for link in phrase.links[-1:]] == [Role.VERB]


def _is_accessory(phrase: Phrase) -> bool:
    """Return whether `phrase` is worn or held."""
    is_worn = (phrase.has_link(Role.WITH) or _is_prepositional(phrase)) and _is_kind(phrase, "clothes")
    return is_worn or any(link.role in _INVERSE_KINDS for link in phrase.links[-1:])


def _is_prepositional(phrase: Phrase) -> bool:
    return any(link.role is Role.RELATION for link in phrase.links[-1:])


def _is_plural(phrase: Phrase) -> bool:
    return phrase.head is not None and phrase.head.is_plural


def _is_noun(phrase: Phrase) -> bool:
    return phrase.head is not None and phrase.head.role is Role.NOUN


def _is_kind(phrase: Phrase, group: str) -> bool:
    return phrase.head is not None and is_member(phrase.head.value, group)
