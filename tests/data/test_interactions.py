import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from recsys import Interactions

IDS = st.sampled_from(["0108775015", "108775015", "NA", "null", "北京", "1e3", " a", "a"])


def log(*rows, columns=("user", "item", "time")):
    return pd.DataFrame(rows, columns=columns[: len(rows[0])])


def rows_of(data):
    return list(data.to_frame().itertuples(index=False, name=None))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(IDS, IDS, st.integers(0, 5)), min_size=1, max_size=30))
def test_ids_survive_and_repeats_merge_into_the_earliest(rows):
    earliest = {}
    for user, item, time in rows:
        earliest[user, item] = min(time, earliest.get((user, item), time))
    data = Interactions.from_frame(log(*rows), time="time")
    assert rows_of(data) == sorted((*pair, time) for pair, time in earliest.items())
    assert data.matrix.dtype == np.float32
    assert data.matrix.has_canonical_format
    assert data.matrix.sum() == len(data) == len(earliest)


def test_large_integers_and_mixed_types_are_kept_apart():
    big = 2**62
    data = Interactions.from_frame(log((big, 7), (big + 1, "7"), (big, "x")))
    assert set(rows_of(data)) == {(big, 7), (big + 1, "7"), (big, "x")}
    assert (data.n_users, data.n_items) == (2, 3)


def test_unused_categories_are_not_users():
    frame = log(("b", 1), ("a", 2)).astype({"user": pd.CategoricalDtype(["a", "b", "z"])})
    assert rows_of(Interactions.from_frame(frame)) == [("a", 2), ("b", 1)]
    assert Interactions.from_frame(frame).users.tolist() == ["a", "b"]


def test_incomplete_rows_are_counted_and_the_frame_is_left_alone():
    frame = log(("a", "x"), (None, "y"), ("b", " "), ("b", "z"))
    before = frame.copy()
    with pytest.warns(UserWarning, match="Dropped 2 of 4 rows"):
        assert rows_of(Interactions.from_frame(frame)) == [("a", "x"), ("b", "z")]
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(("cell", "named"), [(None, "empty"), (" ", "empty"), ("NaN", "'NaN'")])
def test_a_value_that_is_no_number_is_named_as_the_user_sees_it(cell, named):
    frame = log(("a", "x", "4"), ("a", "y", cell), columns=("user", "item", "stars"))
    with pytest.raises(ValueError, match=f"The first is {named}, in row 1"):
        Interactions.from_frame(frame, value="stars")


def test_values_decide_what_is_a_click():
    frame = log(("a", "x", 4), ("a", "y", 3.5), ("b", "x", 0), columns=("user", "item", "stars"))
    assert len(Interactions.from_frame(frame, value="stars")) == 2
    assert rows_of(Interactions.from_frame(frame, value="stars", threshold=4)) == [("a", "x")]
    with pytest.raises(ValueError, match="largest 'stars' is 4"):
        Interactions.from_frame(frame, value="stars", threshold=5)
    with pytest.raises(ValueError, match="needs value="):
        Interactions.from_frame(frame, threshold=4)


@pytest.mark.parametrize(
    ("earlier", "later", "time_format"),
    [
        ("9", "10", None),
        ("2024-01-01T09:00+08:00", "2024-01-01T02:00Z", None),
        ("2024-01-31", "2024-01-31 00:00:01", None),
        ("02/01/2024", "01/02/2024", "%d/%m/%Y"),
        (pd.Timestamp("2024-01-01", tz="UTC"), pd.Timestamp("2024-01-02", tz="UTC"), None),
    ],
)
def test_times_are_compared_as_times(earlier, later, time_format):
    frame = log(("a", "x", later), ("a", "y", earlier))
    times = Interactions.from_frame(frame, time="time", time_format=time_format).times
    assert times[1] < times[0]


@pytest.mark.parametrize(("time", "message"), [("01/02/2024", "time_format="), (None, "1 of 2")])
def test_ambiguous_and_missing_times_are_refused(time, message):
    with pytest.raises(ValueError, match=message):
        Interactions.from_frame(log(("a", "x", "2024-01-01"), ("a", "y", time)), time="time")


def test_a_time_format_that_repeats_a_field_is_explained():
    with pytest.raises(ValueError, match="'%m %H:%m' names a part twice"):
        Interactions.from_frame(log(("a", "x", "02 13:30")), time="time", time_format="%m %H:%m")


@pytest.mark.parametrize(
    ("columns", "message"),
    [(("who", "item"), "No column is named 'user'.*'who', 'item'"), (("USER", "User"), "More")],
)
def test_a_column_that_cannot_be_found_lists_the_columns(columns, message):
    with pytest.raises(ValueError, match=message):
        Interactions.from_frame(log(("a", "x"), columns=columns))


def test_from_matrix_takes_positive_entries_and_leaves_its_input_alone():
    matrix = csr_array(([3.0, 0.0, 2.0], [2, 0, 1], [0, 2, 3]), shape=(2, 3))
    data = Interactions.from_matrix(matrix, users=["b", "a"])
    assert rows_of(data) == [("b", 2), ("a", 1)]
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([3, 0, 2], [2, 0, 1])


@pytest.mark.parametrize(
    ("matrix", "ids", "message"),
    [
        ([[1, -1]], {}, "0 or more"),
        ([[1, np.nan]], {}, "finite"),
        ([[1, 0]], {"items": ["x"]}, "1 item ids"),
        ([[1, 0]], {"items": ["x", "x"]}, "repeated: 'x'"),
        ([1, 0], {}, "users × items"),
    ],
)
def test_from_matrix_refuses(matrix, ids, message):
    with pytest.raises(ValueError, match=message):
        Interactions.from_matrix(np.array(matrix), **ids)


def test_a_square_matrix_is_not_transposed():
    data = Interactions.from_frame(log((0, 1), (1, 1), (0, 0)))
    assert data.matrix.toarray().tolist() == [[1, 1], [0, 1]]


def test_reindex_moves_pairs_and_times_by_id():
    data = Interactions.from_frame(log(("a", "x", 1), ("a", "y", 2), ("b", "z", 3)), time="time")
    moved = data.reindex(["new", "b", "a"], ["y", "x"])
    assert rows_of(moved) == [("a", "y", 2), ("a", "x", 1)]
    assert moved.matrix.shape == (3, 2)


def test_of_users_keeps_the_index_and_refuses_strangers():
    data = Interactions.from_frame(log((1, "x"), (2, "y"), (2, "z")))
    assert rows_of(data.of_users([1])) == [(1, "x")]
    assert data.of_users([]).matrix.shape == (2, 3)
    with pytest.raises(ValueError, match=r"Unknown users: '1'\. Known: 1, 2"):
        data.of_users(["1"])
