"""One result in one netCDF file that ArviZ opens. `docs/files.md` describes the format."""

import io
import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any, Final

import numpy as np
import pandas as pd
import xarray as xr

from ..events import Events
from ..files import replacing
from ..model.names import model_from
from ..model.parameters import Params
from ..versions import versions
from .convergence import Convergence
from .external import Draws
from .results import Fit, Posterior, Result, Sampled

FORMAT = 3
ENGINE: Final = "h5netcdf"
OURS, SPREAD = "bayeshawkes", "spread"


def _arrays(arrays: Mapping[str, Any]) -> xr.Dataset:
    return xr.Dataset({name: ([f"{name}_{i}" for i in range(np.ndim(x))], x) for name, x in arrays.items()})


def _params(node: Any) -> Params:
    return {name: array.values if array.ndim else float(array) for name, array in node.data_vars.items()}


def _checksum(tree: xr.DataTree, text: str) -> str:
    """HDF5 notices a cut file, but not a changed byte in an array."""
    digest = sha256(text.encode())
    for node in sorted(tree.subtree, key=lambda node: node.path):
        for name in sorted(map(str, node.data_vars)):
            if node[name].dtype.kind in "fib":
                digest.update(np.ascontiguousarray(node[name].values, dtype="<f8").data)
    return digest.hexdigest()


def _numbers(idata: xr.DataTree) -> dict[str, xr.Dataset]:
    """What netCDF can hold of a user's own groups."""
    groups = {path: group.drop_attrs() for path, group in idata.to_dict().items()}
    return {
        path: x.drop_vars([name for name in x.data_vars if x[name].dtype.kind == "O"]) for path, x in groups.items()
    }


def _recomputed(fit: Fit) -> float:
    """The log-likelihood, as the code that is loaded now computes it."""
    return float(next(fit.process.traces(fit.draws())).terms.sum())


def _check_code(fit: Fit, saved: float) -> None:
    if not np.isclose(found := _recomputed(fit), saved, rtol=1e-8, atol=1e-3, equal_nan=True):
        names = " or ".join(type(part).__name__ for part in fit.model.own_components)
        raise ValueError(
            f"The class {names} computes other values than when this model was saved: restore its code. "
            f"The log-likelihood was {saved:.3f}, and is now {found:.3f}."
        )


def save(result: Result, path: str | os.PathLike) -> None:
    """Write a fit or a posterior, with its model and events. An earlier file is replaced only by a whole one."""
    if not isinstance(result, Fit | Posterior | Draws):
        raise TypeError(f"Expected a fit or a posterior first, not {type(result).__name__}.")
    arrays, about_events = result.events.to_plain()
    about: dict[str, Any] = {"model": result.model.describe(), "resolved": result.resolved.describe()}
    about |= {"events": about_events, "versions": versions()}
    groups, parts = {"/": xr.Dataset()}, dict[str, Any](events=arrays)
    if isinstance(result, Draws):
        groups, about["draws"] = _numbers(result.idata), asdict(result.convergence)
        parts |= {"draws": result.draws(), "prior": {"n": result.prior_n()}}
    else:
        fit = result.mle if isinstance(result, Posterior) else result
        about["fit"] = {"method": fit.method, "loglik": fit.loglik, "rows": list(fit.covariance.index)}
        about["fit"] |= {"check": _recomputed(fit)} if fit.model.own_components else {}
        parts |= {"params": fit.params, "errors": fit.errors, "fit": {"covariance": fit.covariance.values}}
        parts["fit"] |= {} if fit.p_values is None else {"p_values": fit.p_values}
        parts |= {} if fit.profile is None else {"profile": fit.profile}
    if isinstance(result, Posterior):
        groups = result.idata.to_dict()
        about["posterior"] = {"seed": result.seed, "convergence": asdict(result.convergence)}
        if result.spread is not None:
            groups |= {f"/{OURS}/{SPREAD}{name}": group for name, group in result.spread.idata.to_dict().items()}
            about[SPREAD] = {"seed": result.spread.seed, "convergence": asdict(result.spread.convergence)}
    tree = xr.DataTree.from_dict(groups | {f"/{OURS}/{name}": _arrays(part) for name, part in parts.items()})
    text = json.dumps(about, default=lambda number: number.item())
    tree[OURS].attrs = {"format": FORMAT, "about": text, "checksum": _checksum(tree, text)}
    # HDF5 does not survive a full disk, so it writes to memory.
    with replacing(path) as draft, io.BytesIO() as memory:
        tree.to_netcdf(memory, engine=ENGINE)
        draft.write_bytes(memory.getvalue())


def _read(path: Path) -> xr.DataTree:
    if not path.is_file():
        raise FileNotFoundError(f"No saved fit at {path}.")
    try:
        tree = xr.load_datatree(path, engine=ENGINE)
    except PermissionError:
        raise
    except Exception as error:  # HDF5 reports damage in many ways.
        raise ValueError(f"{path} is damaged, or is not a fit that bayeshawkes saved.") from error
    attrs = tree[OURS].attrs if OURS in tree.children else {}
    if not isinstance(attrs.get("format"), int | np.integer):
        raise ValueError(f"{path} is not a fit that bayeshawkes saved.")
    if attrs["format"] > FORMAT:
        raise ValueError(f"{path} has format {attrs['format']}, newer than {FORMAT}: upgrade bayeshawkes to open it.")
    if attrs.get("checksum") != _checksum(tree, str(attrs.get("about"))):
        raise ValueError(f"{path} is damaged: its contents do not match its checksum.")
    return tree


def load(path: str | os.PathLike) -> Fit | Sampled:
    """The fit or posterior that `save` wrote. The file is read whole and closed."""
    return load_with_versions(path)[0]


def load_with_versions(path: str | os.PathLike) -> tuple[Fit | Sampled, dict[str, str]]:
    tree = _read(Path(path).expanduser())
    about = json.loads(tree[OURS].attrs["about"])
    if tree[OURS].attrs["format"] < 3:
        _name_baseline(about["model"], about["resolved"])
    return _result(tree, about), about["versions"]


def _name_baseline(model: dict[str, Any], resolved: Mapping[str, Any]) -> None:
    """In formats 1 and 2, a model without a baseline took one by the span. One rate still means a constant one."""
    model, resolved = model.get("model", model), resolved.get("model", resolved)
    if model["baseline"] is None and resolved["baseline"]["kind"] != "ConstantBaseline":
        model["baseline"] = {"kind": "SpanBaseline"}


def _result(tree: xr.DataTree, about: Mapping[str, Any]) -> Fit | Sampled:
    ours = tree[OURS]
    events = Events.from_plain({str(k): array.values for k, array in ours["events"].data_vars.items()}, about["events"])
    model, process = model_from(about["model"]), model_from(about["resolved"]).bind(events)

    def groups(node: Any) -> xr.DataTree:
        return xr.DataTree.from_dict(node.to_dict(relative=True)).drop_nodes(OURS, errors="ignore")

    if "draws" in about:
        checks = Convergence(**about["draws"])
        return Draws(model, process, groups(tree), checks, _params(ours["draws"]), _params(ours["prior"])["n"])
    names = about["fit"]["rows"]
    covariance = pd.DataFrame(ours["fit/covariance"].values, names, names)
    params, errors = _params(ours["params"]), _params(ours["errors"])
    profile = _params(ours["profile"]) if "profile" in ours.children else None
    further = about["fit"]["loglik"], profile, _params(ours["fit"]).get("p_values")
    fit = Fit(model, process, about["fit"]["method"], params, errors, covariance, *further)
    if "check" in about["fit"]:
        _check_code(fit, about["fit"]["check"])
    if "posterior" not in about:
        return fit

    def posterior(node: Any, run: Mapping[str, Any], spread: Posterior | None) -> Posterior:
        return Posterior(model, process, groups(node), fit, Convergence(**run["convergence"]), run["seed"], spread)

    return posterior(
        tree, about["posterior"], posterior(ours[SPREAD], about[SPREAD], None) if SPREAD in about else None
    )
