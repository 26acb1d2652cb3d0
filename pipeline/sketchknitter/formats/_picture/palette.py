"""The soft fill colour of each category and template name."""

import zlib

from sketchknitter.categories import normalize_category

_RED, _ORANGE, _YELLOW, _GREEN, _TEAL = "#f7867c", "#ffb870", "#ffe27a", "#a9dc93", "#8fdbd0"
_BLUE, _PURPLE, _PINK = "#9cc7f5", "#c6aeed", "#ffbdd3"
_DEFAULT_COLORS = (_ORANGE, _YELLOW, _GREEN, _TEAL, _BLUE, _PURPLE, _PINK)
_NAMES = {
    _RED: """
        apple, backpack, balloon, barn, bowtie, bottlecap, canoe, car, cherry, crab, crayon, drill, drums,
        fire hydrant, firetruck, gift, heart, hot air balloon, ladybug, lighter, lighthouse, lipstick, lobster,
        mailbox, megaphone, motorbike, mouth, mushroom, pliers, rose, santa claus, screwdriver, stop sign,
        strawberry, candy cane, firefighter, beach ball, bunting, yarn, wheelbarrow, boot, scarf, slide, telephone,
        tractor, train, watermelon""",
    _ORANGE: """
        basketball, butterfly, campfire, carrot, cat, fireplace, fish, fox, helmet, matches, planet, saxophone,
        starfish, tent, tiger, truck""",
    _YELLOW: """
        full moon, chick, banana, bee, bell, bulldozer, bus, candle, chandelier, cheese, corn, crown, duck,
        flashlight, floor lamp, key, lantern, lemon, light bulb, lightning, moon, pencil, pineapple, ring,
        school bus, smiley face, star, streetlight, submarine, sun, sunflower, trombone, trophy, trumpet""",
    "#f5cd84": """
        The Mona Lisa, beach, bread, broom, camel, cookie, giraffe, hamburger, hamster, harp, hot dog, island, lion,
        map, peanut, picture frame, pizza, sandwich, taco, treasure chest, beehive, haystack, sandbank, sandcastle,
        scarecrow, dog""",
    _GREEN: """
        elf, wreath, asparagus, broccoli, bush, cactus, caterpillar, crocodile, dinosaur, dragon, frog, garden,
        garden hose, grass, house plant, leaf, lizard, palm tree, parrot, peas, sea turtle, snake, string bean,
        tree, treehouse""",
    "#7fc795": "blackboard, christmas tree, pine tree, seaweed, wine bottle",
    "#cfe38b": "alien, avocado, camouflage, hill, lily pad, pear, tennis racquet",
    _TEAL: """
        scooter, grandpa, book stack, alarm clock, bicycle, bucket, calculator, camera, cooler, dragonfly,
        flip flops, headphones, hexagon, mermaid, paint can, peacock, radio, scissors, seahorse, skateboard,
        snorkel, suitcase, teapot, toothbrush, toothpaste, triangle, van, birdhouse, bowl, watering can, wristwatch""",
    _BLUE: """
        prince, earth, man, pram, bird, blueberry, book, boy, cell phone, circle, cup, dolphin, flag, hat,
        helicopter, hot tub, jacket, line, marker, mug, ocean, pants, passport, pickup truck, police car, pond,
        pool, rain, river, knight, shoe, shorts, sleeping bag, speedboat, t-shirt, waterslide, whale, flying bird,
        puddle, farmer""",
    "#dcecfc": """
        airplane, bathtub, cloud, computer, cruise ship, diamond, diving board, eye, eyeglasses, fan, hourglass,
        hurricane, igloo, laptop, rocket, sink, skyscraper, snowflake, syringe, television, wine glass, fishbowl,
        glass, jar, window, iceberg, bubble""",
    _PURPLE: """
        teacher, grandma, blackberry, bracelet, couch, feather, fireworks, flying saucer, game controller, grapes,
        king, kite, magic wand, monster, music note, necklace, octagon, octopus, onion, parachute, roller coaster,
        square, stereo, sweater, umbrella, vase, witch, wizard, yoga, zigzag, rug, queen""",
    _PINK: """
        single bed, woman, blanket, bed, birthday cake, bow, brain, cake, candy, clown, cupcake, donut, dress,
        eraser, fairy, flamingo, flower, girl, ice cream, jellyfish, lollipop, pig, popsicle, princess, purse,
        rainbow, rollerskates, sock, squiggle, stitches, tulip, underwear, worm""",
    "#f3dcf7": "angel, pillow, unicorn",
    "#ffd5b5": """
        arm, baby, bandage, ear, elbow, face, finger, foot, hand, house, knee, leg, nose, person, pirate, seashell,
        toe, windmill""",
    "#f0a18f": "brick wall, coral, doghouse, flower pot, sailboat, school, sled, steak, volcano",
    "#e3bf94": """
        The Great Wall of China, baseball bat, basket, bench, boomerang, bridge, chair, deer, door, dresser,
        fence, guitar, hockey stick, kangaroo, ladder, paintbrush, potato, rake, see saw, snail, stairs, swing set,
        fishing rod, acorn, crib, rowboat, shed, table, box, nest, open basket, shelf, tree stump""",
    "#cfa27c": """
        ant, bear, beard, belt, cello, gingerbread man, goatee, hedgehog, horse, monkey, moustache, owl,
        pirate ship, rifle, scorpion, sloth, squirrel, teddy-bear, turkey, violin, branch, log""",
    "#fbefd5": """
        baseball, bone, calendar, chicken, church, clock, coffee cup, compass, cow, egg, envelope, goat, llama,
        postcard, rabbit, sheep, skull""",
    "#f1f4f9": """
        ambulance, astronaut, dishwasher, ghost, hospital, panda, power outlet, snowman, soccer ball, spider web,
        chef, doctor, goal, cage, spreadsheet, swan, toilet, tooth, washing machine, zebra, plate""",
    "#ccd4df": """
        The Eiffel Tower, aircraft carrier, animal migration, axe, castle, ceiling fan, elephant, fork, golf club,
        hammer, jail, keyboard, knife, koala, microwave, mosquito, mouse, nail, oven, paper clip, rhinoceros, robot,
        tower, saw, seal, shovel, spoon, stethoscope, stove, sword, toaster, tornado, cave, rain cloud, road, rock""",
    "#a5b1c4": """
        anvil, bat, binoculars, cannon, clarinet, dumbbell, frying pan, hockey puck, microphone, ninja, penguin,
        piano, anchor, cauldron, raccoon, remote control, shark, spider, traffic light, wheel, wolf""",
    "#c5c1e0": "cliff, gravestone, hippo, mountain",
    "#ffa657": "pumpkin",
}
CATEGORY_COLORS = {normalize_category(name): color for color, names in _NAMES.items() for name in names.split(",")}


def get_category_color(category: str | None) -> str:
    """Return the colour of `category`. An unlisted name gets one by its checksum, which is the same in every run."""
    key = normalize_category(category or "")
    return CATEGORY_COLORS.get(key) or _DEFAULT_COLORS[zlib.crc32(ascii(key).encode()) % len(_DEFAULT_COLORS)]
