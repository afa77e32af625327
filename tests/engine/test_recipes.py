from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leafscan.errors import UsageError
from leafscan_training.recipe import MAX_BYTES, load_recipe, parse_recipe, recipe_names

SVR = '[[candidate]]\nmodel = "svr"\n'


@pytest.mark.parametrize("name", recipe_names())
def test_every_shipped_recipe_loads(name):
    assert load_recipe(name.upper()).description


def test_a_candidate_starts_from_the_shared_table():
    recipe = parse_recipe(f'[shared]\nsearch = "pso"\nlog = true\n{SVR}{SVR}search = "ga"', "mine")
    assert [(c.name, c.log) for c in recipe.candidates] == [("svr pso", True), ("svr ga", True)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", r"needs \[\[candidate\]\]"),
        ("[[candidate]\n", "line 1"),
        (SVR + "serch = 'ga'", "Did you mean `search`"),
        (SVR + "search = 'PSO'", "Did you mean `pso`"),
        (SVR + "params = { c = 1 }", "svr has no `c`. It has: C, gamma"),
        (SVR + "params = { C = [10, 1] }", "`C` is"),
        (SVR + "params = { C = nan }", "`C` is nan"),
        (SVR + "params = { gamma = 'scale' }", "`gamma` is 'scale'"),
        (SVR + "chain = [{ step = 'smooth' }]", "candidate svr: A transform is wrong"),
        (SVR + "copies = 1000000", "copies"),
        (SVR + SVR, "Two candidates have this name"),
        ("healthy_range = [65, 50]\n" + SVR, "healthy_range"),
        ("[[candidate]]\nmodel = 'xgb'", "no model xgb. Use one of: svr"),
        ("[[candidate]]\nmodel = 'bp'\nparams = { start = 'grid' }", "random, ga, pso"),
    ],
)
def test_a_mistake_is_named(text, words):
    with pytest.raises(UsageError, match=words):
        parse_recipe(text, "mine")


def test_recipe_files(tmp_path):
    path = tmp_path / "mine.toml"
    with pytest.raises(UsageError, match="holly"):
        load_recipe(path)
    path.write_text(SVR, encoding="utf-8-sig", newline="\r\n")
    assert load_recipe(path).name == "mine"
    path.write_text(SVR, encoding="utf-16")
    with pytest.raises(UsageError, match="UTF-8"):
        load_recipe(path)
    path.write_text(SVR + "#" * MAX_BYTES)
    with pytest.raises(UsageError, match="too large"):
        load_recipe(path)


KEYS = st.sampled_from(
    ["shared", "candidate", "split", "model", "select", "search", "params", "chain", "inputs"]
)
VALUES = st.recursive(
    st.sampled_from(["1", "-1.5", "inf", "true", "'svr'", "'pso'", "2027-01-01"]),
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda items: f"[{', '.join(items)}]")
        | st.tuples(KEYS | st.sampled_from(["method", "C"]), inner).map(
            lambda pair: "{{{} = {}}}".format(*pair)
        )
    ),
)
LINES = st.dictionaries(KEYS, VALUES, max_size=2).map(
    lambda table: "".join(f"{key} = {value}\n" for key, value in table.items())
)


@given(LINES, LINES)
def test_any_toml_is_a_recipe_or_a_usage_error(top, candidate):
    for text in (top, top + SVR, SVR + candidate):
        with suppress(UsageError):
            assert parse_recipe(text, "mine").candidates
