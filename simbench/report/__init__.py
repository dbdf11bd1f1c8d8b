"""Figures, tables and the HTML page. The plots take `results.summary` and an optional `ax`.

`assembly` runs each listed section: the analysis gives a typed result, and `sections/` describes it
as text, tables (`content`) and `charts`. `plots/` draws the charts, and `render/` writes the files.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
