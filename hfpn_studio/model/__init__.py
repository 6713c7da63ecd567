"""Nets: their elements, the meaning of their names, and their faults."""

from hfpn_studio.model.elements import (
    Annotation,
    Arc,
    ArcKey,
    Compartment,
    Derived,
    Element,
    Entity,
    Formula,
    Function,
    Note,
    Parameter,
    Process,
    Quantity,
    Signal,
)
from hfpn_studio.model.net import Net
from hfpn_studio.model.references import arcs_of
from hfpn_studio.model.scope import Scope
from hfpn_studio.model.validation import Fault, find_faults, require_valid
from hfpn_studio.model.waveforms import LightDark, Pulse, Tabulated

__all__ = [
    "Annotation",
    "Arc",
    "ArcKey",
    "Compartment",
    "Derived",
    "Element",
    "Entity",
    "Fault",
    "Formula",
    "Function",
    "LightDark",
    "Net",
    "Note",
    "Parameter",
    "Process",
    "Pulse",
    "Quantity",
    "Scope",
    "Signal",
    "Tabulated",
    "arcs_of",
    "find_faults",
    "require_valid",
]
