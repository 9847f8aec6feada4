import shutil
from concurrent.futures import ThreadPoolExecutor

from django.apps import apps
from django.core.management import call_command

from .django_store import set_up, using
from .faults import brief_writer, confirm, kill_and_retry, race

set_up("treebeard.tests.settings")
with using("empty.db"):
    call_command("migrate", verbosity=0)

AL, MP, NS, MP_SORTED, NS_SORTED = (
    apps.get_model("tests", name)
    for name in ("AL_TestNode", "MP_TestNode", "NS_TestNode", "MP_TestNodeSorted", "NS_TestNodeSorted")
)
TREE = [
    {"data": {"desc": "a"}},
    {"data": {"desc": "b"}, "children": [{"data": {"desc": "b1"}}, {"data": {"desc": "b2"}}]},
    {"data": {"desc": "c"}, "children": [{"data": {"desc": "c1"}}]},
]
AL_TIES = "SELECT 'tie' FROM tests_al_testnode GROUP BY parent_id, sib_order HAVING count(*) > 1"
AL_ORDER = 'SELECT "desc", sib_order FROM tests_al_testnode WHERE parent_id IS NULL ORDER BY 2'
ROOTS = """SELECT group_concat("desc", '') FROM (SELECT * FROM {} WHERE depth = 1 ORDER BY {})"""
MP_MISCOUNTS = """SELECT 'miscounted' FROM {0} AS node WHERE numchild !=
    (SELECT count(*) FROM {0} WHERE depth = node.depth + 1 AND path LIKE node.path || '%')"""
NS_BREAKS = """SELECT 'broken' FROM {} GROUP BY tree_id
    HAVING sum(lft + rgt) != count(*) * (2 * count(*) + 1) OR max(rgt) != 2 * count(*)"""


def empty(path):
    shutil.copy("empty.db", path)


def whole(call):
    """Django keeps a connection for each thread, so a call within another gets its own."""

    def run(path):
        with using(path):
            call()

    def in_thread(path):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(run, path).result()

    return in_thread


def holding(call):
    return lambda path: (empty(path), whole(call)(path))


def tree(model):
    return holding(lambda: model.load_bulk(TREE))


def node(model, desc):
    return model.objects.get(desc=desc)


def sorted_node(value):
    return {"val1": value, "val2": 0, "desc": str(value)}


def count_of(model):
    return f"SELECT count(*) FROM {model._meta.db_table}"


def adjacency_lists():
    def raced(call, before, query=AL_TIES):
        return race(tree(AL), whole(call), before, query)

    yield "AL_Node.add_root", "tie", raced(lambda: AL.add_root(desc="d"), "INSERT")
    yield "AL_Node.add_child", "tie", raced(lambda: node(AL, "a").add_child(desc="d"), "INSERT")
    seen = raced(lambda: node(AL, "a").add_sibling("last-sibling", desc="d"), "INSERT")
    yield "AL_Node.add_sibling", "tie", seen

    # These two only number the siblings otherwise. Their order is the same.
    def move():
        node(AL, "b1").move(node(AL, "b"), "left")

    renumbered = r"\('b1', 2\), \('b', 4\)"
    yield "AL_Node._make_hole_and_get_sibling_order", renumbered, raced(move, "UPDATE", AL_ORDER)
    yield "AL_Node.move", renumbered, raced(move, 'UPDATE .* SET "parent_id"', AL_ORDER)

    load = whole(lambda: AL.load_bulk(TREE))
    yield "AL_Node.add_root, retried", r"\(7,\)", kill_and_retry(empty, load, "INSERT.*'b'", count_of(AL))
    yield "Node.load_bulk, retried", r"\(8,\)", kill_and_retry(empty, load, "INSERT.*'b1'", count_of(AL))


def materialized_paths():
    miscounts = MP_MISCOUNTS.format("tests_mp_testnode")
    load, add = whole(lambda: MP.load_bulk(TREE)), whole(lambda: MP_SORTED.add_root(**sorted_node(2)))
    one_root = holding(lambda: MP_SORTED.add_root(**sorted_node(1)))
    move = whole(lambda: node(MP, "b1").move(node(MP, "a"), "last-child"))
    roots = ROOTS.format("tests_mp_testnode", "path")
    yield "Node.load_bulk", "ababcc", race(empty, load, "UPDATE", roots)
    yield "MP_AddRootHandler.process", "UNIQUE", race(empty, add, "INSERT")
    yield "MP_AddSiblingHandler.process", "UNIQUE", race(one_root, add, "INSERT")
    yield "MP_MoveHandler.process", "miscounted", race(tree(MP), move, "UPDATE", miscounts)

    seen = kill_and_retry(empty, load, "INSERT.*'b'", count_of(MP))
    yield "MP_AddRootHandler.process, retried", r"\(7,\)", seen
    seen = kill_and_retry(tree(MP), move, "UPDATE .* SET numchild", miscounts)
    yield "MP_ComplexAddMoveHandler.run_sql_stmts, retried", "miscounted", seen
    one_child = holding(lambda: MP_SORTED.add_root(**sorted_node(1)).add_child(**sorted_node(3)))
    add_child = whole(lambda: node(MP_SORTED, "1").add_child(**sorted_node(2)))
    seen = kill_and_retry(one_child, add_child, "INSERT", MP_MISCOUNTS.format("tests_mp_testnodesorted"))
    yield "MP_AddSiblingHandler.process, retried", "miscounted", seen

    gap = holding(lambda: (MP.load_bulk(TREE), node(MP, "a").delete()))
    yield (
        "MP_Node.fix_tree",
        "is locked",
        brief_writer(gap, whole(lambda: MP.fix_tree(fix_paths=True)), "BEGIN"),
    )


def nested_sets():
    breaks = NS_BREAKS.format("tests_ns_testnode")
    load = whole(lambda: NS.load_bulk(TREE))
    add_child = whole(lambda: node(NS, "b1").add_child(desc="d"))
    add_sibling = whole(lambda: node(NS, "b1").add_sibling("last-sibling", desc="d"))
    move = whole(lambda: node(NS, "b1").move(node(NS, "c"), "last-sibling"))
    delete = whole(lambda: NS.objects.filter(desc="b1").delete())
    add_root = whole(lambda: NS_SORTED.add_root(**sorted_node(1)))
    roots = ROOTS.format("tests_ns_testnode", "tree_id")
    yield (
        "NS_Node.add_root",
        "broken",
        race(empty, add_root, "INSERT", NS_BREAKS.format("tests_ns_testnodesorted")),
    )
    yield "NS_Node.add_child", "second raised", race(tree(NS), add_child, "INSERT")
    yield "NS_Node.add_sibling", "broken", race(tree(NS), add_sibling, "UPDATE", breaks)
    yield "NS_Node.load_bulk", "ababcc", race(empty, load, "UPDATE", roots)
    yield "NS_Node.move", "broken", race(tree(NS), move, "UPDATE", breaks)
    yield "NS_NodeQuerySet.delete", "broken|CHECK", race(tree(NS), delete, "BEGIN", breaks)

    yield "NS_Node.add_root, retried", r"\(7,\)", kill_and_retry(empty, load, "INSERT.*'b'", count_of(NS))
    yield "NS_Node.load_bulk, retried", r"\(8,\)", kill_and_retry(empty, load, "UPDATE", count_of(NS))
    yield "NS_Node.add_child, retried", "broken", kill_and_retry(tree(NS), add_child, "INSERT", breaks)
    yield "NS_Node.move, retried", "broken", kill_and_retry(tree(NS), move, "UPDATE .* = CASE", breaks)
    yield "NS_NodeQuerySet.delete, retried", "broken", kill_and_retry(tree(NS), delete, "UPDATE", breaks)


confirm(finding for kind in (adjacency_lists, materialized_paths, nested_sets) for finding in kind())
