"""A MkDocs hook that lays the site out as the repository is, so each link works in both."""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parent.parent
LINK = re.compile(r"\]\(([^):#\s]+)")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """The pages, and whichever files they link to. MkDocs reports each link that is left open."""
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")]
    linked = (
        Path(os.path.normpath(page.parent / target))
        for page in pages
        for target in LINK.findall(page.read_text(encoding="utf-8"))
    )
    paths = {path for path in (*pages, *linked) if path.is_file() and path.is_relative_to(ROOT)}
    # MkDocs would leave out what lies in a hidden folder, such as .ci.
    place = str(ROOT), config.site_dir, config.use_directory_urls
    own = (
        File(path.relative_to(ROOT).as_posix(), *place, inclusion=InclusionLevel.INCLUDED)
        for path in sorted(paths)
    )
    return Files([*own, *(file for file in files if file.src_dir != config.docs_dir)])
