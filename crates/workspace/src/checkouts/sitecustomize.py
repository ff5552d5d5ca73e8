"""Python runs this at start-up in an isolated checkout.

An editable install outside the checkout still names the source's files. This makes it name the checkout's, whichever
environment the interpreter belongs to.
"""

import os
import sys


def _in_checkout(path):
    source, checkout = os.environ["BATON_SOURCE"], os.environ["BATON_CHECKOUT"]
    real = os.path.realpath(path) + os.sep
    if real.startswith(checkout + os.sep) or not real.startswith(source + os.sep):
        return path
    moved = checkout + real[len(source) : -1]
    # An environment that was not copied stays where it is. Anything else that is missing fails to be read there.
    return moved if os.path.exists(moved) else path


class _CheckoutFinder:
    """Stands in for a finder that an installer added, which maps modules to files without `sys.path`."""

    def __init__(self, finder):
        self._finder = finder

    def __getattr__(self, name):
        return getattr(self._finder, name)

    def find_spec(self, name, path=None, target=None):
        spec = self._finder.find_spec(name, path, target)
        if spec is None or not spec.has_location or _in_checkout(spec.origin) == spec.origin:
            return spec
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, _in_checkout(spec.origin))


def _start():
    here = os.path.dirname(__file__)
    sys.path[:] = [_in_checkout(entry) for entry in sys.path if entry != here]
    for place, finder in enumerate(sys.meta_path):
        if "editable" in getattr(finder, "__module__", "") and hasattr(finder, "find_spec"):
            sys.meta_path[place] = _CheckoutFinder(finder)

    # The installation may have a module of this name too, which this one stands in front of.
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # noqa: F401
    except ImportError as error:
        sys.modules["sitecustomize"] = this
        if error.name != "sitecustomize":
            raise


if sys.version_info[0] >= 3 and "BATON_SOURCE" in os.environ and "BATON_CHECKOUT" in os.environ:
    _start()
