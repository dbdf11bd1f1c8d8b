"""Where the shipped config files are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the folder inside the package; a checkout has it alongside.
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"


#: The first words of the config.yaml that a study saves.
CONFIG_HEADER = "# The resolved config of: "
