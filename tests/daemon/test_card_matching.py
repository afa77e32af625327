from hypothesis import given
from hypothesis import strategies as st

from leafscan.service.card_matching import Fired, Stored, match

NOW = 1.8e9
FATES = st.sampled_from(["confirmed"] * 3 + ["missed", "unconfirmed", "own button"])


def day(fates, start_s, power_up="0001SET", first=1):
    """One event a second, which is what makes counting and shifting look alike."""
    triggers, card, truth = [], [], {}
    for second, fate in enumerate(fates):
        number, clock_s = first + second, start_s + second + 0.1
        if fate != "missed":
            card.append(Stored(f"{power_up}/{second}", power_up, clock_s))
        if fate != "own button":
            confirmed = clock_s if fate == "confirmed" else None
            triggers.append(Fired(number, "boot", 500.0 + number, clock_s=confirmed))
            truth[number] = None if fate == "missed" else card[-1].capture
    return triggers, card, truth


@given(st.lists(FATES, max_size=30), st.sampled_from([40.0, NOW]))
def test_missed_triggers_and_stray_captures_shift_nothing(fates, start_s):
    triggers, card, truth = day(["confirmed", *fates], start_s)
    found = match(triggers, card)
    assert found.items() <= truth.items()
    assert {t for t, capture in truth.items() if capture} <= found.keys()


def test_a_miss_is_closed_only_between_two_matches():
    triggers, card, _ = day(["confirmed", "missed", "confirmed", "missed"], NOW)
    assert match(triggers, card) == {1: "0001SET/0", 2: None, 3: "0001SET/2"}


def test_clocks_at_1970_repeat_across_restarts():
    first = day(["confirmed"] * 4, 40.0)
    second = day(["confirmed"] * 4, 42.0, "0002SET", first=100)
    assert match(first[0] + second[0], first[1] + second[1]) == first[2] | second[2]


def test_two_sets_that_fit_alike_and_a_strangers_card_match_nothing():
    triggers, card, _ = day(["confirmed"] * 4, 40.0)
    assert match(triggers, card + day(["confirmed"] * 4, 40.0, "0002SET")[1]) == {}
    assert match(triggers, day(["confirmed"] * 4, 43.0, "0009SET")[1]) == {}


def test_an_id_or_a_trusted_time_is_enough():
    card = [Stored("a", "0001SET", 40.0), Stored("b", "0001SET", NOW + 0.3)]
    triggers = [Fired(1, "one", 5, capture="a"), Fired(2, "two", 9, utc_s=NOW)]
    assert match(triggers, card) == {1: "a", 2: "b"}
    assert match([*triggers, Fired(3, "two", 10, utc_s=NOW + 1)], card) == {1: "a"}
