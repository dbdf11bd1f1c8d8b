"""`simbench --shell-completion install=bash`, through Hydra's own plug-ins for each shell."""

import os
import shlex
from argparse import ArgumentParser
from contextlib import suppress
from unittest.mock import patch

from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.hydra import Hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins

from simbench.config import size_limits
from simbench.config.command import parse_command
from simbench.errors import InputError
from simbench.paths import CONF


def main(words: list[str]) -> int:
    folders = [CONF]
    with suppress(InputError, ValueError):  # The line is only half typed.
        folders[:0] = parse_command(shlex.split(os.environ.get("COMP_LINE", ""))[1:]).config_dirs
    Plugins.instance()  # Registers the sources of configs.
    search_path = ConfigSearchPathImpl()
    search_path.append("hydra", "pkg://hydra.conf")
    for folder in folders:
        search_path.append("main", size_limits.search_path(folder))
    search_path.append("schema", "structured://")
    outer, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
    try:
        # From Python 3.14, argparse refuses one of Hydra 1.3's help texts, which is never shown.
        with patch.object(ArgumentParser, "_check_help", create=True):
            Hydra.create_main_hydra2("simbench", search_path).shell_completion("config", words)
    except Exception as error:
        if not any(word.startswith("query=") for word in words):  # A shell wants no complaints.
            reason, example = " ".join(str(error).split()), 'eval "$(simbench -sc install=bash)"'
            raise InputError(f"{reason}. For bash, write: {example}") from None
    finally:
        GlobalHydra.instance().hydra = outer
    return 0
