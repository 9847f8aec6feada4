"""Every key of the JSON that the product writes, by the name of the object that has the key.

A name in angle brackets is the object that the key holds, and becomes a link in json.md. A test follows those
names through real output, and fails if a key is written and not declared, or declared and not written.
"""

_SITE = {
    "site": "The function, as `path:qualified.name`, or the name of an earlier store.",
    "status": "`covered`, `failing` or `untried`. A site in `except_at` is still `failing`.",
    "reason": "Why the site has that status, in one line.",
    "where": "The line that the reason is about, as `path:line`.",
    "entry_points": "The functions through which tests called into the source.",
    "test": "The test with which the site was tried.",
}

PROBE = {
    "probed check": {
        "status": "`covered`, `failing` or `inconclusive`, or `not_applicable` if the check does not fit.",
        "reason": "Why the check has that status, in one line.",
        "harm": "`data` or `outage`. Present only if an adapter fails the check.",
        "where": "The line of the application that failed, as `path:line`. Present only if there is one.",
        "tried": "What the check <tried>. Present only if it has something to list.",
        "sites": "A list with a <probed site> for each site. Present only for a source.",
    },
    "probed site": {
        **_SITE,
        "harm": "`data`, `outage` or `advice`. Present only for a finding.",
        "cause": "The setting or the helper behind a failure that several sites can share. Present only if "
        "there is one.",
    },
}

REPORT = {
    "report": {
        "version": "The format's version, which is 1.",
        "passed": "Whether the gate holds.",
        "whole": "Whether the whole suite was collected, and every claiming test at the judged levels ran.",
        "registry": "Where the <registry> is.",
        "levels": "The names of all levels.",
        "judged_levels": "The levels that this run judged.",
        "written": "The committed files that this run changed.",
        "totals": "The number of cells under `cells`, and the number in each state under the state's name.",
        "findings": "A list with a <finding> for each error and warning of the gate. Errors come first.",
        "cells": "A list with a <cell> for each invariant and subject.",
    },
    "registry": {
        "file": "The registry's path from the current folder.",
        "repository_path": "Its path from the root of the git checkout.",
    },
    "finding": {
        "kind": "`lost`, `not_run`, `uncollected`, `unread` (a `COVERS` line), `not_built` (a Go package), "
        "`weakened`, `expired`, `expiring`, `stale`, `drifted` (a cell that is not enforced differs from "
        "its committed status, or sites were renamed, moved or deleted), `outdated` (an earlier release "
        "wrote the committed files), `closed` (a tracked cell holds, or a site in `except_at` no longer "
        "fails), `renamed` (`except_at` lists a known fault under another name) or `empty`.",
        "severity": "`error`, which fails the gate, or `warning`.",
        "invariant": "The cell's invariant, or null.",
        "subject": "The cell's subject, or null.",
        "file": "The registry or the included file that has `line`, from the current folder.",
        "repository_path": "The same file, from the root of the git checkout.",
        "line": "The cell's line in that file, or null.",
        "message": "What is wrong.",
        "reasons": "A list of the causes.",
        "where": "The lines of the application that the cell's failing checks blame or its tests failed at, "
        "each as `path:line` from the current folder.",
        "fix": "The next step.",
    },
    "cell": {
        "invariant": "The invariant's id.",
        "subject": "The subject's name.",
        "state": "`holds`, `lost`, `gap` (unproven and not enforced), `not run`, `not judged` or `exempt`.",
        "gate": "Whether the cell is enforced, advisory, tracked or exempt.",
        "file": "The registry or the included file that declares the cell.",
        "line": "The cell's line in that file.",
        "claim": "The invariant's claim.",
        "family": "The invariant's family.",
        "requires_any": "The registry's key of the same name.",
        "class": "The invariant's class, or null.",
        "note": "Why the cell is tracked or exempt.",
        "until": "The date on which its exemption ends, or null.",
        "except_at": "The sites that have known faults.",
        "levels": "An object with a <level> under each level's name. An exempt cell has one only for its "
        "`proven_by`.",
    },
    "level": {
        "status": "The cell's status at this level, or `not run`.",
        "required": "Whether the cell needs this level. With `requires_any`, whether it rests on the level "
        "in this run.",
        "judged": "Whether this run judged the level. If not, `status` is the committed one.",
        "reasons": "Why the status is not `covered`.",
        "tests": "A list with a <test> for each test that claims the cell, worst first.",
    },
    "test": {
        "id": "The pytest node id, if there is one.",
        "name": "The name that the registry's patterns match.",
        "kind": "`test`, `check`, or `module` for a file that could not be listed.",
        "status": "How the test ended.",
        "reason": "Why it ended so.",
        "where": "For a pytest test that failed, its innermost `path:line` in the project, from the "
        "registry's folder.",
        "seconds": "How long the test took.",
        "source": "The JUnit file that the test was read from, or null.",
        "stats": "Its benchmark statistics in seconds, by name, or null.",
        "verdicts": "A list with each <verdict> of a built-in check or of the scenario fixture.",
    },
    "verdict": {
        "status": "`covered`, `failing`, `inconclusive` or `not_applicable`.",
        "reason": "Why the check has that status, in one line.",
        "detail": "The application's traceback or stack, and what it printed.",
        "fix": "The usual fix.",
        "history": "A list with an <event> for each call, hold and fault.",
        "memory": "A soak's samples, each as `[cycle, resident bytes]`.",
        "where": "For a failure, `path:line` in the application. A path under the folder of the subject's "
        "registry is relative to that folder.",
        "tried": "What the check <tried>.",
        "omitted_events": "How many earlier events `history` leaves out.",
        "allowance": "The <allowance> that a soak was held to, or null.",
        "sites": "For a source, a list with each <site>.",
        "part": "Null, since `report` joins the parts that shards tried.",
        "comparison": "A list with a <comparison> for each table that was wrong.",
        "cause": "For an adapter: `partial_write` if only some of a write's changes were kept, "
        "`repeated_write` if repeating a killed write did not make it whole, or `other_engine` if the check "
        "is not for the store's engine. Otherwise it is empty.",
        "harm": "For an adapter's failure: `data` if rows were lost, doubled or wrong or the database was "
        "damaged, and otherwise `outage`.",
    },
    "tried": {
        "databases": "The databases that the check used.",
        "operations": "The adapter's operations that it called.",
        "faults": "The kinds of rival and fault that took effect.",
        "unreached": "What the check meant to try and could not, each with its cause.",
    },
    "event": {
        "lane": "Who acted: the application, its background work or a rival.",
        "label": "The call, hold or fault.",
        "start": "When it began, in seconds from the first event.",
        "end": "When it ended, in seconds from the first event.",
        "outcome": "`held` for a hold or a fault. A call is `ok`, `raised`, `hung`, `died`, `unfinished`, "
        "or `violated` if it returned normally and broke the claim.",
        "detail": "More about the outcome, such as the error.",
        "culprit": "Whether this call made the verdict `failing`. Other errors were tolerated.",
    },
    "allowance": {
        "warm_up": "The cycle up to which samples are not judged.",
        "bytes_per_cycle": "How fast memory may grow.",
        "judged": "The cycles whose samples were compared.",
    },
    "comparison": {
        "name": "The table's name.",
        "expected": "The rows that the table should have held, each as text.",
        "found": "The rows that it held. Both lists may leave out rows on which they agree.",
    },
    "site": {
        **_SITE,
        "detail": "For a failure, more evidence, such as a traceback.",
        "history": "For a failure, a list with each <event>, if any were recorded.",
        "engine": "For a failure, `sqlite` or `duckdb`.",
        "comparison": "For a failure, a list with a <comparison> for each table that was wrong.",
        "statements": "A list with each <statement> that has the site's status.",
        "through": "Every function that was running when one of the site's statements was tried.",
        "cause": "The setting or the helper behind a failure that several sites can share, or empty.",
        "limit": "Why the site is untried: `doubt` (a failure could not be believed), `advice`, `design` "
        "(the check does not suit the call or its test), `steps` (the call commits in steps), `reach` (no "
        "test reaches it as part of the source) or `time` (the run was stopped). It is empty for any other "
        "obstacle.",
        "fix": "For a finding, the fix.",
        "faults": "The kinds of fault that the check tries.",
        "harm": "`data`, `outage` or `advice` for a finding, and otherwise empty.",
        "rank": "Among findings of one harm, a lower rank is shown first.",
        "excerpts": "A list with each <excerpt> of the finding's code. The first has the line to change.",
        "grid": "The <grid> that is printed under the code, or null.",
        "first_untried": "Where the site's first untried statement is, and why it is untried.",
        "is_partly_covered": "Whether the site is untried although one of its statements is covered.",
    },
    "statement": {
        "text": "Its verb and its table, such as `INSERT notes`. A table's name has `#` in place of any "
        "random part.",
        "function": "The innermost function of the source that ran it.",
        "where": "The site's line that leads to it.",
    },
    "excerpt": {
        "where": "Its first marked line, as `path:line`.",
        "function": "The function that the lines are from.",
        "lines": "A list with each <line of code>.",
    },
    "line of code": {
        "number": "Its number in its file.",
        "text": "The code.",
        "label": "What is printed under the line, or empty.",
        "is_to_change": "Whether this is the line to change.",
    },
    "grid": {
        "headings": "The headings of the columns that set what is right beside what was seen.",
        "rows": "A list of rows. Each starts with its name, which has no heading.",
    },
}
