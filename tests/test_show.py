import pandas as pd
import pytest
from bs4 import BeautifulSoup
from numba import njit

from recsys import show


@pytest.fixture
def shown(monkeypatch):
    bundles = []
    monkeypatch.setattr(show, "display", lambda bundle, **_: bundles.append(bundle))
    return bundles


def test_a_compiled_function_shows_its_python_source(shown):
    @njit
    def double(x):
        return 2 * x

    show.source(double)

    assert "\n@njit\ndef double(x):\n    return 2 * x\n" in shown[0]["text/markdown"]


def test_only_columns_of_words_are_marked_for_left_alignment(shown):
    columns = {"title": ["a", "乌龙茶"], "gain": "0.2 (0.1 to 0.3)", "chosen": True}
    show.table(pd.DataFrame(columns, pd.MultiIndex.from_product([["model"], ["first", "second"]])))

    marked = BeautifulSoup(shown[0]["text/html"], "html.parser").select(".words")
    assert [cell.text for cell in marked] == ["title", "a", "乌龙茶"]


def test_a_table_is_whole_and_its_text_stays_text(shown):
    title = "<b>" + "long " * 30 + "end"
    show.table(pd.DataFrame({"title": [title] * 100, "score": 1 / 3}), digits=2)

    assert shown[0]["text/html"].count("<td>0.33</td>") == 100
    assert shown[0]["text/html"].count(f"&lt;b&gt;{title[3:]}") == 100
