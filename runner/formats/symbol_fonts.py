"""The characters that Symbol, Wingdings and their relatives show for each code."""

# For each font, runs of characters by the code of the first. Of the picture fonts, only what carries meaning in a text.
_RANGES = {
    "symbol": {
        0x21: "!∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}~",
        0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪",
        0xF1: "⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭",
    },
    "wingdings": {
        0x21: "✏✂✁👓🔔📖🕯☎✆✉✉📪📫📬📭📁📂📄🗏🗐🗄⌛⌨🖰🖲💻🖴💾💾✇✍✍✌👌👍👎☜☞☝☟🖐☺😐☹💣☠🏳🏱✈☼💧❄✝✞✝✠✡☪☯ॐ☸",
        0x5E: "♈♉♊♋♌♍♎♏♐♑♒♓&&●❍■☐☐❑❒⬧⧫◆❖⬥☒⮹⌘❀✿❝❞",
        0x80: "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿",
        0x9E: "·•▪○○○◉◎❍▪☐✦✦★✶✴✹✵⯐⌖⟡⌑⯑✪✰🕐🕑🕒🕓🕔🕕🕖🕗🕘🕙🕚🕛↲↳↰↱⬑⬏⬐⬎",
        0xD5: "⌫⌦⮘➢⮙⮛⮈➲⮉⮋←→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩⬄⇳⬁⬀⬃⬂▭▫✗✓☒☑",
    },
    "wingdings 2": {
        0x27: "☎",
        0x4F: "✗✓☒☑☒☒⮾⮿⦸⦸",
        0x69: "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿",
        0x95: "••●●○○○◉⊙⦿▪■■■☐☐☐☐",
        0xEA: "★★",
    },
    "wingdings 3": {0x21: "←→↑↓↖↗↙↘", 0x70: "▲▼△▽◀▶◁▷◣◢◤◥◂▸▴"},
    "webdings": {0x33: "◀▶▲▼", 0x61: "✓", 0x63: "☐", 0x67: "■", 0x6E: "●", 0x72: "✗"},
    "zapf dingbats": {0x33: "✓✔✕✖✗✘", 0x48: "★", 0x6C: "●❍■❏❐❑❒▲▼◆❖"},
    "marlett": {0x61: "✓✓", 0x72: "✗"},
    "mt extra": {0x4B: "…⋯⋮⋰⋱", 0x68: "ℏ", 0x6C: "ℓ"},
}
_FONTS = {
    font.replace(" ", ""): {0x20: " "} | {at: one for first, run in ranges.items() for at, one in enumerate(run, first)}
    for font, ranges in _RANGES.items()
}
_FONTS |= {"symbolmt": _FONTS["symbol"], "monotypesorts": _FONTS["zapfdingbats"]}


def symbol_table(font: str) -> dict[int, str] | None:
    return _FONTS.get(font.partition(";")[0].lower().replace(" ", "").strip("'\""))
