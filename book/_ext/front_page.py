"""Write the site's index.html, which leads on to the first page.

The one that Jupyter Book writes names no icon. A browser may then ask the server's root for
favicon.ico, and report an error.
"""

from pathlib import Path

from sphinx.application import Sphinx

PAGE = """\
<!doctype html>
<html lang="en">
<title>TN-SHAP, the book</title>
<link rel="icon" href="_static/favicon.svg">
<meta http-equiv="refresh" content="0; url={first}.html">
<a href="{first}.html">Open the book</a>
</html>
"""


def write_index(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.name == "html":
        Path(app.outdir, "index.html").write_text(PAGE.format(first=app.config.root_doc), "utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("build-finished", write_index)
    return {"parallel_read_safe": True}
