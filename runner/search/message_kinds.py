"""What can be told of a message without the documents."""

import re

from runner.core.patterns import lazy_pattern
from runner.search.content_words import content_words
from runner.search.keywords import query_terms
from runner.search.words import is_unspaced, term_set

_SOCIAL = """
    hi hello hey hiya howdy yo good morning nice thanks thank thx cheers ok okay great perfect awesome lovely brilliant
    wonderful helpful lol haha hmm oh wow bye goodbye later sorry never no
    hallo guten danke dank tschüss wiedersehen hola buenos buenas gracias adiós adios bonjour bonsoir salut merci revoir
    ciao buongiorno grazie olá obrigado obrigada bedankt hoi hej cześć dziękuję merhaba teşekkürler
    привет здравствуйте спасибо пока مرحبا شكرا السلام שלום תודה नमस्ते धन्यवाद
    你好 你好吗 您好 谢谢 谢谢你 谢谢您 多谢 再见 早上好 晚上好 好的 こんにちは こんばんは おはようございます
    ありがとう ありがとうございます さようなら 안녕하세요 감사합니다 고맙습니다
"""
# These go with those above. Alone, each may be what is asked about, as a library's "fine" is.
_ALSO_SOCIAL = """
    dear afternoon evening night day weekend today again anyone going doing hope meet appreciate lot cool fine excellent
    super see soon take care mind got worked welcome well morgen tag abend vielen schön geht dir ihnen auf
    días tardes noches muchas estás tal beaucoup ça va mille как дела عليكم
"""
_SOCIAL_WORDS = frozenset(_SOCIAL.split())
# They frame a request, and say nothing of its subject.
_FRAMING = """
    tell give show want need know like help get hi hello hey thanks sorry
    wie was wer wo wann warum welche welcher welches wieviel viele mein meine mir mich ihr man gibt nicht
    qué cómo cuál cuándo cuánto dónde quién mi me es un hay quel quelle comment combien quand je mon
"""
# Four digits or more, but not a year.
_IDENTIFIER = lazy_pattern(r"(?!(?:19|20)\d\d$)(?=(?:\D*\d){4})\w+")
_RECORDS = """
    order ord ticket case booking reservation invoice inv account customer reference ref number no nr id status
    bestellung auftrag rechnung nummer pedido factura número commande facture ordine 订单号 注文番号 주문번호
"""
_FOR_A_PERSON = "talk speak chat connect put through real live person human agent staff someone somebody operator"
_FIRST_PERSON = lazy_pattern(
    r"\b(?:i|my|we|our|ich|mein\w*|wir|mi|mis|quiero|puedo|je|mon|mes|я|мой)\b|[我私]", re.IGNORECASE
)
_YOU_OR_IT = lazy_pattern(r"\b(?:you|your|it|ihr|es|du|vous|usted)\b|[你您]", re.IGNORECASE)
_QUESTION = lazy_pattern(
    r"^\W*(?:what|who|why|when|where|which|how|explain|describe|define|prove|was|wer|warum|wann|wo|welche\w?|wie"
    r"|qu[eé]|qui[eé]n|cu[aá]l|d[oó]nde|qui|quel\w*|pourquoi|qual\w?|chi|кто|что|почему)\b|什么|谁|哪",
    re.IGNORECASE,
)
_PASTIME = lazy_pattern(
    r"\W*(?:(?:please|can you|could you) )*(?:write|compose|make up|tell|sing|give|schreib\w*|erzähl\w*|escrib\w+"
    r"|cuéntame|écris|raconte)(?:[ -](?:me|us|mir|moi))? (?:an?|another|some|ein\w*|un[ae]?) (?:\w+ ){0,2}?"
    r"(?:(?:poem|haiku|sonnet|limerick|song|rap|joke|riddle|essay)s?|story|gedicht|witz|geschichte|poema|chiste|cuento"
    r"|poème|blague)\b|.{0,4}[写讲].{0,12}(?:诗|笑话|故事)",
    re.IGNORECASE,
)
# A hyphen or a slash without spaces is more often part of a date or a code.
_SUM = lazy_pattern(r"\d\s?(?:[+*×÷^=]| [-/x] |% of| times | plus | minus | divided by )\s?\d")
_MATHS = "times plus minus divided equals solve calculate"
_REFERS_BACK = lazy_pattern(
    r"^\W*(?:and|but|or|so|also|then|even|what (?:about|if)|how about|und|aber|y|pero|et|mais|e|那)\b"
    r"|\b(?:it|its|that|this|they|them|their|those|these|one|ones|there|he|she|him|her|his|else|more|instead|same|too"
    r"|das|dafür|davon|es|eso|esto|ça|cela)\b|[那它这呢]|それ|その",
    re.IGNORECASE,
)


def subject_terms(text: str) -> list[str]:
    """The distinct terms that say what a message is about."""
    meaningful = set(content_words(text)) - term_set(_FRAMING)
    return [term for term in dict.fromkeys(query_terms(text)) if term in meaningful]


def is_small_talk(text: str) -> bool:
    """Whether it is nothing but a greeting, thanks or the like."""
    words = re.findall(r"[\w\u0900-\u0963]+", text.lower())
    return not _SOCIAL_WORDS.isdisjoint(words) and set(subject_terms(text)) <= term_set(_SOCIAL + _ALSO_SOCIAL)


def asks_something(text: str) -> bool:
    """Whether documents could have an answer to it. A greeting, a bare yes, an address or a call for staff does not."""
    words = " ".join(word for word in text.split() if "@" not in word)
    subject = [term for term in subject_terms(words) if not term.isdigit() and term not in term_set(_FOR_A_PERSON)]
    return bool(subject) and not (is_small_talk(words) or records_asked_for(words)) and pastime_topic(words) is None


def records_asked_for(text: str) -> list[str]:
    """The terms that identify a record, if the message says no more than that, as "order 2317" does."""
    subject = subject_terms(text)
    identifiers = [term for term in subject if _IDENTIFIER.fullmatch(term)]
    rest = (term for term in subject if term not in identifiers)
    if identifiers and all(term in term_set(_RECORDS) or (len(term) == 1 and term.isascii()) for term in rest):
        return identifiers
    return []


def pastime_topic(text: str) -> list[str] | None:
    """For a request for a poem, a joke or a sum, the terms of its topic. None for any other message."""
    subject = subject_terms(text)
    if _SUM.search(text) and all(term.isdigit() or len(term) == 1 or term in term_set(_MATHS) for term in subject):
        return []
    if found := _PASTIME.match(text):
        return subject_terms(text[found.end() :])
    return None


def is_general_question(text: str) -> bool:
    """Whether it is a question of the kind put to an encyclopaedia, with no I, you or it."""
    return bool(_QUESTION.search(text)) and not is_personal(text) and not _YOU_OR_IT.search(text)


def is_personal(text: str) -> bool:
    return bool(_FIRST_PERSON.search(text))


def is_new_request(text: str) -> bool:
    """Whether it names enough to stand alone. Pairs of characters are not words, so they are not counted."""
    return sum(not is_unspaced(term) and term.isalpha() for term in subject_terms(text)) > 1


def refers_back(text: str) -> bool:
    return bool(_REFERS_BACK.search(text))
