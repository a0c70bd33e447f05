"""The one Jinja set-up, for prompts, Markdown pages and HTML."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape


class Templates(Environment):
    """The templates in a package's folder. Values are escaped in those that are HTML."""

    def __init__(self, package: str, folder: str = "pages") -> None:
        super().__init__(
            loader=PackageLoader(package, folder),
            autoescape=select_autoescape(),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )

    def getattr(self, obj: Any, attribute: str) -> Any:
        """Prefer a dictionary's key to its method, since a word may be called `copy` or `keys`."""
        is_key = isinstance(obj, dict) and attribute in obj
        return obj[attribute] if is_key else super().getattr(obj, attribute)


def render_prompt(package: str, name: str, **values: object) -> str:
    """Fill in `prompts/<name>.md` of a package."""
    return Templates(package, "prompts").get_template(f"{name}.md").render(values).strip()
