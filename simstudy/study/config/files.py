"""Config files: the user's own, and those of the built-in groups."""

import warnings
from collections.abc import Sequence
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

from simstudy.core.errors import UsageError, check_choice

_PACKAGE = Path(__file__).parents[2]
# Inside the package in a wheel, and beside it in a checkout.
BUILT_IN = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def options(group: str, roots: Sequence[Path] = ()) -> dict[str, Path]:
    """The files of a group, by name. The user's, under `roots`, hide built-in namesakes."""
    folders = [root / group for root in reversed([*roots, BUILT_IN])]
    found = {path.stem: path for folder in folders for path in folder.glob("*.yaml")}
    return dict(sorted(found.items()))


def option_file(group: str, name: object, roots: Sequence[Path] = ()) -> Path:
    found = options(group, roots)
    check_choice(group, str(name), found)
    return found[str(name)]


def headline(path: Path) -> str:
    """The comment that opens a config file."""
    first = path.read_text(encoding="utf-8-sig", errors="replace").partition("\n")[0]
    return first.lstrip("# ").strip() if first.startswith("#") and "@package" not in first else ""


def read(path: Path, roots: Sequence[Path] = (), choices: Sequence[str] = ()) -> dict[str, Any]:
    """A file as plain values, with its `defaults` composed and its interpolations left alone."""
    from omegaconf import DictConfig, OmegaConf
    from omegaconf.errors import OmegaConfBaseException
    from yaml import YAMLError

    try:
        config = _load(path.read_bytes())
    except (OSError, YAMLError, OmegaConfBaseException) as failure:
        reason = getattr(failure, "strerror", None) or " ".join(str(failure).split())
        raise UsageError(f"Cannot read {path}: " + reason.replace('in "<file>", ', "at ")) from None
    if not isinstance(config, DictConfig):
        raise UsageError(f"{path} must hold keys and their values, not a list.")
    if "defaults" in config:
        config = _compose(path, config, [*roots, BUILT_IN], choices)
    return OmegaConf.to_container(config)  # type: ignore[return-value]


def default_groups(path: Path) -> list[str]:
    """The groups, at the top level, that a file's `defaults` choose from."""
    defaults = _load(path.read_bytes()).get("defaults", ())
    groups = [str(key) for entry in defaults if not isinstance(entry, str) for key in entry]
    return [group.lstrip("/") for group in groups if "@" not in group]


@lru_cache(maxsize=256)
def _load(contents: bytes) -> Any:
    from omegaconf import OmegaConf

    return OmegaConf.load(BytesIO(contents))


def _compose(path: Path, config: Any, roots: Sequence[Path], choices: Sequence[str]) -> Any:
    import hydra
    from hydra.core.config_store import ConfigStore
    from hydra.core.global_hydra import GlobalHydra
    from hydra.errors import HydraException
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    # Stored under a name of its own, so that no packaged namesake can stand in for it.
    others = [f"file://{root.absolute()}" for root in roots[1:]]
    primary = OmegaConf.merge(config, {"hydra": {"searchpath": others}})
    ConfigStore.instance().store("simstudy_primary", primary)
    state = GlobalHydra.instance()
    outer, state.hydra = state.hydra, None  # the caller may be a Hydra application itself
    try:
        first = str(roots[0].absolute())
        with warnings.catch_warnings(), hydra.initialize_config_dir(first, version_base=None):
            warnings.simplefilter("ignore")
            return hydra.compose("simstudy_primary", list(choices))
    except (HydraException, OmegaConfBaseException, ValueError) as failure:
        reason = str(failure).split("Config search path")[0].replace("simstudy_primary", str(path))
        raise UsageError(" ".join(reason.split())) from None
    finally:
        GlobalHydra.instance().hydra = outer
