"""`str.translate` tables that replace the program's glyphs on ASCII-only terminals.

Other characters, such as those in users' state names, are unchanged.
"""


def _braille_to_ascii(bits: int) -> str:
    top, bottom = bits & 0x1B, bits & 0xE4
    return ":" if top and bottom else "'" if top else "." if bottom else " "


# Each entry is one ASCII character followed by the glyphs that it replaces.
_CHAR_FALLBACKS = """
    -─━═╌┄−–—▔╸╺ |│┃║▏▕▎▊┊ +┌┐└┘╭╮╰╯├┤┬┴┼╔╗╚╝ #█▉▇▆▅▀■▌▐▓▋▍ =▄▃▒ _▂▁ :░
    ^▴↑▲⇡ v▾↓▼⇣ <◂◀← >▸▶→ o○◉ *●★◆×• .·… ~≈∞∝ 2² %↕↔±
    aα eε gγ lλ dδ pπ SΣ PΠ D∇ kκ tτ hθ V√ y✓ x✗
    s♠ h♥ c♣ d♦ &☻
"""
# Each entry is one glyph followed by its replacement, for text whose width may change.
_WORD_FALLBACKS = """
    αalpha εeps γgamma λlambda δdelta πpi κkappa τtau θtheta √sqrt
    Σsum Πprod ∞inf ….. ²^2 ±+- →-> ←<-
"""
SINGLE_CHAR_FALLBACK_TABLE = {
    ord(glyph): entry[0] for entry in _CHAR_FALLBACKS.split() for glyph in entry[1:]
}
SINGLE_CHAR_FALLBACK_TABLE |= {0x2800 + bits: _braille_to_ascii(bits) for bits in range(256)}
ASCII_FALLBACK_TABLE = (
    SINGLE_CHAR_FALLBACK_TABLE
    | {ord(entry[0]): entry[1:] for entry in _WORD_FALLBACKS.split()}
    | {ord("∇"): "grad "}
)
