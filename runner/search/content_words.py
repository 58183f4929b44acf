"""The words that tell one short text from another, for comparing them without an index."""

from runner.search.words import term_set, terms

_FUNCTION_WORDS = """
    a an the and or but if then so than that this these those there here it its is are was were be been being am do does
    did has have had will would shall should can could may might must of in on at to for from by with as into about
    i me my we us our you your he him his she her they them their who whom which what when where how also any some
    all each just very yes please s t ll re ve d m
    der die das den dem des ein eine einer eines einem einen und oder ist sind waren wird werden wurde wurden
    haben hatte im zu zum zur von vom mit für auf aus bei als auch sich sie er es wir ich ihr ihre dass kann können
    le la les un une du de et ou est sont au aux en dans pour par sur que qui vous nous il elle l
    el los las una y o del al con por para se su sus
"""


def content_words(text: str) -> list[str]:
    """The text's `terms`, in order, without function words."""
    common = term_set(_FUNCTION_WORDS)
    return [term for term in terms(text) if term not in common]
