"""Echo Notes: recordings become transcripts and cited minutes in an Obsidian vault.

The public names are listed in `__init__.pyi`. Each is imported when it is first used, so that
`echo-notes --help` pays for none of them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
