"""Parsing free-text prompts into things, counts, colours and relations."""

import random
import subprocess
import sys

import pytest
from PIL import ImageColor

from helpers import FIXTURES
from sketchknitter import read_sketches
from sketchknitter.categories import UnknownCategoryError
from sketchknitter.prompts.catalog import build_catalog, list_members, load_synonyms
from sketchknitter.prompts.languages import ENGLISH
from sketchknitter.prompts.lexicon import build_lexicon
from sketchknitter.prompts.parser import (
    MultipleCategoriesError,
    expand_requests,
    list_everyday_names,
    parse_category,
    parse_prompt,
    parse_text,
    resolve_labels,
    search_categories,
)
from sketchknitter.prompts.tables import read_english, read_translations, split_words
from sketchknitter.templates import list_template_names
from sketchknitter_space.endpoints import Endpoints
from sketchknitter_train.data.categories import CATEGORIES

KNOWN = (*CATEGORIES, *list_template_names())
LANGUAGES = ("es", "fr", "de", "pt", "ru", "zh", "ja")


def describe_prompt(text, known=KNOWN):
    """Return the parse as "2 red cat, table, cat on table, ?unknown"."""
    things, relations, unknown = parse_text(text, known)
    parts = [" ".join(str(part) for part in (t.quantity, t.color, t.category) if part) for t in things]
    parts += [f"{things[r.subject].category} {r.kind} {things[r.reference].category}" for r in relations]
    return ", ".join(parts + [f"?{noun.text}" for noun in unknown])


def find_mismatches(table, known=KNOWN):
    """Return (text, actual) for each wrong parse in `table`, whose lines are "text | text => expected"."""
    rows = (line.strip().split(" => ") for line in table.strip().splitlines())
    results = [
        (text, describe_prompt(text, known), expected) for texts, expected in rows for text in texts.split(" | ")
    ]
    return [(text, actual) for text, actual, expected in results if actual != expected]


TABLES = {
    "counts": """
        sixteen cats | 16 drawings of a cat | cat x16 => 16 cat
        two hundred cats => 200 cat
        a dozen cats => 12 cat
        1,000 cats | a thousand cats => 1000 cat
        two hundred and five owls => 205 owl
        two dozen roses => 24 rose
        half a dozen eggs => 6 egg
        3 cats 2 dogs => 3 cat, 2 dog
        a pair of cats | a couple of cats => 2 cat
        a pair of shoes => 2 shoe
        a pair of scissors => scissors
        a log with a mushroom on each side => log, 2 mushroom, mushroom beside log
        three legged dog | a 3-legged dog | a dog with three legs => dog
        two three legged dogs => 2 dog
        1. cat 2. dog => cat, dog
    """,
    "descriptions": """
        big, fluffy cat | a cat, please | a cat named Tom | my cat Rex | cat <3 | I saw a cat => cat
        a cat without a hat | the face of a cat | a cat's whiskers | pirate cat | cute cat 🐱 | a cat for my mum => cat
        a cat called Bear | a cat wagging its tail => cat
        owl cartoon | a sleepy owl | an owl in the sky at night | an owl that is sleeping => owl
        a heart shaped balloon => balloon
        a girl waves | a girl with long hair => girl
        my mum => woman
    """,
    "colors": """
        a red apple | the apple is red | apple (red) | 🍎 => red apple
        an orange cat => orange cat
        two blue birds => 2 blue bird
        a light blue car => lightblue car
        a black and white cat | a cat with blue eyes => cat
    """,
    "every noun": """
        a dog eats a cake | a dog that is big eats a cake => dog, cake
        a house with a tree, the sun and two birds => house, tree, sun, 2 bird
        cat dog | 🐱🐶 | cat/dog => cat, dog
        ghost pumpkin witch => ghost, pumpkin, witch
        a dog's bone => dog, bone
        two kids playing in the park => 2 girl, ?park
        a cat drinks milk => cat, ?milk
        a cat with paint => cat, ?paint
        dogs love bones => dog, bone
        boy flies kite => boy, kite
        a cat with wings => cat, ?wings
        a crown for a duchess => crown, ?duchess
        Tom and his dog => dog, ?Tom
        an apple and an orange => apple, ?orange
        a cat and a light => cat, ?light
        bunny ears => ?bunny ears
        a big mouse trap => ?mouse trap
        hello => ?hello
    """,
    "relations": """
        a cat on a table | a cat sitting on top of the table => cat, table, cat on table
        a table with a cat on it | on the table is a cat | A table. A cat is on the table. => table, cat, cat on table
        a cat wearing a hat | a cat in a hat => cat, hat, hat on cat
        a house with a cat on the roof => house, cat, cat on house
        a bird flies over the house => bird, house, bird above house
        a dragon flies over a castle => dragon, castle, dragon above castle
        a cat and a dog under a tree => cat, dog, tree, cat under tree, dog under tree
        the sun and a dog behind a fence => sun, dog, fence, dog behind fence
        a girl reading a book under a tree => girl, book, tree, girl under tree
        a cat between a tree and a house => cat, tree, house, cat beside tree, cat beside house
        a dog in front of a house => dog, house, dog in front of house
        a mermaid under the sea | a mermaid in the water => mermaid, ocean, mermaid in ocean
        a cat on a fridge next to a dog => cat, dog, cat beside dog, ?fridge
        a cat beside a fridge with a bee flying above => cat, bee, bee above cat, ?fridge
        a cat and a dog under an arch => cat, dog, ?arch
        a cake with a cherry on top under a star => cake, cherry, star, cherry on cake, cherry under star
        a cat on a table with a ball underneath => cat, table, soccer ball, cat on table, soccer ball under table
        a tree with a star on top and a gift under it => tree, star, gift, star on tree, gift under tree
        on the bed is a cat, and under it is a dog => bed, cat, dog, cat on bed, dog under bed
        a cow near a pig, and a bat above both => cow, pig, bat, cow beside pig, bat above cow, bat above pig
        a get well card showing a boy with a rain cloud overhead => boy, rain cloud, rain cloud above boy
        a barn with a cow on the left and a pig to the right => barn, cow, pig, cow left of barn, pig right of barn
        a cup with a fork on one side and a key on the other => cup, fork, key, fork beside cup, key beside cup
        a girl holding a kite stands beside a dog => girl, kite, dog, kite held by girl, girl beside dog
        a house, and on the left a tree => house, tree, tree left of house
        a bee and a bird fly over a rose => bee, bird, rose, bee above rose, bird above rose
        a picture above a bed => picture frame, bed, picture frame above bed
        a bear wearing a scarf and a hat => bear, scarf, hat, scarf on bear, hat on bear
        a tree by a door with a gift under it => tree, door, gift, tree beside door, gift under tree
        a bowl of apples on a table => bowl, apple, table, bowl on table, apple in bowl
        a duck under a cloud, next to a girl => duck, cloud, girl, duck under cloud, duck beside girl
        a pirate with a parrot on his shoulder => pirate, parrot, parrot on pirate
    """,
    "misspellings": """
        elefant | elifant | elephnat => elephant
        kat | kiten | caaaat => cat
        dinosor | dinasaur => dinosaur
        ice creem => ice cream
        hot air baloon => hot air balloon
        sea hores => seahorse
        thre pengwins adn a skwirl => 3 penguin, squirrel
    """,
    "languages": """
        un gato | chat | Katze | кошка | 猫 | ねこ | 고양이 => cat
        Schmetterling | mariposa | maripossa | papillon | borboleta | бабочка | 蝴蝶 | ちょうちょ => butterfly
        dos perros y un gato | deux chiens et un chat | zwei Hunde und eine Katze => 2 dog, cat
        dois cães e um gato | две собаки и кот | 两只狗和一只猫 | 二匹の犬と猫 | 犬2匹と猫 => 2 dog, cat
        una manzana roja sobre la mesa | une pomme rouge sur la table => red apple, table, apple on table
        ein roter Apfel auf dem Tisch | uma maçã vermelha em cima da mesa => red apple, table, apple on table
        красное яблоко на столе => red apple, table, apple on table
        红色的苹果在桌子上 | 赤いりんごがテーブルの上にある => red apple, table, apple on table
        桌子上的猫 | テーブルの上の猫 => table, cat, cat on table
        treinta y dos gatos | trente-deux chats | тридцать два кота | 三十二只猫 => 32 cat
        elf Hunde => 11 dog
        mi papá => man
        白鳥 => swan
        鱼缸 => ?鱼缸
        кот пьёт молоко => cat, ?молоко
    """,
}


@pytest.mark.parametrize("topic", TABLES)
def test_prompts_parse_as_expected(topic):
    assert find_mismatches(TABLES[topic]) == []


@pytest.mark.parametrize("text", ["-3 cats", "0 cats", "zero cats", "2.5 cats", "2,5 gatos"])
def test_invalid_count_is_refused(text):
    with pytest.raises(ValueError, match="sketch count must be an integer of at least 1"):
        parse_text(text, KNOWN)


def test_real_words_are_not_corrected_to_similar_categories():
    words = "horde moth moat flour plain stoat skink mousse cart beer spark dock pain pie shrek kirby Kate coffers"
    assert [word for word in words.split() if parse_text(word, KNOWN).things] == []
    assert find_mismatches("goat => ?goat\nboat => ?boat", ["coat", "moat"]) == []


def test_single_thing_requests_resolve_without_templates():
    _, *lines = (FIXTURES / "requests.txt").read_text(encoding="utf-8").splitlines()
    requests = {name: texts.split(" | ") for name, texts in (line.split(": ") for line in lines)}
    assert [text for text in requests.pop("none") if parse_text(text, CATEGORIES).things] == []
    actual = {text: parse_text(text, CATEGORIES).things[:1] for texts in requests.values() for text in texts}
    rows = [(text, name) for name, texts in requests.items() for text in texts]
    assert [text for text, name in rows if [thing.category for thing in actual[text]] != [name]] == []


def test_each_name_resolves_to_itself_in_a_phrase():
    assert [parse_category(f"draw a small {name}, please", KNOWN) for name in KNOWN] == list(KNOWN)


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_name_has_a_translation(language):
    catalog = build_catalog(KNOWN)
    sections = read_translations(language)
    assert {catalog.find_category(noun) for noun, words in sections["nouns"] if words} >= set(KNOWN)
    assert {kind for kind, words in sections["relations"] if words} == {kind for kind, _ in read_english()["relations"]}


def test_vocabulary_refers_only_to_defined_names():
    english, catalog = read_english(), build_catalog(KNOWN)
    names = [name for name, _ in english["synonyms"] + english["misspellings"]]
    names += [name for keys, _ in english["unsupported"] for name in split_words(keys)]
    names += [name for _, words in english["groups"] for word in words for name in list_members(word)]
    assert [name for name in names if name not in catalog.names] == []
    assert all(catalog.find_category(synonym) for synonym in load_synonyms())
    nouns = build_lexicon(ENGLISH, catalog).nouns
    assert [noun for noun, _ in read_translations("es")["nouns"] if noun not in nouns] == []
    assert all(ImageColor.getrgb(color) for color, _ in english["colors"] + read_translations("es")["colors"])


def test_suggestions_are_by_meaning_or_absent():
    with pytest.raises(UnknownCategoryError, match="'superhero'; the nearest are 'ninja', 'astronaut'"):
        parse_prompt("a superhero", KNOWN)
    with pytest.raises(UnknownCategoryError, match="the nearest are 'dragon', 'crocodile'"):
        parse_prompt("un dinosaurio", CATEGORIES)
    with pytest.raises(UnknownCategoryError, match=r"^unknown category 'horde'$"):
        parse_prompt("horde", KNOWN)


def test_group_word_gives_a_mix():
    (animals,) = parse_prompt("animals", KNOWN)
    assert {"cat", "elephant", "fish"} <= set(animals.choices) and "anvil" not in animals.choices
    assert len(set(expand_requests([animals], 32))) == 6
    assert expand_requests(parse_prompt("3 animals", ["dog", "anvil", "owl"]), 32) == ["dog", "owl", "dog"]
    assert resolve_labels("animals", 3, ["dog", "anvil", "owl"]) == [0, 2, 0]


def test_synonyms_prefer_a_template_name():
    texts = ("roses", "xmas tree", "une tulipe")
    assert [parse_category(text, KNOWN) for text in texts] == ["rose", "christmas tree", "tulip"]
    assert [parse_category(text, CATEGORIES) for text in texts] == ["flower", "tree", "flower"]


def test_model_categories_take_precedence_over_the_vocabulary():
    table = """
        puppies => puppy
        pup | un perro => dog
        two Salt and pepper => 2 salt and pepper
        3 r2 d2 on a zorblax => 3 R2-D2, zorblax, R2-D2 on zorblax
        some animals => animals
        a sky => sky
        an orange dog and an orange => orange dog, orange
        a | A => a
        a dog => dog
        two ゆるキャラ => 2 ゆるキャラ
    """
    known = ["puppy", "dog", "salt and pepper", "R2-D2", "zorblax", "animals", "sky", "orange", "a", "ゆるキャラ"]
    assert find_mismatches(table, known) == []


def test_search_and_everyday_names():
    assert search_categories("ca", ["bus", "bobcat", "cat"]) == ["cat", "bobcat"]
    assert [search_categories(text, CATEGORIES)[:1] for text in ("kitt", "perro", "-3")] == [["cat"], ["dog"], []]
    names = list_everyday_names(CATEGORIES)
    assert (names["kitties"], names["buses"], names["eiffel tower"]) == ("cat", "bus", "The Eiffel Tower")


def test_random_word_sequences_give_consistent_results():
    rng = random.Random(0)
    words = [
        "a",
        "the",
        "two",
        "3",
        "red",
        "big",
        "cat",
        "dogs",
        "table",
        "it",
        "on",
        "under",
        "with",
        "of",
        "and",
        ",",
        ".",
        "named",
        "no",
        "face",
        "sky",
        "shaped",
        "legged",
        "one",
    ]
    for vocabulary in (words, list("猫狗的上在和三只红の"), ["un", "gato", "de", "rojo", "sobre", "y", "2", "dibujo"]):
        for _ in range(200):
            things, relations, unknown = parse_text(" ".join(rng.choices(vocabulary, k=rng.randint(0, 8))), KNOWN)
            assert things or unknown
            assert all(r.subject != r.reference and max(r.subject, r.reference) < len(things) for r in relations)


def test_plain_english_loads_no_dictionary():
    code = (
        "import sys; from sketchknitter.prompts.parser import parse_text;"
        "parse_text('a sleepy cat named Tom sitting on a red table', ['cat', 'table']);"
        "print(sys.modules.keys() & {'emoji', 'lemminflect', 'rapidfuzz', 'spellchecker', 'torch'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_pipeline_draws_one_thing(bundled):
    for text in ("two cats", "an owl in a tree"):
        with pytest.raises(MultipleCategoriesError, match="generate_scene"):
            bundled(text)
    assert [sketch.category for sketch in bundled(["kitties", "猫"], neatness=0).sketches] == ["cat", "cat"]


def test_lists_and_counts_are_parsed_by_the_cli_and_endpoints(script, bundled):
    assert script("sketchknitter", "generate", *["two", "cats", "and", "a", "bus"], "-o", "out.ndjson") is None
    assert [sketch.category for sketch in read_sketches("out.ndjson")] == ["cat", "cat", "bus"]
    for text, expected in (("cat, bus, owl", ["cat", "bus", "owl", "cat"]), ("2 owls", ["owl", "owl"])):
        assert [sketch["category"] for sketch in Endpoints(bundled).generate(text, 4)["sketches"]] == expected
    with pytest.raises(ValueError, match="maximum of 32"):
        Endpoints(bundled).generate("99 cats")


def test_counted_colors_share_the_noun_that_follows():
    things = parse_prompt("two red and three green apples", ["apple"])
    assert [(thing.quantity, thing.color) for thing in things] == [(2, "red"), (3, "green")]
