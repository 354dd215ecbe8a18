"""The app behind the deploy test's cdk.json. It builds and uploads no bundle that the tests can do without."""

import os
import shutil
import tomllib
from pathlib import Path

from aws_cdk import App

from nsexport_cdk.__main__ import main
from nsexport_cdk.bundle_contents import CONFIG_IN_BUNDLE, MERGE_REQUIREMENTS, BundleContents
from nsexport_cdk.libraries import ON_AMAZON_LINUX_2


def fingerprint(contents):
    """No later deploy of the test changes an export with a table, and the one that changes the account is refused."""
    exports = tomllib.loads(contents.config_file.read_text())["exports"]
    return "merge" if contents.requirements == MERGE_REQUIREMENTS else repr(exports)


def write(contents, folder, real=BundleContents.write):
    """A later bundle differs from the first only in the configuration file."""
    earlier = next(Path("cdk.out").glob("asset.*/roman"), None)
    if earlier is None or contents.requirements == MERGE_REQUIREMENTS:
        return real(contents, folder)
    shutil.copytree(earlier.parent, folder, copy_function=os.link, dirs_exist_ok=True)
    (folder / CONFIG_IN_BUNDLE).unlink()
    return shutil.copyfile(contents.config_file, folder / CONFIG_IN_BUNDLE)


BundleContents.fingerprint, BundleContents.write = fingerprint, write
# ministack runs handlers on this machine's glibc, whatever their Python.
ON_AMAZON_LINUX_2.clear()
main(App())
