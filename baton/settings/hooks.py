"""A team's own code, which `baton.toml` names as `FILE.py:NAME` or `MODULE:NAME`."""

import pkgutil
import re
import sys
from collections.abc import Callable
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationError, ValidationInfo

from baton.text import explain


def loaded(value: object, info: ValidationInfo) -> object:
    """What a string names, with a file found from the home folder. Anything else is already the thing."""
    if not isinstance(value, str):
        return value
    place, _, name = value.rpartition(":")
    if not (place and name.isidentifier()) or "://" in value:
        # It is not quoted, as it may be a URL with a secret in it.
        raise ValueError("it should look like FILE.py:NAME or MODULE:NAME")
    try:
        if place.endswith(".py"):
            return getattr(_module(info.data["home"] / Path(place).expanduser()), name)
        return pkgutil.resolve_name(value)
    except ValidationError as error:
        raise ValueError(f"{value} is wrong: {explain(error)}") from error
    except (Exception, SystemExit) as error:
        raise ValueError(f"{value} cannot be loaded ({type(error).__name__}: {error})") from error


@cache
def _module(file: Path) -> ModuleType:
    spec = spec_from_file_location(f"baton_home_{file.stem}", file)
    assert spec
    assert spec.loader
    # Dataclasses and postponed annotations look their module up by name.
    sys.modules[spec.name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _name(name: str) -> str:
    """It must be fit for a tool's name, a Mermaid node and an environment variable."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,29}", name):
        raise ValueError("a name is up to 30 lower-case letters, digits and _, and starts with a letter")
    return name


Name = Annotated[str, AfterValidator(_name)]
Hook = Annotated[Callable[..., Any], BeforeValidator(loaded)]
