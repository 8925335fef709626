import json
from dataclasses import asdict, replace

import pytest

from tests.support.sample_files import output_of, write_series
from upcard import Rules
from upcard.rules.settings import PRESETS, SETTINGS, SWITCHES, WORDS
from upcard_referee.errors import InputError
from upcard_referee.reports.rulebook import sentences


@pytest.mark.parametrize("name", SETTINGS)
def test_each_value_of_a_setting_has_words_of_its_own(name):
    values = (True, False) if name in SWITCHES else WORDS.get(name, ())
    values = values if len(values) > 1 else (*values, getattr(Rules(), name), 3, 4)
    said = {sentences(replace(Rules(), **{name: value}))[name] for value in values}
    assert len(said) == len(values)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_settings_that_it_prints_can_be_given_to_set(preset):
    text = output_of("rules", "--rules", preset)
    assert text.startswith(f"Rules: {preset}\n")
    assert output_of("rules", preset) == text
    shown = [line.split()[0] for line in text.splitlines() if "=" in line]
    assert len(shown) == len(SETTINGS)
    again = output_of("rules", "--json", *(f"--set={each}" for each in shown))
    assert json.loads(again) == asdict(PRESETS[preset])


def test_a_tournament_file_gives_its_own_rules(tmp_path):
    path = write_series(tmp_path / "t.db", stop_after=0)
    text = output_of("rules", path)
    assert text.startswith("Rules: oklahoma, with target=60, players=3, best_of=3\n")
    assert "The first to score 60 wins the game." in text
    with pytest.raises(InputError, match="rules are fixed"):
        output_of("rules", path, "--set", "target=5")
