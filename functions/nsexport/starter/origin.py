"""Where this installation came from. nsexport is not on PyPI, so its bare name could install a stranger's package."""

import json
import re
from importlib import metadata

_UNKNOWN = """\
# nsexport is not on PyPI. Name the wheel or the repository that you installed it from, like one of these:
# nsexport[cdk] @ file:///path/to/nsexport-VERSION-py3-none-any.whl
# nsexport[cdk] @ git+https://example.com/nsexport.git@COMMIT
"""


def installed_from() -> str | None:
    """Returns a URL for pip, from the record that installers keep (PEP 610)."""
    try:
        record = json.loads(metadata.distribution("nsexport").read_text("direct_url.json") or "")
    except (metadata.PackageNotFoundError, ValueError):
        return None
    # The file is meant for version control, so a login or a signed query stays out of it.
    url = re.sub(r"(?<=://)(?!git@)[^/]*@|\?.*", "", record["url"])
    if vcs := record.get("vcs_info"):
        # The pip that comes with Python 3.11 refuses a repository's URL that has no host.
        url = f"{vcs['vcs']}+{url.replace('file:///', 'file://localhost/')}@{vcs['commit_id']}"
    return f"{url}#subdirectory={record['subdirectory']}" if "subdirectory" in record else url


def requirements_text(origin: str | None) -> str:
    own = f"# nsexport is not on PyPI. This is where it was installed from.\nnsexport[cdk] @ {origin}\n"
    return (own if origin else _UNKNOWN) + "\n# Libraries for your loaders and transforms go below.\n"
