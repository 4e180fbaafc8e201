"""What the site adds to these pages when it is built: every public signature, and every command's options."""

import contextlib
import inspect
import io
import re

import bayeshawkes as bh
from bayeshawkes.cli import main


def _entry(name):
    thing = getattr(bh, name)
    if not callable(thing) or issubclass(thing if isinstance(thing, type) else object, Warning):
        return ""
    signature = inspect.signature(thing)
    bare = signature.replace(
        parameters=[p.replace(annotation=p.empty) for p in signature.parameters.values()],
        return_annotation=signature.empty,
    )
    return f"\n### {name}\n\n`bh.{name}{bare}`\n\n```text\n{inspect.getdoc(thing)}\n```\n"


def _help(command):
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        main([command, "--help"])
    return f"\n### {command}\n\n```text\n{text.getvalue()}```\n"


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri == "api.md":
        return markdown + "\n## Signatures\n" + "".join(map(_entry, sorted(bh.__all__, key=str.lower)))
    if page.file.src_uri == "commands.md":
        commands = re.findall(r"^\| `(\w+)", markdown.split("\n## ")[0], re.MULTILINE)
        return markdown + "\n## Every option\n" + "".join(map(_help, commands))
    return markdown
