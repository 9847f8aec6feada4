"""The HTML run report, as headless Chromium shows it."""

import os
import re
import subprocess
from itertools import pairwise

import pytest
from playwright.sync_api import expect, sync_playwright

from pytest_storage_invariants.core.verdict import Allowance, Event, Rows, Tried, Verdict
from pytest_storage_invariants.ledger.evidence import EVERYTHING
from pytest_storage_invariants.ledger.render.report_files import write_reports

from .programs import program
from .reports import grid, report_of, result
from .showcase import paste, run_shop, run_showcase
from .sites import BEHIND, RETRY, report_of_sites

pytestmark = pytest.mark.long

AWKWARD = "a | b `c` </dialog><script>alert(1)</script><img src=x> \"d\" 'e' &amp;\n::error::f"

# The least contrast between any text and what lies behind it, by WCAG's formula.
LEAST_CONTRAST = """root => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const luminance = colour => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(byte => byte / 255)
      .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = node => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const texts = [...root.querySelectorAll(":not(script)")]
    .filter(node => [...node.childNodes].some(child => child.nodeType === Node.TEXT_NODE));
  const ratios = texts.map(node => luminance(getComputedStyle(node).color) / luminance(behind(node)));
  return Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio)));
}"""


# Playwright keeps an event loop running on this thread, which must not outlive the module.
@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    expect.set_options(timeout=30_000)  # Only a watchdog, for a busy machine.
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(
            executable_path=path, args=arguments, chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture(scope="module")
def showcase(browser, tmp_path_factory):
    return run_showcase(tmp_path_factory.mktemp("showcase"))


@pytest.fixture(scope="module")
def shop(browser, tmp_path_factory):
    return run_shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def visit(browser, tmp_path, monkeypatch):
    """Open a report, or its file. Any request for something else, alert or error fails the test."""
    pages, complaints = [], []
    monkeypatch.chdir(tmp_path)

    def visit(report, fragment="", **options):
        path = report
        if not isinstance(report, os.PathLike):
            path = tmp_path / "report.html"
            write_reports(report, [path])
        page = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True, **options)
        pages.append(page)
        page.on(
            "request", lambda request: request.url.startswith(path.as_uri()) or complaints.append(request)
        )
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.goto(path.as_uri() + fragment)
        return page

    yield visit
    for page in pages:
        page.close()
    assert complaints == []


def cell(page, name):
    return page.locator(f'.cell[href="#{name}"]')


def evidence(page):
    return page.locator("dialog:visible")


def shown_cells(page):
    return page.locator(".cell:visible").evaluate_all("cells => cells.map(cell => cell.hash.slice(1))")


def focused(page):
    return page.evaluate("document.activeElement.hash")


def edges(locator):
    box = locator.bounding_box()
    return box["x"], box["x"] + box["width"]


def lane_of(page, bar):
    middle = bar.bounding_box()["y"] + bar.bounding_box()["height"] / 2
    boxes = {lane.inner_text(): lane.bounding_box() for lane in evidence(page).locator(".lane").all()}
    return next(name for name, box in boxes.items() if box["y"] < middle < box["y"] + box["height"])


def with_verdict(folder, **fields):
    return report_of(
        folder, [result(status="failing", verdicts=(Verdict("failing", "It broke.", **fields),))]
    )


def test_findings_and_gaps_come_before_the_matrix(visit, showcase):
    page = visit(showcase)
    expect(page.locator("h1")).to_contain_text("The gate fails with 3 errors.")
    expect(page.locator("main h2")).to_have_text(["3 cells fail the gate", "Findings", "Gaps", "Matrix"])
    expect(page.locator(".finding").first).to_contain_text("while a reader held its snapshot")
    expect(page.locator("#gaps tbody tr")).to_have_count(3)
    expect(page.locator("#gaps").get_by_text("#183")).to_have_attribute(
        "href", "https://example.org/issues/183"
    )
    page.locator("#findings").get_by_text("sink.flush.keeps_batch[sink.http]").click()
    expect(evidence(page)).to_contain_text("the server is not running")


def test_filters_leave_only_the_cells_rows_and_columns_that_match(visit, showcase):
    page = visit(showcase)
    page.get_by_role("radio", name="missing").check()
    assert shown_cells(page) == ["sink.close.flushes@sink.file", "sink.close.flushes@sink.http"]
    expect(page.locator(".matrix thead th:visible")).to_have_text(["Invariant", "sink.file", "sink.http"])
    expect(page.locator(".matrix tbody tr:visible")).to_have_count(1)
    page.get_by_role("searchbox").fill("flushes[sink.HTTP]")
    assert shown_cells(page) == ["sink.close.flushes@sink.http"]
    expect(page.locator("output")).to_have_text("1 shown")
    page.get_by_role("searchbox").fill("")
    page.get_by_role("radio", name="all").check()
    assert len(shown_cells(page)) == 10


def test_a_real_failing_call_is_drawn_inside_its_hold(visit, showcase):
    page = visit(showcase)
    cell(page, "pipeline.batch.independent_of_window_io@pipeline").click()
    expect(evidence(page).locator(".lane")).to_have_text(["application", "background job"])
    call = evidence(page).locator(".bar.violation")
    hold = evidence(page).locator(".bar.held", has_text="waited at 'commit'")
    expect(call).to_contain_text(re.compile(r"write\(\).*raised"))
    assert (lane_of(page, call), lane_of(page, hold)) == ("application", "background job")
    assert edges(hold)[0] < edges(call)[0] < edges(call)[1] < edges(hold)[1]
    assert edges(evidence(page).locator(".shade")) == edges(hold)
    expect(evidence(page).locator("pre.detail")).to_contain_text("Traceback")


def test_a_real_rival_has_its_own_lane(visit, showcase):
    page = visit(showcase, "#checkpoint.never_silently_noops@dashboard")
    assert lane_of(page, evidence(page).locator(".bar.held")) == "rival"


def test_instant_calls_stay_visible_and_in_order_beside_a_long_hold(visit, tmp_path):
    calls = [Event("application", "write()", 1 + i * 1e-6, 1 + (i + i % 2) * 1e-6, "ok") for i in range(58)]
    history = (
        Event("rival", "a lock", 0, 30, "held"),
        *calls,
        Event("application", "keys()", 2, 2, "died", culprit=True),
    )
    page = visit(with_verdict(tmp_path, history=history), "#keeps@store")
    spans = [edges(bar) for bar in page.locator(".bar:not(.held)").all()]
    assert len(spans) == 59
    assert min(right - left for left, right in spans) >= 20
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))
    expect(page.locator(".bar.violation")).to_be_in_viewport(ratio=0.99)
    expect(page.locator(".bar.held span")).to_be_in_viewport(ratio=0.99)


def test_a_call_that_only_touches_a_hold_is_drawn_outside_it(visit, tmp_path):
    history = (
        Event("application", "before()", 0, 1, "ok"),
        Event("rival", "a lock", 1, 2, "held"),
        Event("application", "after()", 2, 3, "ok"),
    )
    page = visit(with_verdict(tmp_path, history=history), "#keeps@store")
    before, hold, after = (edges(page.locator(".bar", has_text=event.label)) for event in history)
    assert before[1] <= hold[0] < hold[1] <= after[0]


def heights(page):
    return (
        evidence(page)
        .locator(".memory circle")
        .evaluate_all("dots => dots.map(dot => -dot.cy.baseVal.value)")
    )


def test_a_real_leak_climbs_across_its_plot(visit, showcase):
    page = visit(showcase, "#memory.flat_under_soak@sessions")
    expect(evidence(page).get_by_role("img", name=re.compile("Resident memory.*MiB"))).to_be_visible()
    assert heights(page)[-1] - heights(page)[0] > 90
    expect(evidence(page).locator("circle.compared")).to_have_count(9)


@pytest.mark.parametrize("samples", [1, 30])
def test_noise_in_a_flat_soak_looks_flat(visit, tmp_path, samples):
    memory = tuple((100 * i, 20_000_000 + 4096 * (i % 3)) for i in range(samples))
    plotted = heights(visit(with_verdict(tmp_path, memory=memory), "#keeps@store"))
    assert len(plotted) == samples
    assert max(plotted) - min(plotted) < 3


def test_the_keyboard_reaches_filters_cells_and_evidence(visit, showcase):
    page = visit(showcase)
    page.get_by_role("searchbox").focus()
    for key, name in [
        ("Tab", "checkpoint.never_silently_noops@dashboard"),
        ("ArrowRight", "checkpoint.never_silently_noops@sessions"),
        ("ArrowDown", "pipeline.batch.independent_of_window_io@pipeline"),
        ("Tab", "sink.flush.keeps_batch@sink.file"),
        ("ArrowRight", "sink.flush.keeps_batch@sink.http"),
    ]:
        page.keyboard.press(key)
        assert focused(page) == f"#{name}"
    page.keyboard.press("Enter")
    expect(evidence(page)).to_contain_text("test_sinks.py::test_http_keeps_batch")
    page.keyboard.press("Escape")
    expect(evidence(page)).to_have_count(0)
    expect(cell(page, "sink.flush.keeps_batch@sink.http")).to_be_focused()
    page.get_by_role("radio", name="all").press("ArrowRight")
    assert len(shown_cells(page)) == 3  # Those that fail the gate.


@pytest.mark.parametrize("script", [True, False])
def test_evidence_has_an_address_and_needs_no_script(visit, showcase, script):
    page = visit(showcase, java_script_enabled=script)
    expect(evidence(page)).to_have_count(0)
    cell(page, "sink.flush.keeps_batch@sink.noop").click()
    page.reload()
    expect(evidence(page)).to_contain_text("It has no destination.")
    evidence(page).get_by_text("Close", exact=True).click()
    expect(evidence(page)).to_have_count(0)
    expect(page).not_to_have_url(re.compile("sink.noop"))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(visit, showcase, scheme):
    body = visit(showcase, color_scheme=scheme).locator("body")
    assert body.evaluate(LEAST_CONTRAST) >= 4.5
    red = int(re.search(r"\d+", body.evaluate("body => getComputedStyle(body).backgroundColor"))[0])
    assert (red < 128) == (scheme == "dark")


def test_each_status_has_a_word_and_a_shape_of_its_own(visit, tmp_path):
    ran = ["failing", "flaky", "inconclusive", "skipped", "not run", "covered"]
    subjects = {status.replace(" ", "-"): {} for status in [*ran, "missing", "exempt"]}
    report = report_of(
        tmp_path,
        [result(subject=status.replace(" ", "-"), status=status) for status in ran],
        subjects=subjects | {"not-judged": {"external": True}},
        invariants={"keeps": {"claim": "It keeps rows.", "exempt": {"exempt": {"reason": "It has none."}}}},
    )
    page = visit(report)
    for subject in report.registry.subjects:
        expect(
            page.get_by_role("link", name=f"keeps[{subject}]: {subject.replace('-', ' ')}")
        ).to_be_visible()
    assert len(set(page.locator(".cell").all_inner_texts())) == 9


def test_a_committed_status_is_never_shown_as_proof(visit, tmp_path):
    levels = ["unit", "integration"]
    registry = {"levels": levels, "invariants": {"keeps": {"claim": "It keeps rows.", "requires": levels}}}
    assert report_of(tmp_path, [result(level=level) for level in levels], **registry).written
    page = visit(report_of(tmp_path, [result()], judged=("unit",), **registry))
    expect(cell(page, "keeps@store")).to_contain_text("not judged")
    cell(page, "keeps@store").click()
    expect(evidence(page).locator("h3")).to_have_text([re.compile("unit.*covered"), re.compile("not judged")])


def test_a_failure_at_a_level_that_is_not_required_shows_in_the_matrix(visit, tmp_path):
    results = [result(), result(status="failing", level="soak", name="test_long")]
    page = visit(report_of(tmp_path, results, levels=["unit", "soak"]))
    expect(page.locator(".cell.lost")).to_contain_text("failing")


def test_a_partial_run_does_not_look_green(visit, tmp_path):
    page = visit(report_of(tmp_path, [], uncollected=(EVERYTHING,)))
    expect(page.locator("h1")).to_have_text("…The gate holds for what ran.")
    expect(page.locator("#gaps")).to_contain_text("not run")


def test_an_empty_registry_has_only_its_warning(visit, tmp_path):
    page = visit(report_of(tmp_path, [], invariants={}))
    expect(page.locator("main h2")).to_have_text(["Findings"])


def test_users_text_stays_text(visit, tmp_path):
    verdict = Verdict(
        "failing", f"{AWKWARD}!", AWKWARD, AWKWARD, (Event(AWKWARD, AWKWARD, 0, 1, AWKWARD),), where=AWKWARD
    )
    test = result(status="failing", name=AWKWARD, reason=AWKWARD, source=AWKWARD, verdicts=(verdict,))
    report = report_of(
        tmp_path,
        [test, result(subject="other", status="failing", reason="\x1b[31m \0 \udc80 \u202e")],
        subjects={"store": {"kind": "k"}, "other": {}},
        invariants={"keeps": {"claim": AWKWARD, "tracked": {"other": AWKWARD}}},
    )
    page = visit(report, "#keeps@store")
    expect(page.locator("script")).to_have_count(1)
    expect(page.locator("img")).to_have_count(0)
    for selector in ("article code", "pre.detail", ".where code"):
        assert evidence(page).locator(selector).first.text_content() == AWKWARD
    for selector in ("dialog .reason", "dialog .claim", ".finding", "#gaps", ".matrix tbody th"):
        expect(page.locator(selector).first).to_contain_text(AWKWARD.replace("`", ""))
        expect(page.locator(selector).first.get_by_text("c", exact=True).first).to_have_js_property(
            "tagName", "CODE"
        )
    for selector in (".lane", ".bar"):
        expect(page.locator(selector).first).to_contain_text(AWKWARD)
    assert page.locator(".matrix th small").first.get_attribute("title").split() == AWKWARD.split()
    expect(page.locator("#gaps")).to_contain_text(r"\x1b[31m \x00 \udc80 \u202e")


def test_forty_subjects_and_thousands_of_cells_fit_the_window(visit, tmp_path):
    page = visit(grid(tmp_path, invariants=50, subjects=40))
    expect(page.locator(".finding:visible")).to_have_count(5)
    assert edges(page.locator(".matrix"))[1] <= 1280
    page.locator("input[value=failing]").check()
    expect(page.locator("output")).to_have_text("54 shown")
    page.locator(".cell:not([hidden])").last.click()
    expect(page.locator("dialog[open] h2")).to_contain_text("rule.049[store-04]")


def test_a_sparse_matrix_is_cut_into_tables_and_loses_no_cell(visit, tmp_path):
    names = [f"n{index}" for index in range(100)]
    invariants = {name: {"claim": "It holds.", "applies_to": name} for name in names}
    page = visit(report_of(tmp_path, [], subjects={name: {} for name in names}, invariants=invariants))
    expect(page.locator(".matrix")).to_have_count(3)
    assert shown_cells(page) == [f"{name}@{name}" for name in names]


def phone(page):
    page.set_viewport_size({"width": 390, "height": 700})
    return page


def test_a_phone_never_scrolls_the_whole_page_sideways(visit, showcase):
    assert phone(visit(showcase)).evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize(
    ("name", "selector"),
    [
        ("pipeline.batch.independent_of_window_io@pipeline", ".events td:last-child"),
        ("memory.flat_under_soak@sessions", ".memory circle, .memory text:visible"),
    ],
)
def test_a_phone_shows_each_outcome_and_the_whole_plot(visit, showcase, name, selector):
    dialog = evidence(phone(visit(showcase, f"#{name}")))
    spans = [edges(part) for part in dialog.locator(selector).all()]
    assert len(spans) > 3
    assert all(edges(dialog)[0] < left < right < edges(dialog)[1] for left, right in spans)


def test_the_command_of_an_open_cell_repeats_its_failure(visit, showcase):
    steps = evidence(visit(showcase, "#checkpoint.never_silently_noops@dashboard")).locator(".next")
    expect(steps.locator(".advice")).to_have_text(re.compile(r"^Next: (?!.*pytest)."))
    done = paste(steps.locator("pre").inner_text(), showcase.parent)
    assert done.returncode == 1
    assert " 1 failed in " in done.stdout


NOT_APPLICABLE = {"kind": "check", "verdicts": (Verdict("not_applicable", "it has no backup()"),)}


@pytest.mark.parametrize("enforced", [True, False])
@pytest.mark.parametrize(
    ("results", "step", "command"),
    [
        ([], "@pytest.mark.invariant(", "pytest --invariants"),
        (
            [result(status="missing", name="invariants.yaml::keeps[store]", **NOT_APPLICABLE)],
            "Give the adapter what the check needs",
            "pytest --invariants -rs 'invariants.yaml::keeps[store]'",
        ),
        (
            [result(name="t.py::good"), result(status="flaky", name="t.py::bad", source="shard.xml")],
            "Find out why the first attempt failed",
            "pytest --invariants t.py::bad",
        ),
        (
            [result(status="skipped", name="sink.TestA", source="go run.json")],
            "Make the test run here",
            "storage-invariants report --check 'go run.json'",
        ),
    ],
    ids=["no test", "no operation", "flaky", "another runner"],
)
def test_no_unproven_cell_is_a_dead_end(visit, tmp_path, enforced, results, step, command):
    report = report_of(tmp_path, results, invariants={"keeps": {"claim": "It keeps.", "enforced": enforced}})
    steps = evidence(visit(report, "#keeps@store")).locator(".next")
    expect(steps.locator(".advice")).to_contain_text(step)
    expect(steps.locator("pre")).to_have_text(command)


def test_back_closes_a_cell_and_forward_opens_it_with_the_filters_kept(visit, showcase):
    page = visit(showcase)
    page.get_by_role("radio", name="missing").check()
    page.get_by_role("combobox").select_option("sink.http")
    page.get_by_role("searchbox").fill("closing")
    name = "sink.close.flushes@sink.http"
    cell(page, name).click()
    for move, dialogs in [(page.go_back, 0), (page.go_forward, 1), (page.reload, 1), (page.go_back, 0)]:
        move()
        expect(evidence(page)).to_have_count(dialogs)
        assert shown_cells(page) == [name]


def test_closing_a_cell_leaves_no_entry_to_go_back_through(visit, showcase):
    page = visit(showcase)
    for _ in range(2):
        cell(page, "sink.close.flushes@sink.http").click()
        evidence(page).get_by_text("Close", exact=True).evaluate("link => { link.click(); link.click(); }")
        expect(evidence(page)).to_have_count(0)
        expect(page).to_have_url(showcase.as_uri())
    page.go_back()
    expect(page).to_have_url("about:blank")


def test_back_from_a_linked_cell_shows_the_report(visit, showcase):
    page = visit(showcase, "#sink.close.flushes@sink.http")
    expect(evidence(page)).to_have_count(1)
    page.go_back()
    expect(evidence(page)).to_have_count(0)
    expect(page.locator("h1")).to_be_visible()


def test_a_link_to_a_cell_that_is_gone_says_so(visit, showcase):
    page = visit(showcase, "#old.name@sink.http")
    expect(page.get_by_role("alert")).to_contain_text("no cell old.name@sink.http")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    page.goto(f"{showcase.as_uri()}#sink.close.flushes@sink.http")
    expect(evidence(page)).to_have_count(1)
    page.keyboard.press("Escape")
    expect(evidence(page)).to_have_count(0)
    expect(page.locator("#gone")).to_be_hidden()


def test_one_filter_and_the_first_screen_show_all_that_fails_the_gate(visit, tmp_path):
    lost = {f"s{n}": status for n, status in enumerate(["failing"] * 10 + ["flaky", "skipped"])}
    statuses = lost | {"fine": "covered", "known": "failing"}
    ended = {"ended": {"reason": "Not yet.", "until": "2001-01-01"}}
    report = report_of(
        tmp_path,
        [result(subject=subject, status=status) for subject, status in statuses.items()],
        subjects={subject: {} for subject in [*statuses, "ended"]},
        invariants={"keeps": {"claim": "It keeps.", "tracked": {"known": "Later."}, "exempt": ended}},
    )
    page = visit(report)
    for subject in [*lost, "ended"]:
        expect(page.locator("#failing").get_by_text(f"keeps[{subject}]")).to_be_in_viewport(ratio=1)
    page.get_by_role("radio", name="fails the gate 13").check()
    assert shown_cells(page) == [f"keeps@{subject}" for subject in [*lost, "ended"]]
    cell(page, "keeps@ended").click()
    expect(evidence(page).locator(".next")).to_contain_text("move 'until'")


def test_a_passing_report_has_nothing_to_act_on(visit, tmp_path):
    page = visit(report_of(tmp_path, [result()]))
    expect(page.locator("h1")).to_have_text("✓The gate holds.")
    expect(page.locator("main h2")).to_have_text(["Matrix"])
    expect(page.get_by_role("radio")).to_have_count(2)
    cell(page, "keeps@store").click()
    expect(evidence(page).locator(".advice")).to_have_count(0)


def test_a_subject_is_chosen_exactly(visit, tmp_path):
    subjects = {name: {} for name in ("pipeline", "pipeline.on_disk", "old.pipeline")}
    page = visit(report_of(tmp_path, [], subjects=subjects, invariants={"pipeline.keeps": {"claim": "Yes."}}))
    page.get_by_role("combobox", name="Subject").select_option("pipeline")
    assert shown_cells(page) == ["pipeline.keeps@pipeline"]


def test_search_covers_claims_reasons_and_test_ids(visit, showcase):
    page = visit(showcase)
    for words, names in {
        "closing delivers": ["sink.close.flushes@sink.file", "sink.close.flushes@sink.http"],
        "server is not running": ["sink.flush.keeps_batch@sink.http"],
        "no destination": ["sink.flush.keeps_batch@sink.noop"],
        "test_sinks.py::test_file": ["sink.flush.keeps_batch@sink.file"],
        "Declared at": [],
    }.items():
        page.get_by_role("searchbox").fill(words)
        assert shown_cells(page) == names


@pytest.mark.parametrize(("growth", "above"), [(0, False), (1024, True)])
def test_a_plot_marks_its_warm_up_and_its_allowance(visit, tmp_path, growth, above):
    cycles = range(100, 3001, 100)
    memory = tuple((c, 20_000_000 + 2000 * min(c, 1000) + growth * max(c - 1000, 0)) for c in cycles)
    page = visit(with_verdict(tmp_path, memory=memory, allowance=Allowance(1000, 64)), "#keeps@store")
    dots = [dot.bounding_box() for dot in page.locator(".memory circle").all()]
    shade_ends = edges(page.locator("rect.warm-up"))[1]
    assert dots[9]["x"] < shade_ends < dots[10]["x"]
    line = page.locator("line.allowance")
    assert edges(line)[0] == pytest.approx(shade_ends, abs=2)
    assert (dots[-1]["y"] + dots[-1]["height"] / 2 < line.bounding_box()["y"]) == above
    expect(page.locator("figcaption")).to_contain_text("64 bytes per cycle")


@pytest.mark.parametrize(
    ("status", "last", "red", "tolerated"),
    [
        ("failing", Event("application", "keys()", 2, 3, "raised", culprit=True), 1, 1),
        ("failing", Event("application", "keys()", 2, 3, "violated"), 1, 1),
        ("covered", Event("application", "keys()", 2, 3, "died"), 0, 2),
        ("failing", Event("application", "keys()", 2, 3, "raised"), 0, 0),
    ],
    ids=["culprit", "violated", "covered", "no culprit named"],
)
def test_red_is_for_the_violation_alone(visit, tmp_path, status, last, red, tolerated):
    verdict = Verdict(status, "It ran.", history=(Event("application", "write()", 0, 1, "raised"), last))
    page = visit(report_of(tmp_path, [result(status=status, verdicts=(verdict,))]), "#keeps@store")
    reds = page.locator("figure").evaluate("""figure => [...figure.querySelectorAll(".bar, td > span")]
        .filter(node => getComputedStyle(node).borderTopColor === "rgb(185, 28, 40)")
        .map(node => node.closest(".bar, tr").textContent.includes("keys()"))""")
    assert reds == [True, True] * red
    expect(page.locator(".events").get_by_text("(tolerated)")).to_have_count(tolerated)


def test_a_verdict_says_where_it_failed_what_it_tried_and_what_its_history_omits(visit, tmp_path):
    tried = Tried(("notes.db",), ("write", "write_many"), ("full disk",), ("backup: the adapter has none",))
    history = (Event("application", "write()", 0, 1, "ok"),)
    report = with_verdict(tmp_path, where="app/store.py:41", tried=tried, history=history, omitted_events=140)
    dialog = evidence(visit(report, "#keeps@store"))
    for text in ("app/store.py:41", "notes.db", "write, write_many", "full disk", "the adapter has none"):
        expect(dialog).to_contain_text(text)
    expect(dialog.locator(".cut")).to_contain_text("leaves out 140 earlier events")
    expect(dialog.locator(".events td").first).to_have_text("141")


def test_included_files_families_and_a_choice_of_levels(visit, tmp_path):
    (tmp_path / "mail.yaml").write_text(
        "version: 1\nsubjects: {inbox: {}}\ninvariants:\n"
        "  sends: {claim: It sends., family: delivery, requires_any: [unit, live]}\n"
    )
    page = visit(report_of(tmp_path, [result()], levels=["unit", "live"], include="mail.yaml"))
    expect(page.locator(".finding").first).to_contain_text("mail.yaml:4")
    page.get_by_role("radio", name="fails the gate").check()
    expect(page.locator(".family:visible")).to_have_text(["delivery"])
    cell(page, "sends@inbox").click()
    expect(evidence(page)).to_contain_text("mail.yaml:4")
    expect(evidence(page).locator("h3", has_text="one of unit or live must cover it")).to_have_count(2)


# Only a command's --invariants-site takes a site as the registry spells it.
PATH_FROM_THE_REGISTRY = re.compile(r"(?<!--invariants-site=)\.\./")
SURFACE = "write.errors_surface@shop"


def shown_sites(page):
    return page.locator(".by-site tbody th:visible").all_inner_texts()


@pytest.fixture
def sites(visit, tmp_path):
    return visit(report_of_sites(tmp_path))


def test_each_remedy_is_one_finding_with_data_first(sites):
    expect(sites.locator("#findings h3")).to_have_text(
        [
            "data a crash in order leaves the order there twice once it is retried",
            "outage an error keeps the lock",
            "advice it commits in steps",
        ]
    )
    data, outage, _ = sites.locator("#findings .diagnostic").all()
    expect(data.locator("figcaption")).to_have_text("shop.py:19, in order")
    expect(data.locator("mark")).to_have_text("db.commit()")
    expect(data.locator(".code")).to_contain_text(re.compile("<img src=x>.*simulated.*⋮24"))
    expect(data.locator(".grid tbody td")).to_have_text(["('tea')", "('tea') twice"])
    expect(data.locator(".advice code")).to_have_text("with db:")
    expect(outage).to_contain_text("The same at 24 more sites (opened at shop.py:3)")
    expect(outage.locator("li")).to_have_count(24)
    expect(sites.locator("#known .diagnostic")).to_contain_text(re.compile("checked by hand.*Fix: Pay last."))
    expect(sites.locator("#findings")).not_to_contain_text(re.compile("It broke|`"))
    expect(sites.locator("main")).not_to_contain_text(PATH_FROM_THE_REGISTRY)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_findings_and_sites_have_enough_contrast(sites, scheme):
    sites.emulate_media(color_scheme=scheme)
    assert sites.locator("body").evaluate(LEAST_CONTRAST) >= 4.5


def test_sites_are_filtered_by_status_harm_and_words(sites):
    both, advised = [f"{BEHIND}@shop", f"{RETRY}@shop"], "shop.py:Cart.<locals>.prüfe"
    for choice, words, cells, names in [
        ("all", "untried", both, ["shop.py:trim", advised]),
        ("all", "known fault", both[1:], ["shop.py:refund"]),
        ("all", "by hand", both[1:], ["shop.py:refund"]),
        ("all", "test_order `twice`", both[1:], ["shop.py:order"]),
        ("untried 2 sites", "", both, ["shop.py:trim", advised]),
        ("known fault 1 site", "", both[1:], ["shop.py:refund"]),
        ("data 2 sites", "", both[1:], ["shop.py:order", "shop.py:refund"]),
        ("advice 1 site", "", both[1:], [advised]),
        ("outage 25 sites", "add_24", both[:1], ["shop.py:add_24"]),
    ]:
        sites.get_by_role("radio", name=choice).check()
        sites.get_by_role("searchbox").fill(words)
        assert (sorted(shown_cells(sites)), set(shown_sites(sites))) == (cells, set(names))
        sites.get_by_role("button", name="Clear filters").click()
        assert len(shown_sites(sites)) == 29


def test_the_arrow_keys_move_through_the_sites_that_are_shown(sites):
    sites.get_by_role("searchbox").fill("untried")
    sites.locator(".cell").first.focus()
    advised = f"{RETRY}@shop/../shop.py:Cart.%3Clocals%3E.pr%C3%BCfe"
    for key, name in [
        ("Tab", advised),
        ("ArrowDown", f"{BEHIND}@shop/../shop.py:trim"),
        ("ArrowRight", f"{RETRY}@shop/../shop.py:trim"),
        ("ArrowUp", advised),
    ]:
        sites.keyboard.press(key)
        assert focused(sites) == f"#{name}"
    sites.keyboard.press("Enter")
    expect(sites.locator(".site:focus")).to_contain_text("it commits in steps")
    sites.keyboard.press("Escape")
    expect(sites.locator(".mark:focus")).to_have_attribute("href", f"#{advised}")


@pytest.mark.parametrize("script", [True, False])
def test_a_link_opens_at_its_site(visit, tmp_path, script):
    page = visit(report_of_sites(tmp_path), f"#{BEHIND}@shop/../shop.py:add_22", java_script_enabled=script)
    expect(evidence(page).get_by_text("shop.py:add_22", exact=True)).to_be_in_viewport(ratio=1)


def test_a_link_to_a_site_that_is_gone_opens_its_cell_and_says_so(visit, tmp_path):
    page = visit(report_of_sites(tmp_path), f"#{BEHIND}@shop/../shop.py:old")
    expect(evidence(page).get_by_role("alert")).to_contain_text("no site")


def test_a_cell_opens_at_its_failure_wherever_it_was_left(sites):
    phone(sites).get_by_role("link", name=f"trim: untried for {BEHIND}").click()
    first = evidence(sites).locator(".site .reason").first
    expect(first).not_to_be_in_viewport()
    sites.keyboard.press("Escape")
    cell(sites, f"{BEHIND}@shop").click()
    expect(first).to_be_in_viewport(ratio=1)


def test_a_phone_shows_a_failing_site_whole(sites):
    row = phone(sites).locator(".by-site tr[data-harm=data]").first
    for text in ("failing", "twice", "shop.py:19", "tests/test_shop.py::test_order"):
        expect(row.get_by_text(text)).to_be_visible()
    beyond = "parts => parts.filter(part => part.getBoundingClientRect().right > 390).length"
    assert sites.locator(".by-site *, .diagnostic *").evaluate_all(beyond) == 0


def test_known_faults_and_untried_sites_are_counted_and_shown_by_check(visit, shop):
    page = visit(shop)
    expect(page.locator("body > header")).to_contain_text(
        "3 sites: 1 failing, 1 with known faults, 1 untried"
    )
    expect(cell(page, SURFACE).locator("small")).to_have_text(["tracked", "1 known to fail", "1 untried"])
    assert shown_sites(page) == ["shop.py:clear", "shop.py:put", "shop.py:trim"]
    expect(page.locator("main")).not_to_contain_text(PATH_FROM_THE_REGISTRY)
    assert page.locator("main").evaluate(LEAST_CONTRAST) >= 4.5
    page.get_by_role("link", name="put: known fault for write.errors_surface").click()
    expect(evidence(page).locator(".site .name", has_text="put")).to_be_in_viewport()


def test_search_finds_a_site_a_file_and_a_test_and_one_button_clears_the_filters(visit, shop):
    page = visit(shop)
    for words, sites in {"TRIM": 1, "shop.py": 3, "test_shop.py::test_put": 2}.items():
        page.get_by_role("searchbox").fill(words)
        assert (SURFACE in shown_cells(page), len(shown_sites(page))) == (True, sites)
    page.get_by_role("radio", name="fails the gate").check()
    page.get_by_role("combobox").select_option("outbox")
    page.get_by_role("button", name="Clear filters").click()
    page.reload()
    assert (len(shown_cells(page)), len(shown_sites(page))) == (4, 3)
    expect(page.get_by_role("button", name="Clear filters")).to_be_hidden()


@pytest.mark.parametrize(
    ("name", "said"),
    [
        (SURFACE, "clear loses its change to cache"),
        ("outbox.keeps@outbox", "test_outbox.py:5"),
        ("checkpoint.never_silently_noops@shop", "Restore the tests that reached it"),
    ],
    ids=["a tracked check", "a team's test", "a missing cell"],
)
def test_a_copied_command_repeats_what_the_cell_shows(visit, shop, name, said):
    page = visit(shop, f"#{name}", permissions=["clipboard-read", "clipboard-write"])
    expect(evidence(page)).to_contain_text(said)
    evidence(page).get_by_role("button", name="Copy").first.click()
    expect(evidence(page).get_by_role("button").first).to_have_text("Copied")
    done = paste(page.evaluate("navigator.clipboard.readText()"), shop.parent)
    assert (done.returncode, said in done.stdout) == (1, True), done.stdout


def test_the_command_of_a_known_fault_repeats_it(visit, shop):
    done = paste(visit(shop).locator("#known .command").text_content(), shop.parent)
    assert (done.returncode, "put loses its change" in done.stdout) == (1, True), done.stdout


def test_the_command_for_another_runner_repeats_its_failure(visit, tmp_path):
    (tmp_path / "ours.yaml").write_text(
        "version: 1\nsubjects: {s: {external: true}}\ninvariants: {k: {claim: K.}}"
    )
    case = '<testcase name="a"><failure message="two rows">COVERS k@s</failure></testcase>'
    (tmp_path / "a b.xml").write_text(f"<testsuite>{case}</testsuite>")
    paste("storage-invariants report --file ours.yaml 'a b.xml' --report run.html", tmp_path)
    done = paste(evidence(visit(tmp_path / "run.html", "#k@s")).locator(".command").inner_text(), tmp_path)
    assert (done.returncode, "two rows" in done.stdout) == (1, True), done.stdout


def test_probe_writes_a_report_that_speaks_of_no_gate(visit, shop):
    only = "--only write.errors_surface --only checkpoint.never_silently_noops"
    done = paste(
        f"storage-invariants probe --source shop.py {only} --html probe.html -- test_shop.py", shop.parent
    )
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "Wrote probe.html.")
    page = visit(shop.with_name("probe.html"))
    expect(page.locator("h1")).to_contain_text("1 check did not hold.")
    expect(page.locator(".unfit")).to_contain_text("checkpoint.never_silently_noops")
    expect(page.locator("main")).not_to_contain_text(re.compile("gate|enforced|invariants.yaml|unit"))
    page.get_by_role("link", name="shop.py:put: failing").click()
    again = paste(evidence(page).locator(".site:focus .command").inner_text(), shop.parent)
    assert (again.returncode, "shop.py:put" in again.stdout, "shop.py:clear" in again.stdout) == (
        1,
        True,
        False,
    )
    refused = paste("storage-invariants probe --html shop.py", shop.parent)
    assert (refused.returncode, "must end in .html" in refused.stdout) == (2, True)


def test_probe_shows_the_findings_of_the_terminal_and_its_commands_keep_since(visit, tmp_path):
    (tmp_path / "notes.py").write_text(
        "import contextlib, sqlite3\n"
        "def add(path):\n"
        "    db = sqlite3.connect(path, timeout=0)\n"
        "    db.execute('CREATE TABLE notes (text)')\n"
        "    with contextlib.suppress(sqlite3.Error), db:\n"
        "        db.execute('INSERT INTO notes VALUES (1)')\n"
    )
    (tmp_path / "test_notes.py").write_text(
        "import notes\ndef test_add(tmp_path): notes.add(tmp_path / 'a.db')\n"
    )
    for command in ("init -q", "add .", "-c user.name=A -c user.email=a@example.org commit -qm Start"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True)
    only = "--only write.errors_surface --only writer.survives_readers"
    printed = paste(f"storage-invariants probe --since HEAD {only} --html probe.html", tmp_path).stdout
    headlines = re.findall(r"^(data|outage|advice): (.*)  \[", printed.replace("`", ""), re.MULTILINE)
    assert len(headlines) > 1, printed
    page = visit(tmp_path / "probe.html")
    expect(page.locator("#findings h3")).to_have_text([" ".join(headline) for headline in headlines])
    expect(page.locator("#findings .command")).to_have_text(re.findall("Repeat: (.*)", printed))
    assert all("--since HEAD" in command for command in page.locator(".command").all_text_contents())


def test_an_adapter_that_harms_data_comes_first_and_is_found_by_its_harm(visit, tmp_path):
    harms = {"slow": "outage", "wrong": "data"}
    results = [
        result(subject=name, status="failing", verdicts=(Verdict("failing", "It broke.", harm=harm),))
        for name, harm in harms.items()
    ]
    page = visit(report_of(tmp_path, results, subjects={name: {} for name in harms}))
    expect(page.locator(".finding .harm")).to_have_text(["data", "outage"])
    page.get_by_role("radio", name="data 1").check()
    assert shown_cells(page) == ["keeps@wrong"]


def test_a_race_has_two_lanes_and_the_rows_expected_stand_beside_those_found(visit, tmp_path):
    history = (Event("application", "add()", 0, 3, "violated"), Event("twin", "add()", 1, 2, "ok"))
    rows = Rows("counts", ("(a, 2)", "(b, 1)", AWKWARD), ("(b, 1)", "(a, 1)", AWKWARD))
    dialog = evidence(visit(with_verdict(tmp_path, history=history, comparison=(rows,)), "#keeps@store"))
    expect(dialog.locator(".lane")).to_have_text(["application", "twin"])
    expect(dialog.locator(".comparison td")).to_have_text(
        ["(a, 2)", "✕ missing", "", "(a, 1) ✕ not expected", "(b, 1)", "(b, 1)", AWKWARD, AWKWARD]
    )


def test_a_drag_that_ends_outside_a_cell_does_not_close_it(visit, tmp_path):
    page = visit(report_of(tmp_path, [result()]), "#keeps@store")
    evidence(page).locator(".claim").hover(position={"x": 60, "y": 8})
    page.mouse.down()
    page.mouse.move(2, 100)
    page.mouse.up()
    assert page.evaluate("history.state.opened && !goingBack")
    expect(evidence(page)).to_have_count(1)
    page.mouse.click(2, 100)
    expect(evidence(page)).to_have_count(0)


def test_a_phone_says_that_columns_are_hidden_and_keeps_the_focus_in_view(visit, tmp_path):
    page = visit(grid(tmp_path, invariants=2, subjects=5))
    expect(page.locator(".overflow")).to_be_hidden()
    expect(phone(page).locator(".overflow")).to_be_visible()
    page.locator(".cell").first.focus()
    for key in ["ArrowRight"] * 4 + ["ArrowLeft"] * 4:
        page.keyboard.press(key)
        left, right = edges(page.locator(".cell:focus"))
        assert edges(page.locator("tbody th").first)[1] <= left < right <= 390
