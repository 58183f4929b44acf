"""Finds a name in a claim that its evidence does not bear out."""

import re
from difflib import SequenceMatcher
from itertools import pairwise

from runner.search.content_words import content_words

_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_\u3040-\u30ff\u3400-\u9fff]+|\d+|[.:!?|\"“„(·]")
_OPENS = frozenset('.:!?|"“„(')
# An answer gives these a capital when it says where it read something.
_NO_NAMES = frozenset({"AM", "PM", "FAQ", "Policy", "Guide", "Manual", "Handbook", "Section", "Page", "Source"})
_GERMAN = re.compile(r"\b(?:der|das|und|ist|sind|wird|werden|wurden?|nicht|von|für|eine[mnrs]?|dem|den|Sie|im|zu)\b")
_GERMAN_NOUN = re.compile(r"(?:ung|heit|keit|schaft|tion|tät)(?:en)?$|^Ihnen$|^Ihre[mnrs]$")
# Chinese has no capitals. Foreign names are spelt with a small set of characters, and places and firms end alike.
_SOUNDS = (
    "阿埃艾爱安奥澳巴拜班邦保鲍贝本比彼伯博勃布查达戴丹道德登迪蒂丁顿多厄恩尔法菲费芬佛夫弗福盖甘冈戈哥格根古哈海汉豪赫亨"
    "华怀霍基吉加贾杰捷金卡凯坎康考柯科克肯库夸奎拉莱赖兰朗劳勒雷蕾黎里理利莉丽列林琳隆卢鲁路伦罗洛马玛迈麦曼梅蒙米密摩莫"
    "默姆穆纳娜奈南内尼妮宁纽努诺欧帕潘佩彭皮珀普奇齐乔切琼丘萨塞赛桑瑟森沙莎舍圣施史舒斯丝苏索塔泰坦汤唐特提廷图托瓦威韦"
    "维温文沃乌伍西希锡夏谢辛休逊雅亚耶伊因英尤约泽扎詹兹佐"
)
_HAN_NAME = re.compile(
    rf"[{_SOUNDS}·]{{3}}|^[{_SOUNDS}]{{2}}$|[\u30a1-\u30fc]{{3}}|·|.(?:[国洲省市州县京]|公司|大学|银行)"
    r"|^[王李张刘陈杨赵黄吴徐孙朱郭].{1,2}$"
)


class Words:
    """The words of a text, for asking about many."""

    def __init__(self, text: str) -> None:
        self._lowered, self._terms = text.lower(), set(content_words(text))

    def lack(self, word: str, german: bool) -> bool:
        # German joins and inflects words, so there the start of one is enough.
        if german and word.lower()[: max(4, len(word) - 2)] in self._lowered:
            return False
        return not self._terms.issuperset(content_words(word))


def unfounded_name(claim: str, evidence: str, passage: str, known: Words) -> bool:
    """Whether the claim has a name that is not `known`, or one that stands where the evidence has another."""
    in_claim, in_evidence = Words(claim), Words(evidence)
    said, written = _TOKEN.findall(claim), _TOKEN.findall(evidence)
    german = len(set(_GERMAN.findall(f"{claim} {evidence}"))) > 1
    new = [word for word in _names(said, german) if known.lack(word, german)]
    if german:
        # Every noun has a capital, so a new one counts only if another has gone from beside the same word.
        lost = [word for word in _names(["", *written], german) if in_claim.lack(word, german)]
        new = [word for word in new if _neighbours(said, [word]) & _neighbours(written, lost)]
    if new:
        return True
    matcher = SequenceMatcher(None, [word.lower() for word in said], [word.lower() for word in written], autojunk=False)
    for change, start, end, their_start, their_end in matcher.get_opcodes():
        ours, theirs = said[start:end], written[their_start:their_end]
        if change != "replace":
            continue
        if _swaps_han_name("".join(ours), "".join(theirs), claim, evidence):
            return True
        if len(ours) > 4 or len(theirs) > 4:
            continue
        # With a word before them, the first of a sentence is looked at too.
        came = [word for word in _names(["", *ours], german) if in_evidence.lack(word, german)]
        gone = [word for word in _names(["", *theirs], german) if in_claim.lack(word, german)]
        is_name = their_start > 0 or (len(written) > 1 and not german and _is_name(written, 1))
        if came and any(is_name or _is_named_in(word, passage) for word in gone):
            return True
    return False


def _names(words: list[str], german: bool) -> list[str]:
    return [
        word
        for index, word in enumerate(words)
        if _is_name(words, index) and not (german and _GERMAN_NOUN.search(word))
    ]


def _neighbours(words: list[str], chosen: list[str]) -> set[tuple[str, str]]:
    pairs = list(pairwise(words))
    before = {(first, "") for first, second in pairs if second in chosen}
    return before | {("", second) for first, second in pairs if first in chosen}


def _is_name(words: list[str], index: int) -> bool:
    word = words[index]
    if len(word) < 2 or word.islower() or not any(map(str.isupper, word)) or word in _NO_NAMES:
        return False
    # The first word of a sentence has a capital anyway.
    return not word[1:].islower() or (index > 0 and words[index - 1] not in _OPENS)


def _is_named_in(word: str, passage: str) -> bool:
    return word[0].isupper() and bool(re.search(rf"[\w,] {re.escape(word)}\b", passage))


def _swaps_han_name(ours: str, theirs: str, claim: str, evidence: str) -> bool:
    if not (1 < len(ours) <= 12 and 1 < len(theirs) <= 12) or ours in evidence or theirs in claim:
        return False
    return bool(_HAN_NAME.search(ours) or _HAN_NAME.search(theirs))
