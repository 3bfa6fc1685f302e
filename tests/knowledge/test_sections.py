import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from recalld_core.markdown import plain, structure_of
from recalld_knowledge.cutting import WINDOW
from recalld_knowledge.sections import split

PIECES = ["# A\n", "## B\n", "C\n---\n", "```\n", "- x\n", "> q\n", "\n", "---\n", "k: v\n", "word " * 90, "字" * 700]
DOCUMENTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=30).map("".join)


def outline(content):
    return [(section.heading, section.level) for section in split(content)]


def prose(chance, words):
    return " ".join("".join(chance.choices("aeioustrn", k=chance.randint(2, 8))) for _ in range(words)) + "."


def test_a_hash_in_code_quotes_or_front_matter_is_no_heading():
    content = (
        "---\n# a comment\ntitle: x\n---\n# One\n\n```sh\n# install\n```\n\n~~~\n## x\n~~~\n\n    # indented\n\n"
        "> # quoted\n\n- ```\n  # listed\n  ```\n\n`[[Other]]` #tag\n\nTwo\n---\n\nText.\n"
    )
    assert outline(content) == [("One", 1), ("Two", 2)]


@pytest.mark.parametrize(
    "nested", ["".join(f"{'  ' * depth}- x\n" for depth in range(30)), "- " * 30 + "x\nlazy\n---\n"]
)
def test_a_deeply_nested_list_hides_no_heading_and_makes_none(nested):
    assert outline(f"# One\n{nested}\n# Two\n") == [("One", 1), ("Two", 1)]


def test_front_matter_may_start_with_a_key_that_starts_with_a_sign():
    assert outline("---\n$schema: x\n# a comment\n---\n# One\n\nText.\n") == [("One", 1)]


def test_text_between_two_rules_is_not_front_matter():
    assert outline("---\n\n# Title\n\nNote: x\n\n---\n") == [("", 0), ("Title", 1)]


def test_a_section_knows_the_headings_above_it_and_a_bare_parent_is_no_hit():
    sections = split("# A\n\n## B\n\nText.\n\n### C\n\n## D\n")
    assert [(s.path, s.searchable) for s in sections] == [
        ("A", False),
        ("A > B", True),
        ("A > B > C", True),
        ("A > D", True),
    ]


def test_a_heading_too_long_for_a_path_stays_searchable():
    assert [section.searchable for section in split(f"# {'word ' * 100}\n## Child\n")] == [True, True]


@given(DOCUMENTS)
def test_sections_are_bounded_add_up_and_are_the_same_however_the_file_was_saved(content):
    shapes = []
    for saved in (content, content.replace("\n", "\r\n"), "\ufeff" + content.replace("\n", "\r\n")):
        sections = split(saved)
        assert "".join(section.content for section in sections) == saved
        assert all(saved.startswith(section.content, section.start) for section in sections)
        assert all(0 < len(plain(section.content)) <= 2 * WINDOW for section in sections)
        assert len({section.key for section in sections}) == len(sections)
        shapes.append([section._replace(start=0, content=plain(section.content)) for section in sections])
    assert shapes[0] == shapes[1] == shapes[2]


def test_a_short_section_stays_whole_and_a_long_one_is_cut_outside_its_code():
    chance = random.Random(1)
    assert len(split(f"# A\n\n{prose(chance, 80)}\n\n{prose(chance, 80)}\n")) == 1
    code = f"```\n{prose(chance, 60)}\n\n{prose(chance, 60)}\n```\n"
    sections = split(f"# A\n\n{prose(chance, 100)}\n\n{code}\n{prose(chance, 150)}\n")
    assert code in sections[1].content


def test_one_giant_line_is_cut_between_sentences():
    chance = random.Random(2)
    sections = split(" ".join(prose(chance, 15) for _ in range(500)))
    assert len(sections) > 30
    assert all(section.content.rstrip().endswith(".") for section in sections)


@pytest.mark.parametrize(("words", "gap", "most"), [(90, "\n\n", 1.05), (15, "\n\n", 1.8), (15, " ", 1.8)])
def test_an_edit_changes_about_one_chunk_of_a_text_without_headings(words, gap, most):
    chance = random.Random(3)
    parts = [prose(chance, chance.randint(words * 2 // 3, words * 3 // 2)) for _ in range(100)]
    before = {section.key for section in split(gap.join(parts))}
    changed = []
    for place, part in enumerate(parts):
        edited = [*parts[:place], f"{part[:-1]} and a few more words.", *parts[place + 1 :]]
        changed.append(len({section.key for section in split(gap.join(edited))} - before))
    assert min(changed) == 1
    assert sum(changed) / len(changed) <= most


LIST_LINES = [
    "- x",
    "* `y`",
    "2. z",
    "  - in",
    "- ```",
    "  ```",
    "```",
    "# A",
    "  # B",
    "- # C",
    "---",
    "text",
    "",
    "> - q",
]


@given(st.lists(st.sampled_from(LIST_LINES + ["- x"] * 4), max_size=25))
def test_passing_over_list_items_loses_no_heading_or_fence(lines):
    text = "\n".join(["Start", "", *lines, ""])
    tokens = MarkdownIt("commonmark").parse(text)
    _, _, headings, fences = structure_of(text)
    found = sorted(text.count("\n", 0, start) for start, *_ in (*headings, *fences))
    assert found == [t.map[0] for t in tokens if t.type == "fence" or (t.type, t.level) == ("heading_open", 0)]
