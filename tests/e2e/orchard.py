"""programs/orchard.c, which many tests trace."""

from harness.compiler import build

TREE = """main { harvest { climb { pick_apple { pick } pick_pear { pick } } pick }
                 pick_pear { pick } sell { dprintf } }"""
OWN_TREE = TREE.replace(" { dprintf }", "")
FUNCTIONS = {"main", "harvest", "climb", "pick_apple", "pick_pear", "pick", "sell"}


def build_orchard(flags="", name=None):
    return build("orchard.c", f"gcc -O0 {flags}", name)
