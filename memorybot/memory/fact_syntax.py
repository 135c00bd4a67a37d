"""What the wording of a fact tells without a model: its subject, whether it is an instruction, and where it matters."""

import re

from memorybot.types import Fact

_COMMAND = re.compile(
    r"""(?:please\s)?(?:to\s)?(?:always|never|from\snow\son|answer|reply|respond|speak|talk|write|use|avoid|keep|be
        |do\snot|don['’]t|no|only|stop|(?:call|address|give|show)\sme|you\s(?:should|must)
        |I\s(?:want|would\slike|like|prefer)\s(?:you\sto|(?:\w+\s){0,2}(?:answers|replies|responses))
        |(?:\S+\s)?(?:toujours|immer|siempre|sempre|всегда))\b""",
    re.IGNORECASE | re.VERBOSE,
)
# "Answer to my bank's question is Rex" and "Never been to Japan" only look like one.
_STATEMENT = re.compile(
    r"(?:answer|reply|talk|use|no|only)\b(?:(?! (?:if|when|that|which|unless|as) ).)* (?:is|are|was)\b"
    r"|(?:always|never) (?:been|had|seen|met|\w{3,}ed)\b",
    re.IGNORECASE,
)
_FOR_GOOD = re.compile(
    r"""\b(always|never|from\snow|in\s(the\s)?future|going\sforward|whenever|prefer|stop|answers|replies|call\sme
        |(answer|reply|respond|speak)\s(\w+\s){0,2}in|toujours|jamais|désormais|immer|nie|ab\sjetzt|siempre|nunca
        |sempre|mai|всегда|никогда)\b|总是|以后|不要|常に|今後|항상|앞으로""",
    re.IGNORECASE | re.VERBOSE,
)
# Only what a person has one of: a second allergy must not replace the first.
_ONE_OF = "name|address|number|code|password|pin|birthday|age|e-?mail|job|employer|time ?zone|size|height|weight|city"
_SEVERAL = "daughter|son|child|kid|sister|brother|cousin|friend|colleague|neighbou?r|dog|cat"
_PLACE = r"(?:(?:the )?(?-i:[^\W\da-z])[^\d]*$|(?!night|home|weekends)\w+\W*$)"  # a name, or one word
_LANGUAGE = r"(?:\w+(?:ish|an|ese|ch|ic)|Greek|Thai|Hindi|Urdu|Hebrew|Latin|Welsh)\b"
_SUBJECTS = [
    (re.compile(pattern, re.IGNORECASE), subject)
    for pattern, subject in [
        (r"I(?: am|['’]m| have|['’]ve)?(?: now| just)? (?:live in|living in|moved to) " + _PLACE, "home"),
        (r"I(?: now)? work (?:at|for) " + _PLACE, "employer"),
        (r"I(?: now)? work as ", "job"),
        (r"I(?: am|['’]m) \d+(?: years old|\W*$)", "age"),
        (r"(?:please |always )*(?:call|address) me ", "form of address"),
        (r"(?:please |always |from now on,? )*(?:answer|reply|respond)(?: only)? in " + _LANGUAGE, "answer language"),
        (r"my (?:new )?(wife|husband|partner|boss|doctor) is (?:called|named) ", r"\1's name"),
        (
            rf"(?:my|our|the) (?:new )?(?!(?:{_SEVERAL})\b)"
            rf"((?:[\w'’-]+ ){{0,3}}(?:{_ONE_OF})|favou?rite(?: \w+){{1,2}}?) is ",
            r"\1",
        ),
    ]
]
_SYNONYMS = {
    frozenset(name.split()): frozenset({"home"})
    for name in ("city", "home city", "residence", "place residence", "location", "city residence", "where lives")
}
# Under such a subject alone, a second value is one more and not a change.
_MANY_VALUED = frozenset(
    """allergy allergies food intolerance medication medical condition health interest interests hobby hobbies child
    children pet pets friend sibling preference preferences likes dislikes instruction""".split()
)
_FILLER = frozenset("i m my our s user users is am are have ve in to at as of a an the now just new current".split())
_VERBS = frozenset("live lives living moved work works called named".split())

# An embedder sees nothing between "allergic to nuts" and "a cake recipe". It does between that and "food".
_AREAS = [
    (re.compile(rf"\b(?:{signs})", re.IGNORECASE), topics.split("|"))
    for signs, topics in [
        (
            "allerg|intoleran|vegan|vegetarian|pescetarian|gluten|lactose|co?eliac|diabet|halal|kosher|diet|eat|food"
            "|anaphyla|(pea)?nuts?\\b|shellfish|dairy",
            "food, cooking, a meal, dinner, lunch, a snack or a restaurant"
            "|recipe with chicken, pasta, vegetables, salad or sauce"
            "|recipe for cake, cookies, chocolate dessert or baking",
        ),
        (
            "allerg|asthma|diabet|pregnan|medic|prescri|injur|knee|back pain|blood|surgery|arthritis|migraine",
            "health, medicine, a symptom, exercise, pain or a workout",
        ),
        (r"live in|living in|moved to|home\b|city|residence|time ?zone", "weather, a trip, nearby, local|where I live"),
        (r"work (as|at|for)\b|job|employer|profession|occupation", "job, career, CV, salary, an interview"),
        (r"(son|daughter|child|children|kids?|wife|husband|partner)\b", "children, family, a gift, school, bedtime"),
        (r"(dog|cat|pet|puppy|kitten)s?\b", "pets, a vet"),
        (r"(car|drive)\b", "car, driving, tyres, a garage"),
        ("linux|windows|macos|laptop|macbook", "computer, install software"),
    ]
]


def is_instruction(text: str) -> bool:
    return bool(_COMMAND.match(text)) and not _STATEMENT.match(text)


def may_hold_instruction(message: str) -> bool:
    """Whether a message may ask for something from now on, and not for one answer only."""
    return bool(_FOR_GOOD.search(message))


def subject_of(text: str) -> str:
    """The subject that a fact's wording shows, or "". A fact without one replaces no other."""
    for pattern, subject in _SUBJECTS:
        if found := pattern.match(text):
            return found.expand(subject).lower()
    return ""


def subject_key(fact: Fact) -> frozenset[str]:
    words = _words(fact.subject or fact.value)
    return words | _words(fact.value) if words <= _MANY_VALUED else _SYNONYMS.get(words, words)


def say_the_same(one: Fact, other: Fact) -> bool:
    """Whether two facts on one subject have the same value, as "Porto" and "I live in Porto" do."""
    given = _words(f"{one.subject} {other.subject}") | _VERBS | _FILLER
    first, second = (
        [word for word in re.findall(r"\w+", fact.value.casefold()) if word not in given] for fact in (one, other)
    )
    return first == second


def topics_of(fact: Fact) -> list[str]:
    """The kinds of request for which the fact matters."""
    usual = [topic for signs, topics in _AREAS if signs.search(str(fact)) for topic in topics]
    return [*filter(None, [fact.topics]), *usual]


def _words(text: str) -> frozenset[str]:
    words = frozenset(re.findall(r"\w+", text.casefold().replace("_", " ")))
    return words - _FILLER or words
