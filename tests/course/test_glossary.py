"""The glossary's coverage of the displayed terms, and its search."""

import re

import pytest

from snaketd.algorithms.registry import METHODS, OPTIONS
from snaketd.course.glossary import find_mentioned_terms, load_glossary, search_glossary
from snaketd.screens.watch.panels import PANELS
from tests.helpers import ROOT

NAMES = {name.casefold() for entry in load_glossary() for name in entry.names}
SYMBOLS = {symbol for entry in load_glossary() for symbol in entry.symbols}


def find_undefined_terms(labels):
    return {label for label in labels if label not in SYMBOLS and label.casefold() not in NAMES}


def test_every_greek_letter_has_an_entry():
    files = [
        path
        for directory in ("snaketd", "screens", "assets")
        for path in (ROOT / directory).rglob("*")
        if path.suffix in (".py", ".toml", ".md")
        and path.name != "agent_names.toml"  # students' identifiers, which are not displayed
    ]
    letters = set(re.findall("[Α-ω∇]", "".join(path.read_text("utf-8") for path in files)))
    assert "γ" in letters and letters - SYMBOLS == set()


def test_every_setting_method_and_panel_has_an_entry():
    option_symbols = [option.symbol for option in OPTIONS.values()]
    assert find_undefined_terms([*OPTIONS, *option_symbols]) == set()
    assert find_undefined_terms([*METHODS, *(method.title for method in METHODS.values())]) == set()
    assert find_undefined_terms(panel.CAPTION for panel in PANELS) == set()


def test_entry_has_short_definition_and_chinese_term():
    for entry in load_glossary():
        assert len(re.split(r"[.?] ", entry.definition)) <= 2, entry.term
        assert all(re.search("[一-鿿]", term) for term in entry.chinese_terms), entry.term


def test_search_ranks_exact_name_or_symbol_first():
    for entry in load_glossary():
        for name in (*entry.names, *entry.symbols, entry.chinese_terms[0]):
            assert search_glossary(name)[0] == entry, name


@pytest.mark.parametrize(
    ("query", "expected_term"),
    [
        *(
            (query, "discount")
            for query in ("gamma", "γ", "折扣", " GAMMA ", "ｇａｍｍａ", "𝛾", "disc")
        ),
        ("ϵ", "ε-greedy"),
        ("s’", "state"),
        ("Q(s,a)", "action value"),
        ("q learning", "Q-learning"),
        ("学习率", "step size"),
        ("surprise", "TD error"),
    ],
)
def test_search_finds_term_from_query_variants(query, expected_term):
    assert search_glossary(query)[0].term == expected_term


def test_mentioned_terms_match_whole_words_symbols_first():
    terms = [entry.term for entry in find_mentioned_terms("Targets: a γλ, then prune Quit")]
    assert terms == ["discount", "trace decay", "target"]
