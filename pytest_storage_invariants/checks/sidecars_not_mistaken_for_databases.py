"""The check sidecars.not_mistaken_for_databases."""

from ..core.abilities import Ability
from ..core.check import Check

CHECK = Check(
    id="sidecars.not_mistaken_for_databases",
    claim="Discovery finds the database and none of its sidecar files.",
    needs=("discover",),
    requires=(Ability.CONNECT,),
    scenario="Keeps the store's sidecars alive (`-wal` and `-shm`, `-journal`, or `.wal`) and calls "
    "`discover`. Its paths, absolute or relative to the directory, must name the database and no sidecar.",
    limits="Other paths in the answer are not judged. DuckDB's `.wal.checkpoint`, `.wal.recovery` and `.tmp` "
    "count as sidecars too, but the check does not bring them about.",
    fix="Match the database's exact suffix, or leave out names that end in a sidecar's.",
)
