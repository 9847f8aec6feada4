"""The verdicts of a source with a finding of each harm, a shared cause, a known fault and an untried site."""

from pytest_storage_invariants.core.verdict import CodeLine, Excerpt, Grid, SiteVerdict, Verdict

from .reports import report_of, result

RETRY, BEHIND = "write.survives_retry", "failure.leaves_nothing_behind"


def site(name, status, reason="it held", **fields):
    test = f"tests/test_shop.py::test_{name}"
    return SiteVerdict(f"../shop.py:{name}", status, reason, "../shop.py:7", (), test, **fields)


LINES = (
    CodeLine(18, '    db.execute("INSERT INTO orders VALUES (?)", [item])  # <img src=x>'),
    CodeLine(19, "    db.commit()", "if the process dies after this (simulated)", is_to_change=True),
    CodeLine(24, '    db.execute("INSERT INTO lines VALUES (?)", [item])', "this never runs"),
)
NO_ROLLBACK = {"harm": "outage", "cause": "opened at ../shop.py:3", "fix": "Roll back."}
SITES = {
    BEHIND: (
        *(site(f"add_{n:02}", "failing", "an error keeps the lock", **NO_ROLLBACK) for n in range(25)),
        site("order", "covered"),
        site("trim", "untried", "no test reaches it"),
    ),
    RETRY: (
        site(
            "order",
            "failing",
            "a crash in `order` leaves the order there twice once it is retried",
            harm="data",
            excerpts=(Excerpt("../shop.py:19", "order", LINES),),
            grid=Grid(("one call", "died, and called again"), (("orders", "('tea')", "('tea') twice"),)),
            fix="Commit once, in `with db:`.",
        ),
        site("refund", "failing", "a crash pays twice", harm="data", rank=1, fix="Pay last."),
        site("Cart.<locals>.prüfe", "untried", "it commits in steps", harm="advice", limit="advice"),
        site("trim", "untried", "no test reaches it"),
    ),
}


def report_of_sites(folder):
    """Its registry is in a subfolder, so the checks' paths start with `..`."""
    (folder / "ci").mkdir()
    (folder / "shop.py").touch()
    results = [
        result(
            check_id,
            "shop",
            "failing",
            name=check_id,
            kind="check",
            verdicts=(Verdict("failing", "It broke.", sites=sites),),
        )
        for check_id, sites in SITES.items()
    ]
    known = [{"site": "../shop.py:refund", "reason": "Refunds are checked by hand."}]
    invariants = {BEHIND: None, RETRY: {"except_at": {"shop": known}}}
    return report_of(
        folder / "ci", results, subjects={"shop": {"source": "../shop.py"}}, invariants=invariants
    )
