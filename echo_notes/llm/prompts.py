"""Prompts are Jinja files in the `prompts` folder of the package that uses them."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def render_prompt(package: str, name: str, **values: object) -> str:
    prompts = Environment(
        loader=PackageLoader(package, "prompts"), undefined=StrictUndefined, trim_blocks=True
    )
    return prompts.get_template(f"{name}.md").render(values).strip()
