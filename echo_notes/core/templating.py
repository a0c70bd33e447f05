"""The one Jinja set-up, for prompts, Markdown pages and HTML."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from jinja2.bccache import Bucket, BytecodeCache


class _CompiledTemplates(BytecodeCache):
    """Lets each set-up with filters of its own reuse what another has compiled."""

    _code: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._code.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.bytecode_to_string()


class Templates(Environment):
    """The templates in a package's folder. Values are escaped in those that are HTML."""

    def __init__(self, package: str, folder: str = "pages") -> None:
        super().__init__(
            loader=PackageLoader(package, folder),
            autoescape=select_autoescape(),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            bytecode_cache=_CompiledTemplates(),
            optimized=False,  # or a filter's result for a constant would be compiled in
        )

    def getattr(self, obj: Any, attribute: str) -> Any:
        """Prefer a dictionary's key to its method, since a word may be called `copy` or `keys`."""
        is_key = isinstance(obj, dict) and attribute in obj
        return obj[attribute] if is_key else super().getattr(obj, attribute)


def render_prompt(package: str, name: str, **values: object) -> str:
    """Fill in `prompts/<name>.md` of a package."""
    return Templates(package, "prompts").get_template(f"{name}.md").render(values).strip()
