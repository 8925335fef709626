"""A game's page, in Chromium."""

import json
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.support.commands import upcard
from tests.support.runs import PATIENT
from tests.support.sample_files import output_of
from tests.support.tournaments import stored_games, write_tournament
from tests.support.viewer import MARKUP, ODD_NAME, PHONE, SECRET, api, game_url, serving
from upcard import Knock, Rules
from upcard.bots import house_bot

pytestmark = pytest.mark.slow


def keys_of(page, selector):
    """Return the names of the cards in an element. A face-down card has a key that is no name."""
    cards = page.locator(f"{selector} .card")
    return set(cards.evaluate_all("cards => cards.map(card => card.dataset.key)"))


def test_the_keyboard_steps_through_a_game_and_each_move_has_an_address(page, site, cup):
    game = stored_games(cup)[0]
    first, second = game["hands"][:2]
    page.goto(game_url(site, 1))
    expect(page.locator(".caption")).to_contain_text("deals")
    for seat in 0, 1:
        assert keys_of(page, f'[data-seat="{seat}"]') == set(first["hands"][seat].split())

    move, card = next((at, m[2]) for at, m in enumerate(second["moves"], 1) if m[1] == "discard")
    for key in "ArrowDown", *["ArrowRight"] * (move + 1), "ArrowLeft":
        page.keyboard.press(key)
    expect(page).to_have_url(f"{site}#/games/1/2/{move}")
    page.reload()
    expect(page.locator(".pile .card").last).to_have_attribute("data-key", card)

    page.keyboard.press("End")
    expect(page.locator(".banner")).to_contain_text(f"{game['bots'][game['winner']]} wins the game")
    expect(page.locator(".near .score")).to_have_text(str(game["scores"][0]))
    expect(page.locator(".tally tfoot td")).to_have_text(list(map(str, game["totals"])))
    page.get_by_role("link", name="Hand 3").click()
    expect(page).to_have_url(f"{site}#/games/1/3/0")


@pytest.mark.long
def test_play_pause_and_the_slider(page, site):
    page.emulate_media(reduced_motion="no-preference")
    page.clock.install()
    page.goto(game_url(site, 1))
    slider = page.get_by_role("slider")
    slider.fill("2")
    expect(page.locator(".moves li").nth(2)).to_have_attribute("aria-current", "step")
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(3000)
    page.get_by_role("button", name="Pause").click()
    reached = int(slider.input_value())
    page.clock.run_for(3000)
    assert 5 <= reached == int(slider.input_value())


def test_one_seats_view_hides_the_others_cards_and_notes_until_the_showdown(page, site, cup):
    hand = stored_games(cup)[0]["hands"][0]
    page.goto(game_url(site, 1))
    page.get_by_label("Whose cards").select_option("2")
    expect(page.locator(".far .card.back")).to_have_count(10)
    assert keys_of(page, ".near") == set(hand["hands"][1].split())
    assert not keys_of(page, ".far") & set(hand["hands"][0].split())
    draws = sum(move[:2] == [0, "draw"] for move in hand["moves"])
    expect(page.locator(".moves li")).to_have_count(1)
    page.get_by_role("slider").fill(str(len(hand["moves"]) + 1))
    expect(page.locator(".moves").get_by_text("draws from the stock")).to_have_count(draws)
    expect(page.locator(".note")).to_have_count(0)
    expect(page.locator(".far .card:not(.back)")).to_have_count(10)
    expect(page).to_have_url(re.compile(r"\?seat=2$"))


def test_a_forfeit_shows_its_reason_and_only_a_private_page_its_traceback(page, site, cup):
    page.goto(f"{site}#/games?faults=1")
    page.get_by_role("link", name="#5").click()
    expect(page.locator(".banner")).to_contain_text(f"constructor raised {SECRET} {MARKUP}")
    expect(page.locator("pre")).to_contain_text("Traceback")
    expect(page.locator("pre")).to_be_hidden()
    page.get_by_text("Traceback or last output").click()
    expect(page.locator("pre")).to_be_visible()
    with serving(cup) as public:
        page.goto(f"{public}#/games/5/end")
        expect(page.locator(".banner")).to_contain_text("constructor raised an error")
        expect(page.locator(".faults")).to_contain_text("traceback and output, are private")
        assert SECRET not in page.content()


@pytest.mark.long
def test_a_public_page_gives_the_referees_reason_for_an_illegal_move(page, tmp_path):
    (tmp_path / "bot.py").write_text(
        "from upcard.bots import Simple\n"
        "class Cheat(Simple):\n"
        "    def discard(self, view):\n"
        f"        print('{SECRET}', flush=True)\n"
        "        return view.top_discard or view.drawn\n"
    )
    upcard(
        "run",
        "bot.py",
        "simple",
        "--games=2",
        "--rank-by=wins",
        "--out=t.db",
        *PATIENT,
        cwd=tmp_path,
    )
    with serving(tmp_path / "t.db") as site:
        page.goto(f"{site}#/games/1/end")
        expect(page.locator(".faults")).to_contain_text(re.compile("bot discarded .., which"))
        assert SECRET not in json.dumps(api(site, "games/1"))


def test_one_seat_learns_a_series_result_only_at_its_end(page, tmp_path):
    rules = Rules(best_of=3, target=1)
    path = write_tournament(tmp_path / "t.db", {"a": "simple", "b": "random"}, games=1, rules=rules)
    with serving(path) as site:
        for address, text in {
            "1?seat=1": "Series 11",
            "1/end?seat=1": "Series 112",
            "2/end?seat=1": "Series 1:a wins 2–012",
        }.items():
            page.goto(f"{site}#/games/{address}")
            expect(page.locator(".series")).to_have_text(text)


def test_one_seat_cannot_work_out_the_card_that_another_knocked_with(page, site, cup):
    def takes(hand):
        return [
            card for seat, verb, card in hand["moves"] if (seat, verb) == (hand["knocker"], "take")
        ]

    game, number, hand = next(
        (game, number, hand)
        for game in stored_games(cup)
        for number, hand in enumerate(game["hands"], 1)
        if hand["result"] == "knock"
        and set(takes(hand)) & set(" ".join(hand["knocker_melds"]).split())
    )
    page.goto(
        f"{site}#/games/{game['id']}/{number}/{len(hand['moves']) - 1}?seat={2 - hand['knocker']}"
    )
    expect(page.locator(".far .card:not(.back)").first).to_be_visible()
    page.keyboard.press("ArrowRight")
    # If the cards that it took stayed face up, one that went missing would be the discard.
    expect(page.locator(".caption")).to_have_text(re.compile(" knocks$"))
    expect(page.locator(".far .card.back")).to_have_count(10)
    assert hand["moves"][-1][2] not in keys_of(page, ".felt")


def test_the_frames_follow_the_stored_moves(page, site, cup):
    page.goto(game_url(site, 1))
    hands = page.evaluate(
        "async () => (await (await import('./static/source.js')).loadGame(1)).hands"
    )

    def cards(holding):
        return {*(card for meld in holding["melds"] for card in meld), *holding["loose"]}

    for hand, kept in zip(hands, stored_games(cup)[0]["hands"], strict=True):
        deal, *frames = hand["frames"]
        assert [[each["seat"], each["verb"], each["card"]] for each in frames] == kept["moves"]
        held, pile, taken = [set(each.split()) for each in kept["hands"]], [kept["upcard"]], set()
        assert list(map(cards, deal["holdings"])) == held
        for frame in frames:
            held[frame["seat"]] ^= {frame["card"]} - {None}
            if frame["verb"] == "take":
                taken.add(pile.pop())
            elif frame["verb"] == "discard":
                pile.append(frame["card"])
            assert list(map(cards, frame["holdings"])) == held
            assert [frame["under"], frame["top"]] == [None, None, *pile][-2:]
            assert all(cards(each) <= taken for each in frame["covered"])


@pytest.mark.parametrize("players", [3, 4])
@pytest.mark.long
def test_larger_tables_are_seated_clockwise_and_fit_at_both_sizes(page, tmp_path, players):
    bots = {f"{name}-with-quite-a-long-name": "simple" for name in "abcd"[:players]}
    rules = Rules(players=players, best_of=3, target=1)
    path = write_tournament(tmp_path / "t.db", bots, games=1, rules=rules, rank_by="points")
    with serving(path) as site:
        page.goto(f"{site}#/games/1/1/12")
        winners = [game["winner"] for game in stored_games(path) if game["series"] == 1]
        wins = sorted(map(winners.count, range(players)), reverse=True)
        champion = list(bots)[max(winners, key=winners.count)]
        result = f"{champion} wins" if wins[0] > wins[1] else "drawn"
        expect(page.locator(".series b")).to_have_text(f"{result} {'–'.join(map(str, wins))}")
        for size in page.viewport_size, PHONE:
            page.set_viewport_size(size)
            felt = page.locator(".felt").bounding_box()
            near, left, *_, right = hands = [
                page.locator(f'[data-seat="{seat}"] .held').bounding_box()
                for seat in range(players)
            ]
            assert left["x"] < right["x"]
            assert max(left["y"], right["y"]) < near["y"]
            for box in hands:
                assert felt["x"] < box["x"] < felt["x"] + felt["width"] - box["width"]
            cut = "names => names.filter(name => name.scrollWidth > name.clientWidth).length"
            assert page.locator(".nameplate .name, .seat-names li").evaluate_all(cut) == 0
        page.goto(site)
        expect(page.locator(".footnotes")).to_contain_text("Ranked by margin")


class LateRaiser(house_bot("simple")):
    """Fails once it has scored."""

    def discard(self, view):
        if view.scores[view.seat] and view.stock_size < 29:
            raise ValueError(SECRET)
        return super().discard(view)


class BigGinner(house_bot("gin-only")):
    """Never knocks, except for big gin."""

    def discard(self, view):
        choice = super().discard(view)
        return Knock(None) if view.can_big_gin else getattr(choice, "card", choice)


def cards_named(text):
    """Return the cards that a page or a log names, in the log's spelling."""
    text = text.translate(str.maketrans("♠♣♦♥", "scdh")).replace("10", "T")
    return set(re.findall(r"\b[AT2-9JQK][scdh]\b", text))


@pytest.mark.long
def test_a_forfeited_game_shows_what_the_log_shows_and_a_seat_sees_no_more(page, tmp_path):
    bots = {"honest": "gin-only", "raiser": LateRaiser}
    path = write_tournament(tmp_path / "t.db", bots, games=1, rules=Rules.preset("standard"))
    game = stored_games(path)[0]
    assert game["faults"]
    assert game["scores"][1] > 0
    last = len(game["hands"])
    with serving(path, private=True) as site:
        page.goto(game_url(site, 1))
        count = output_of("log", path, 1).partition("Final count")[2].splitlines()[3:]
        rows = page.locator(".tally :is(tbody, tfoot) tr")
        expect(rows).to_have_count(len(count))
        for shown, logged in zip(rows.all_inner_texts(), count, strict=True):
            logged = re.sub(r", \d+ a hand", "", logged)
            assert shown.replace("−", "-").split() == logged.split()
        assert "Forfeited" in "".join(count)

        page.goto(f"{site}#/games/1/{last}/0?seat=1")
        expect(page.locator(".moves li")).to_have_count(1)
        assert not re.search("(?i)forfeit|wins|error", page.locator("main").text_content())
        page.keyboard.press("End")
        expect(page.locator(".faults")).to_have_text("Forfeitraiser raised an error.")
        assert SECRET not in page.content()
        log = output_of("log", path, 1, "--seat", "honest").partition(f"Hand {last}")[2]
        assert set() < cards_named(page.locator(".moves").inner_text()) <= cards_named(log)
        assert cards_named(" ".join(keys_of(page, ".felt") - {None})) <= cards_named(log)

        page.get_by_label("Whose cards").select_option("2")
        expect(page.locator(".banner")).to_contain_text(SECRET)


@pytest.mark.long
def test_keys_keep_their_meaning_after_a_menu_or_a_button_is_used(page, site):
    page.goto(game_url(site, 1))
    view, slider = page.get_by_label("Whose cards"), page.get_by_role("slider")
    view.select_option("1")
    view.focus()
    page.keyboard.press("ArrowRight")
    expect(slider).to_have_value("1")
    expect(view).to_have_value("1")
    page.get_by_role("button", name="Next move").click()
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()


@pytest.mark.long
def test_an_opponents_big_gin_has_no_discard(page, tmp_path):
    rules = replace(Rules.preset("standard"), target=200)
    path = write_tournament(
        tmp_path / "t.db", {"a": BigGinner, "b": BigGinner}, games=1, rules=rules
    )
    number, hand = next(
        (number, hand)
        for number, hand in enumerate(stored_games(path)[0]["hands"], 1)
        if hand["result"] == "big_gin"
    )
    with serving(path) as site:
        page.goto(f"{site}#/games/1/{number}/{len(hand['moves'])}?seat={2 - hand['knocker']}")
        expect(page.locator(".caption")).to_contain_text("declares big gin")
        expect(page.locator(".far .card")).to_have_count(11)
        expect(page.locator(".pile .back")).to_have_count(0)


@pytest.mark.long
def test_on_a_phone_a_tapped_move_brings_the_table_into_view(page, site):
    page.set_viewport_size(PHONE)
    page.goto(game_url(site, 1))
    page.locator(".moves a").nth(3).click()
    expect(page).to_have_url(f"{site}#/games/1/1/3")
    expect(page.locator(".felt")).to_be_in_viewport(ratio=0.99)


@pytest.mark.long
def test_an_address_that_names_no_move_or_seat_says_so(page, site):
    """The first address interrupts an open replay, and each of the others opens a new page."""
    page.goto(game_url(site, 1))
    expect(page.locator(".felt")).to_be_visible()
    for address, words in {
        "1/99/3": "no hand 99",
        "1/1/999": "no move 999",
        "1/0": "no hand 0",
        "1/1/x": "no move x",
        "1?seat=0": "no seat 0. Its seats are 1 to 2.",
        "1/1/1?seat=3": "no seat 3",
        "1/1/1/1": "no such page",
    }.items():
        page.goto(f"{site}#/games/{address}")
        expect(page.get_by_role("alert")).to_contain_text(words)
    page.goto(game_url(site, 1))
    expect(page.locator(".felt")).to_be_visible()


@pytest.mark.long
def test_the_other_leg_keeps_the_move_and_view_and_the_first_difference_is_found(page, site, cup):
    first, second = (game["hands"][0]["moves"] for game in stored_games(cup)[:2])
    move = next(n for n, (a, b) in enumerate(zip(first, second, strict=False), 1) if a != b)
    page.goto(f"{site}#/games/1/2/3?seat=2")
    page.get_by_role("link", name="Other leg").click()
    expect(page.locator("h1")).to_have_text(f"Game 2 {ODD_NAME} vs {MARKUP}")
    expect(page).to_have_url(f"{site}#/games/2/2/3?seat=2")
    page.get_by_role("link", name="First difference").click()
    expect(page).to_have_url(f"{site}#/games/2/1/{move}?seat=2")


@pytest.mark.long
def test_the_chance_to_win_follows_the_moves_and_is_hidden_in_one_seats_view(page, site):
    hands = api(site, "games/1/chances")["hands"]
    movers = api(site, "games/1")["hands"][0]["seats"]
    move = max(range(1, len(movers) + 1), key=lambda move: abs(hands[0]["luck"][move] or 0))
    gain = hands[0]["luck"][move] * (-1 if movers[move - 1] == "1" else 1)
    page.goto(game_url(site, 1))
    expect(page.locator(".chance")).to_contain_text("the two bots’ styles")
    mark = page.locator(f'.mark[data-step="{move}"]')
    expect(mark).to_have_class(f"mark {'lucky' if gain > 0 else 'unlucky'}")
    mark.click()
    expect(page).to_have_url(f"{site}#/games/1/1/{move}")
    first = round(100 * hands[0]["chance"][move])
    expect(page.locator(".chance .who b")).to_have_text([f"{first}%", f"{100 - first}%"])
    expect(page.locator(".moves [aria-current] .luck")).to_contain_text(f"{abs(100 * gain):.0f}%")
    page.get_by_label("Whose cards").select_option("1")
    expect(page.locator(".chance, .luck")).to_have_count(0)
