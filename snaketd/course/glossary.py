"""The glossary of assets/glossary.toml: loading, searching, and finding its terms in a text."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache

from snaketd.files import read_asset


@dataclass(frozen=True)
class GlossaryEntry:
    """One term of the glossary."""

    term: str
    symbols: tuple[str, ...]
    aliases: tuple[str, ...]
    chinese_terms: tuple[str, ...]  # the usual term comes first
    definition: str

    @property
    def names(self) -> tuple[str, ...]:
        """The term and its aliases."""
        return self.term, *self.aliases


@cache
def load_glossary() -> tuple[GlossaryEntry, ...]:
    """Return the glossary's entries in file order. Cached."""
    return tuple(
        GlossaryEntry(
            term,
            tuple(table.get("symbols", ())),
            tuple(table.get("also", ())),
            tuple(table["chinese"]),
            " ".join(table["meaning"].split()),
        )
        for term, table in tomllib.loads(read_asset("glossary.toml")).items()
    )


def search_glossary(query: str) -> list[GlossaryEntry]:
    """Return the entries that match `query`, best first, or all entries if `query` is blank.

    A symbol ranks highest, then a name, part of a name, and words of the definition.
    """
    # Chinese keyboards type full-width letters, and text from slides has ϵ, 𝛾 and curly primes.
    normalized_query = re.sub("[’′]", "'", unicodedata.normalize("NFKC", query)).strip()
    if not normalized_query:
        return list(load_glossary())
    ranks = {entry: _compute_match_rank(entry, normalized_query) for entry in load_glossary()}
    matches = [entry for entry, rank in ranks.items() if any(rank)]
    return sorted(matches, key=ranks.__getitem__, reverse=True)


def _compute_match_rank(entry: GlossaryEntry, query: str) -> tuple[bool, ...]:
    """Return a sort key for how well `entry` matches `query`; a higher key is a better match.

    The key has one boolean per criterion, most specific first. All are false if nothing matches.
    """
    names = [_normalize_term(name) for name in (*entry.names, *entry.chinese_terms, *entry.symbols)]
    normalized_query = _normalize_term(query)
    searchable_text = " ".join([*names, _normalize_term(entry.definition)])
    return (
        query in entry.symbols,
        normalized_query == names[0],
        normalized_query in names,
        query.partition("(")[0] in entry.symbols,  # "Q(s,a)" matches the symbol Q
        normalized_query.removesuffix("s") in names,
        names[0].startswith(normalized_query),
        any(name.startswith(normalized_query) for name in names),
        any(normalized_query in name for name in names),
        all(word in searchable_text for word in normalized_query.split()),
    )


def _normalize_term(text: str) -> str:
    return text.casefold().replace("-", " ").replace("_", " ")


def find_mentioned_terms(text: str) -> list[GlossaryEntry]:
    """Return the glossary entries whose symbol, term or alias occurs in `text`.

    Entries matched by symbol come first, because symbols are the hardest to guess.
    """
    padded_text = f" {_normalize_words(text)} "
    symbol_matches = [
        entry
        for entry in load_glossary()
        if any(_contains_symbol(text, symbol) for symbol in entry.symbols)
    ]
    name_matches = [
        entry
        for entry in load_glossary()
        if any(
            f" {_normalize_words(name)}{suffix} " in padded_text
            for name in entry.names
            for suffix in ("", "s")
        )
    ]
    return list(dict.fromkeys([*symbol_matches, *name_matches]))


def _normalize_words(text: str) -> str:
    return " ".join(re.findall(r"[\w+]+", text.casefold()))


def _contains_symbol(text: str, symbol: str) -> bool:
    """Return whether `text` contains `symbol`.

    An ASCII symbol must not be part of a word. A single lowercase ASCII letter or "A" never
    matches.
    """
    if not symbol.isascii():
        return symbol in text
    if re.fullmatch("[a-zA]", symbol):  # more likely a key name or the article "A"
        return False
    return symbol in text and bool(re.search(f"(?<![A-Za-z]){re.escape(symbol)}(?![A-Za-z])", text))
